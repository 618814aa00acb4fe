package sim

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/graph"
)

// builtGraph runs its nodes in the order that is furthest from the one given, of those that their edges allow,
// so that a missing edge shows.
type builtGraph struct {
	nodes  []driver.Node
	closed atomic.Bool
}

func (opened) BuildGraph(nodes []driver.Node) (driver.Graph, error) {
	g, placed := &builtGraph{}, make([]bool, len(nodes))
	var place func(i int)
	place = func(i int) {
		if placed[i] {
			return
		}
		n := nodes[i]
		for _, earlier := range slices.Backward(slices.Sorted(slices.Values(n.After))) {
			place(earlier)
		}
		n.Calls = graph.CloneCalls(n.Calls)
		n.After = nil
		placed[i] = true
		g.nodes = append(g.nodes, n)
	}
	for i := range slices.Backward(nodes) {
		place(i)
	}
	return g, nil
}

// Launch is refused or not as a whole. A later node that is refused faults.
func (g *builtGraph) Launch(on driver.Queue, tag uint64) error {
	if g.closed.Load() {
		return errors.New("sim: the graph has been closed")
	}
	for i := range g.nodes {
		if err := g.nodes[i].Queue(on, tag); err != nil && i == 0 {
			return err
		} else if err != nil {
			return on.(*simQueue).fault(g.nodes[i].Program, err, tag)
		}
	}
	return nil
}

func (g *builtGraph) Close() error {
	g.closed.Store(true)
	return nil
}
