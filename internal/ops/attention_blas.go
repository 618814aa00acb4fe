package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

// A long prompt in a 16-bit type goes through the vendor's BLAS, which has the tensor cores. It is taken in blocks of some
// queries of some heads: a product gives a block's scores, a kernel turns those into weights of that type, and a second product
// mixes the values.

const (
	longPrompt = 256     // queries
	mostScores = 8 << 20 // in a block, unless the fewest queries of one head have more
	fewestRows = 64
)

func (p Planner) takesAttentionBlocks(d *Attention) bool {
	product := kernels.MixedMatMulKernel.For(d.K.DType)
	isLong := min(d.Queries, d.Keys) >= longPrompt && d.Depth > 0 && d.Out.count() > 0
	return isLong && product != nil && d.Q.DType == d.K.DType && p.takesLongRows(d.Keys+1) && p.usesLibrary(product)
}

// block is some queries of one head for each of some heads of keys.
type block struct {
	batch         int
	source, heads int // the first head of keys, and how many
	head          int // the first of the queries; the others follow at steps of the share
	top, rows     int
}

// blockRoom is the temporaries of an attention in blocks.
type blockRoom struct{ scores, weights, mixes, results Array }

func (r *blockRoom) free() {
	for _, a := range []*Array{&r.scores, &r.weights, &r.mixes, &r.results} {
		a.Buffer.Free()
	}
}

func (p Planner) attentionOfBlocks(d *Attention) error {
	sources := d.Heads / d.Share
	rows := min(max(mostScores/(sources*d.Keys)/fewestRows, 1)*fewestRows, d.Queries)
	heads := min(max(mostScores/(rows*d.Keys), 1), sources)
	room, err := p.newBlockRoom(d, heads*rows)
	defer room.free()
	if err != nil {
		return err
	}
	for batch := range d.Batches {
		for source := 0; source < sources; source += heads {
			for member := range d.Share {
				for top := 0; top < d.Queries; top += rows {
					b := block{batch, source, min(heads, sources-source), source*d.Share + member, top, min(rows, d.Queries-top)}
					if err := p.attendBlock(d, &room, b); err != nil {
						return err
					}
				}
			}
		}
	}
	out := d.result()
	return p.copy(out, room.results.reshaped(out.Shape...))
}

func (p Planner) newBlockRoom(d *Attention, rows int) (r blockRoom, err error) {
	if r.scores, err = p.temporary(dtype.F32, rows*d.Keys); err != nil {
		return r, err
	}
	if r.weights, err = p.temporary(d.K.DType, rows*d.Keys); err != nil {
		return r, err
	}
	if r.mixes, err = p.temporary(d.K.DType, rows*d.Width); err != nil {
		return r, err
	}
	r.results, err = p.temporary(d.K.DType, d.Out.count())
	return r, err
}

// matrices returns some rows of so many heads, which are a step apart.
func (s *Stack) matrices(batch, head, heads, step, top, rows, columns int) Matrices {
	origin := batch*s.Batch + head*s.Head + top*s.Row
	return Matrices{s.view(origin, []int{heads, rows, columns}, []int{step * s.Head, s.Row, 1}), step * s.Head, s.Row, 1}
}

func (p Planner) attendBlock(d *Attention, room *blockRoom, b block) error {
	const alignment = 8 // of a row of weights, which the tensor cores want
	keys := min(ceilDiv(max(b.top+b.rows+d.Reach, 1), alignment)*alignment, d.Keys)
	scores, weights := room.scores.first(b.heads*b.rows*keys), room.weights.first(b.heads*b.rows*keys)

	transposed := d.K.matrices(b.batch, b.source, b.heads, 1, 0, keys, d.Depth)
	transposed.Row, transposed.Col = transposed.Col, transposed.Row
	queries := d.Q.matrices(b.batch, b.head, b.heads, d.Share, b.top, b.rows, d.Depth)
	if err := p.Product(Product{C: scores, A: queries, B: transposed, Batches: b.heads, M: b.rows, N: keys, K: d.Depth}); err != nil {
		return err
	}

	args := kernels.AttentionWeightsArgs[accel.Arg]{
		Weights: weights.arg(), Scores: scores.arg(), Queries: b.rows, Keys: keys, Reach: b.top + d.Reach, Scale: accel.Value(d.Scale),
		MaskOrigin: b.batch*d.Mask.Batch + b.head*d.Mask.Head + b.top*d.Mask.Row, MaskHead: d.Share * d.Mask.Head, MaskRow: d.Mask.Row,
	}
	args.Keep, args.Bias = maskArgs(&d.Mask, &d.Q.Array)
	list := args.List(value)
	if err := p.launch(kernels.AttentionWeightsKernel.For(d.K.DType), b.heads*b.rows, list[:]); err != nil {
		return err
	}

	mixes := room.mixes.first(b.heads * b.rows * d.Width)
	values := d.V.matrices(b.batch, b.source, b.heads, 1, 0, keys, d.Width)
	mix := Product{C: mixes, A: Matrices{weights, b.rows * keys, keys, 1}, B: values, Batches: b.heads, M: b.rows, N: d.Width, K: keys}
	if err := p.Product(mix); err != nil {
		return err
	}
	shape, origin := []int{b.heads, b.rows, d.Width}, ((b.batch*d.Heads+b.head)*d.Queries+b.top)*d.Width
	return p.copy(room.results.view(origin, shape, []int{d.Share * d.Queries * d.Width, d.Width, 1}), mixes.reshaped(shape...))
}
