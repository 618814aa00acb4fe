package comm

import "github.com/accel/accel/tensor"

// Each method of this file queues one call on the scope's stream, which must be of the group's device, and gives any
// error to the scope. Tensors are on that device or pinned, with any shape and strides: the ranks must agree only on
// the type and the number of elements, which count in row-major order.

// AllReduce replaces x on every rank with the reduction of all the ranks' x, and returns it.
func (g *Group) AllReduce(t *tensor.Scope, x *tensor.Tensor, op Op) *tensor.Tensor {
	g.do(t, "AllReduce", signature{kind: allReduce, op: op}, operands{dst: x, src: x, writes: 1, reads: 1, inPlace: true})
	return x
}

// Reduce replaces the root's x with the reduction of all the ranks' x, and returns x. The others' stay as they are.
func (g *Group) Reduce(t *tensor.Scope, x *tensor.Tensor, op Op, root int) *tensor.Tensor {
	o := operands{src: x, reads: 1}
	if g.Rank() == root {
		o.dst, o.writes, o.inPlace = x, 1, true
	}
	g.do(t, "Reduce", signature{kind: reduce, op: op, root: root}, o)
	return x
}

// Broadcast copies the root's x into every other rank's, and returns x.
func (g *Group) Broadcast(t *tensor.Scope, x *tensor.Tensor, root int) *tensor.Tensor {
	o := operands{dst: x, writes: 1}
	if g.Rank() == root {
		o = operands{src: x, reads: 1}
	}
	g.do(t, "Broadcast", signature{kind: broadcast, root: root}, o)
	return x
}

// AllGather fills dst with every rank's src, in the order of the ranks, and returns it. Src may be a part of dst.
func (g *Group) AllGather(t *tensor.Scope, dst, src *tensor.Tensor) *tensor.Tensor {
	g.do(t, "AllGather", signature{kind: allGather}, operands{dst: dst, src: src, writes: g.Size(), reads: 1})
	return dst
}

// ReduceScatter takes src as one equal block for each rank, fills dst with the reduction of all the ranks' blocks for
// this one, and returns it. Dst may be a part of src.
func (g *Group) ReduceScatter(t *tensor.Scope, dst, src *tensor.Tensor, op Op) *tensor.Tensor {
	g.do(t, "ReduceScatter", signature{kind: reduceScatter, op: op}, operands{dst: dst, src: src, writes: 1, reads: g.Size()})
	return dst
}

// AllToAll takes src as one equal block for each rank, fills dst with every rank's block for this one, in the order of
// the ranks, and returns it. The two may be one tensor.
func (g *Group) AllToAll(t *tensor.Scope, dst, src *tensor.Tensor) *tensor.Tensor {
	g.do(t, "AllToAll", signature{kind: allToAll}, operands{dst: dst, src: src, writes: g.Size(), reads: g.Size()})
	return dst
}

// Send gives x to another rank, whose next call that involves this one must receive it. The stream waits for that, so
// ranks that both send and receive, as in a ring, should use [Group.SendReceive].
func (g *Group) Send(t *tensor.Scope, x *tensor.Tensor, to int) {
	g.do(t, "Send", signature{kind: transfer}, operands{src: x, reads: 1, to: to})
}

// Receive fills x with what another rank sends, and returns it.
func (g *Group) Receive(t *tensor.Scope, x *tensor.Tensor, from int) *tensor.Tensor {
	g.do(t, "Receive", signature{kind: transfer}, operands{dst: x, writes: 1, from: from})
	return x
}

// SendReceive sends src to one rank while it receives dst from another, or the same, and returns dst. The two may be
// one tensor.
func (g *Group) SendReceive(t *tensor.Scope, dst *tensor.Tensor, from int, src *tensor.Tensor, to int) *tensor.Tensor {
	g.do(t, "SendReceive", signature{kind: transfer}, operands{dst: dst, src: src, writes: 1, reads: 1, to: to, from: from})
	return dst
}

// Barrier holds the stream until every rank's has reached its own. To hold the host, synchronize the stream.
func (g *Group) Barrier(t *tensor.Scope) { g.do(t, "Barrier", signature{kind: barrier}, operands{}) }
