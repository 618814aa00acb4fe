package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

// takesAttentionTiles reports whether an attention has enough keys for them, in a type and on a device that they suit.
func (p Planner) takesAttentionTiles(d *Attention) bool {
	return p.takesTiles(kernels.AttentionShared*dtype.F32.Size()) && d.K.DType != dtype.F64 && d.Keys > kernels.PanelTerms && d.Out.count() > 0
}

// result returns Out as [Batches, Heads, Queries, Width].
func (d *Attention) result() Array {
	out := d.Out.reshaped(d.Batches, d.Heads, d.Queries, d.Width)
	if d.HeadsInside {
		out.Strides[1], out.Strides[2] = d.Width, d.Heads*d.Width
	}
	return out
}

// attentionOfTiles splits the keys into runs where the queries are too few to fill the device, as in decoding.
func (p Planner) attentionOfTiles(d *Attention) error {
	family, groupRows := kernels.TiledAttentionKernel, kernels.TiledRows
	if d.Share*d.Queries <= 2*kernels.DecodingRows {
		family, groupRows = kernels.DecodingAttentionKernel, kernels.DecodingRows
	}
	patches := kernels.TiledAttentionGroups(d.Batches*d.Heads/d.Share, d.Share*d.Queries, d.Width, 1, groupRows)
	run := p.splitRun(d.Keys, patches*kernels.TileItems, kernels.PanelLines)
	runs, rows := ceilDiv(d.Keys, run), d.Batches*d.Heads*d.Queries
	mixes, err := p.temporary(dtype.F32, runs*rows*d.Width)
	if err != nil {
		return err
	}
	defer mixes.Buffer.Free()
	measures, err := p.temporary(dtype.F32, 2*runs*rows)
	if err != nil {
		return err
	}
	defer measures.Buffer.Free()

	args := kernels.TiledAttentionArgs[accel.Arg]{
		Mixes: mixes.arg(), Measures: measures.arg(), K: d.K.arg(), V: d.V.arg(), Lengths: d.lengths(),
		Heads: d.Heads, Share: d.Share, Queries: d.Queries, Keys: d.Keys, Depth: d.Depth, Width: d.Width,
		Reach: d.Reach, Run: run, Scale: accel.Value(d.Scale),
		QBatch: d.Q.Batch, QHead: d.Q.Head, QRow: d.Q.Row,
		KBatch: d.K.Batch, KHead: d.K.Head, KRow: d.K.Row,
		VBatch: d.V.Batch, VHead: d.V.Head, VRow: d.V.Row,
		MaskBatch: d.Mask.Batch, MaskHead: d.Mask.Head, MaskRow: d.Mask.Row,
	}
	args.Q, args.QWide = d.Q.pair(d.K.DType)
	args.Keep, args.Bias = maskArgs(&d.Mask, &d.Q.Array)
	list := args.List(value)
	if err := p.launch(family.For(d.K.DType), runs*patches, list[:]); err != nil {
		return err
	}
	out := d.result()
	merge := kernels.MergeAttentionArgs[accel.Arg]{Result: out.arg(), Mixes: mixes.arg(), Measures: measures.arg(), Rows: rows, Width: d.Width, Runs: runs}
	mergeList := merge.List(value)
	return p.Stream.Launch(kernels.MergeAttentionKernel, out.Shape, mergeList[:]...)
}
