package driver

import "github.com/accel/accel/kernel"

// GraphBuilder is implemented by a [Device] that can queue a fixed list of operations for less than the cost of
// queueing each. Without it, accel queues them one by one.
type GraphBuilder interface {
	// BuildGraph takes two or more nodes, whose launches have been prepared, in an order in which they could
	// run. It may block, and keeps no slice. If it fails with [errors.ErrUnsupported], they are queued one by one.
	BuildGraph(nodes []Node) (Graph, error)
}

// Node is one operation of a graph: a launch if it has a Program, or else a copy if it has a Src, or else a fill.
// Its fields are the arguments of that method of [Queue].
type Node struct {
	Program Program
	Calls   []Call

	Dst, Src Span
	Pattern  uint64
	Width    int

	// After lists the earlier nodes that it must follow. It may run beside any other.
	After []int
}

// Queue queues the node by itself.
func (n *Node) Queue(q Queue, tag uint64) error {
	switch {
	case n.Program != nil:
		return q.Launch(n.Program, n.Calls, tag)
	case n.Src.Memory != nil:
		return q.Copy(n.Dst, n.Src)
	}
	return q.Fill(n.Dst, n.Pattern, n.Width)
}

// Graph is a device's own form of a list of nodes. Its arguments never change: accel leaves out of it any
// launch whose values do.
type Graph interface {
	// Launch queues the nodes, under the rules of the queue's own methods. The queue is any of the device's,
	// and is ordered after the graph's previous launch.
	Launch(q Queue, tag uint64) error

	// Close is called once every launch has finished. It may block.
	Close() error
}

// LibraryUser is implemented by a [Device] that hands some built-in kernels to a vendor's library. Those are not
// fused, which would lose the library's speed and its rounding.
type LibraryUser interface {
	UsesLibrary(k *kernel.Kernel) bool
}
