package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

// Attention is softmax(Scale·Q·Kᵀ)·V for each batch and head, in floats. In a head, Q is Queries by Depth, K is Keys
// by Depth, and V is Keys by Width. A query that sees no key gives zeros.
type Attention struct {
	// Out is [Batches, Heads, Queries, Width], or with HeadsInside [Batches, Queries, Heads, Width].
	Out         Array
	HeadsInside bool

	// K and V may be 16-bit floats where Q and Out are F32.
	Q, K, V Stack

	// Lengths is absent, or has an I64 for each batch: the keys that it uses. Those that it does not are taken off
	// Reach. Q is then of the type that it is computed in.
	Lengths Array

	// Mask is absent, or Queries by Keys in each head. One of Bool is true where a query may see a key. One of the
	// type that Q is computed in is added to the scores.
	Mask Stack

	Batches, Heads, Queries, Keys, Depth, Width int

	Share int // the neighbouring heads of Q that each head of K and V serves
	Reach int // query i sees the keys up to i+Reach
	Scale float64
}

func (d *Attention) lengths() accel.Arg {
	if d.Lengths.Buffer == nil {
		return d.Q.empty(dtype.I64)
	}
	return d.Lengths.arg()
}

// Attention queues one. It never stores more than a bounded block of its scores.
func (p Planner) Attention(d Attention) error {
	switch {
	case p.takesAttentionBlocks(&d):
		return p.attentionOfBlocks(&d)
	case p.takesAttentionTiles(&d):
		return p.attentionOfTiles(&d)
	}
	args := kernels.AttentionArgs[accel.Arg]{
		Out: d.Out.arg(), Q: d.Q.arg(), K: d.K.arg(), V: d.V.arg(),
		Heads: d.Heads, Share: d.Share, Queries: d.Queries, Keys: d.Keys, Depth: d.Depth, Width: d.Width,
		Reach: d.Reach, Scale: accel.Value(d.Scale),
		OutHead: d.Queries * d.Width, OutRow: d.Width,
		QBatch: d.Q.Batch, QHead: d.Q.Head, QRow: d.Q.Row,
		KBatch: d.K.Batch, KHead: d.K.Head, KRow: d.K.Row,
		VBatch: d.V.Batch, VHead: d.V.Head, VRow: d.V.Row,
		MaskBatch: d.Mask.Batch, MaskHead: d.Mask.Head, MaskRow: d.Mask.Row,
	}
	args.Keep, args.Bias = maskArgs(&d.Mask, &d.Q.Array)
	if d.HeadsInside {
		args.OutHead, args.OutRow = d.Width, d.Heads*d.Width
	}
	groups := kernels.AttentionGroups(d.Batches*d.Heads, d.Queries, d.Width)
	if d.Lengths.Buffer != nil || d.Q.DType != d.K.DType {
		cached := kernels.WithLengths(&args, d.lengths())
		list := cached.List(value)
		return p.launch(kernels.CachedAttentionKernel.For(d.K.DType), groups, list[:])
	}
	list := args.List(value)
	return p.launch(kernels.AttentionKernel.For(d.Out.DType), groups, list[:])
}
