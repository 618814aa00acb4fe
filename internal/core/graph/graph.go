// Package graph turns a captured list of operations into one that is ready to replay: it fuses
// them, places their temporaries, and finds which must follow which.
//
// The list is always in an order in which it could run, so a replay needs nothing more to be right.
package graph

import (
	"slices"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/kernel"
)

// Node is one operation.
type Node struct {
	driver.Node
	Position
	Name    string
	Kernel  *kernel.Kernel // of a launch
	Varying []Varying
	Site    string // the program's call, in strict mode
}

// Varying says that an argument is the one of a replay's values with that index.
type Varying struct{ Call, Arg, Index int }

// CloneCalls returns calls that share no slice with those given.
func CloneCalls(calls []driver.Call) []driver.Call {
	calls = slices.Clone(calls)
	for i := range calls {
		c := &calls[i]
		c.Shape, c.Args = slices.Clone(c.Shape), slices.Clone(c.Args)
		for j := range c.Args {
			c.Args[j].Strides = slices.Clone(c.Args[j].Strides)
		}
	}
	return calls
}

// spans yields each span that the node touches, and whether it writes it.
func (n *Node) spans(yield func(span *driver.Span, writes bool) bool) {
	if n.Kernel == nil {
		_ = yield(&n.Dst, true) && n.Src.Memory != nil && yield(&n.Src, false)
		return
	}
	params := n.Kernel.Params()
	for _, call := range n.Calls {
		for i := range call.Args {
			if call.Args[i].Memory != nil && !yield(&call.Args[i].Span, params[i].Write) {
				return
			}
		}
	}
}

// Bytes returns the sum of the sizes of the node's arrays.
func (n *Node) Bytes() (bytes int) {
	for span := range n.spans {
		bytes += span.Size
	}
	return bytes
}

func overlap(a, b driver.Span) bool {
	return a.Memory != nil && a.Memory == b.Memory && a.Offset < b.Offset+b.Size && b.Offset < a.Offset+a.Size
}

// Conflicts reports whether one of two nodes writes what the other touches.
func Conflicts(a, b *Node) bool {
	for x, xWrites := range a.spans {
		for y, yWrites := range b.spans {
			if (xWrites || yWrites) && overlap(*x, *y) {
				return true
			}
		}
	}
	return false
}

// Temp stands for memory that was allocated during a capture, until it has been placed.
type Temp struct {
	Size  int
	Kept  bool        // the program still has it when the capture ends
	Place driver.Span // where it starts, once that is known

	address uint64
}

var lastAddress atomic.Uint64

// NewTemp returns size bytes, at an address that no real memory has.
func NewTemp(size int) *Temp {
	const unreal = 1 << 63
	room := uint64(align(size))
	return &Temp{Size: size, address: unreal | (lastAddress.Add(room) - room)}
}

// Address implements [driver.Memory].
func (t *Temp) Address() uint64 { return t.address }

// Relocate points the nodes at the places of their temporaries.
func Relocate(nodes []Node) {
	for i := range nodes {
		for span := range nodes[i].spans {
			if t, ok := span.Memory.(*Temp); ok {
				span.Memory, span.Offset = t.Place.Memory, t.Place.Offset+span.Offset
			}
		}
	}
}
