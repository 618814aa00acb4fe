package accel

import (
	"fmt"
	"io"
	"runtime"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/base/fork"
	"github.com/accel/accel/internal/core/graph"
	"github.com/accel/accel/internal/core/hazard"
)

// Graph is captured work that can be queued again and again for little more than the cost of one launch.
// It keeps the memory that it uses, even that of buffers which have been freed, until it is closed.
type Graph struct {
	device      *Device
	nodes       []graph.Node // their varying values are set only while a replay is enqueued, and resources.turn orders those
	updates     []update
	values      int
	accesses    []hazard.Access
	temporaries int // bytes

	resources *graphResources
	closed    atomic.Bool
	cleanup   runtime.Cleanup
	scratch   atomic.Pointer[replay]
}

// graphResources is what a graph must give back. It is apart so that a dropped graph can.
type graphResources struct {
	users   atomic.Int64 // the graph while it is open, and each replay that is being queued
	pool    *MemoryPool
	held    []*hazard.Memory
	natives []nativeRun
	turn    hazard.Memory // no bytes; each replay writes it

	allocated  int                      // bytes of the pool that the capture took
	replayedOn atomic.Pointer[throttle] // of the stream of the last replay
}

// nativeRun is the device's own form of some consecutive nodes.
type nativeRun struct {
	driver.Graph
	first, count int
}

func (r *graphResources) retain() bool {
	for users := r.users.Load(); users > 0; users = r.users.Load() {
		if r.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
	return false
}

func (r *graphResources) release() {
	if r.users.Add(-1) > 0 {
		return
	}
	for _, m := range r.held {
		m.Unref()
	}
	r.pool.Close()
	if closed := r.replayedOn.Load(); closed != nil && r.allocated > 0 {
		closed.sinceMark.Add(int64(max(r.allocated, smallestPool)))
	}
	if len(r.natives) == 0 {
		return
	}
	go func() {
		awaitUses(&r.turn)
		for _, native := range r.natives {
			_ = native.Close() // nobody is left to tell
		}
	}()
}

// Device returns the graph's device, or nil for a nil graph.
func (g *Graph) Device() *Device {
	if g == nil {
		return nil
	}
	return g.device
}

// Pool returns the pool that the graph's memory is from, for another capture to share while the graph is open.
func (g *Graph) Pool() *MemoryPool {
	if g.Device() == nil {
		return nil
	}
	return g.resources.pool
}

// Len returns how many operations a replay queues.
func (g *Graph) Len() int {
	if g == nil {
		return 0
	}
	return len(g.nodes)
}

// Close resets the graph without waiting: replays that are queued still run, and then its memory is free. The
// buffers that the capture left to its caller stay valid. Closing again, or closing nil, does nothing.
func (g *Graph) Close() {
	if g.Device() != nil && !fork.InChild() && !g.closed.Swap(true) {
		g.cleanup.Stop()
		g.resources.release()
	}
}

func (g *Graph) check() error {
	switch {
	case g.Device() == nil:
		return errNil("graph")
	case g.closed.Load():
		return errGraphClosed
	}
	return nil
}

var errGraphClosed = fmt.Errorf("the graph: %w", ErrFreed)

// WriteDOT draws the operations that a replay queues, and which follow which, for Graphviz.
func (g *Graph) WriteDOT(w io.Writer) error {
	err := g.check()
	if err == nil && w == nil {
		err = errNil("writer")
	}
	if err == nil {
		title := fmt.Sprintf("%d operations on %s, with %s of temporaries", g.Len(), g.device, bytesize.Format(g.temporaries))
		_, err = io.WriteString(w, graph.DOT(title, g.nodes))
	}
	return failure("Graph.WriteDOT", g.Device().String(), err)
}
