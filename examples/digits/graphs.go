package main

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// graphs captures a step once, and replays it for each batch. A graph's shapes are fixed,
// so an epoch's short last batch gets one of its own.
type graphs struct {
	direct stepFunc
	batch  *tensor.Tensor // where the graphs read their indices
	bySize map[int]*accel.Graph
}

func newGraphs(t *tensor.Scope, direct stepFunc) *graphs {
	return &graphs{direct, t.Empty(dtype.I64, batchSize), map[int]*accel.Graph{}}
}

func (g *graphs) step(t *tensor.Scope, batch *tensor.Tensor) {
	size := batch.Len()
	input := t.Copy(g.batch.Slice(0, 0, size), batch)
	if g.bySize[size] == nil {
		// The graphs never run at once, so they can share their temporaries' memory.
		options := accel.GraphOptions{Fuse: true}
		for _, other := range g.bySize {
			options.Pool = other.Pool()
		}
		g.bySize[size] = t.Capture(options, func(t *tensor.Scope) { g.direct(t, input) })
	}
	t.Replay(g.bySize[size])
}

func (g *graphs) close() {
	for _, graph := range g.bySize {
		graph.Close()
	}
}
