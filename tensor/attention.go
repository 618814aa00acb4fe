package tensor

import (
	"cmp"
	"math"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
)

// AttentionOptions are the options of [Ops.Attention]. With none, every query sees every key.
type AttentionOptions struct {
	// Mask, unless it is nil, broadcasts to [..., heads, queries, keys]. One of Bool is true where a query
	// may see a key, and one of floats is added to the scores.
	Mask *Tensor

	// Causal lets query i see only the keys up to Past+i. Past is the number of keys that come before
	// the first query's own, as those of a cache do.
	Causal bool
	Past   int

	// Lengths, unless it is nil, has an integer for each sequence, in the shape of the dimensions before the heads. A
	// sequence uses only so many of its first keys, and the others cost nothing, so one graph serves every step over a
	// cache. With Causal, its queries are those of its last keys in use, and Past must be 0. A length that is
	// negative or more than the keys is a fault.
	Lengths *Tensor

	// Scale multiplies the scores. Zero means 1/sqrt(depth).
	Scale float64
}

// Attention returns Softmax(q*k^T*scale)*v, as PyTorch's scaled_dot_product_attention does, and stores
// at most a bounded block of the scores. The operands have one rank, of at least 2:
//
//	q       [..., heads, queries, depth]
//	k       [..., shared, keys, depth]
//	v       [..., shared, keys, width]
//	result  [..., heads, queries, width]
//
// Each of the shared heads serves heads/shared neighbouring heads of q, and the dimensions before the heads
// broadcast. A query that sees no key gives zeros. Masked keys may be skipped, so a NaN among them need not reach
// the result. Operands are used where they lie if their rows are contiguous, and so is a destination whose heads and
// queries have been transposed. They have one type, except that an F32 q may meet a cache of 16-bit floats.
func (o Ops) Attention(q, k, v *Tensor, options AttentionOptions) *Tensor {
	return o.runStored("Attention", func(t *Scope) *Tensor {
		t.autocast(lowPrecision, &q, &k, &v)
		cached := t.commonType(k, v)
		if q.dtype != cached.Wide() {
			t.commonType(q, k)
		}
		t.requireFloats(cached)
		if options.Lengths != nil && q.dtype.IsHalf() && t.err == nil {
			return o.Cast(t.Attention(t.Cast(q, dtype.F32), k, v, t.withWideMask(options, q.dtype)), q.dtype)
		}
		var room [MaxRank]int
		batch := t.checkAttention(&room, q, k, v, &options)
		if t.err != nil {
			return nil
		}
		heads, shared, queries, keys := fromEnd(q.shape, 3), fromEnd(k.shape, 3), q.Dim(-2), k.Dim(-2)
		depth, width := q.Dim(-1), v.Dim(-1)
		shaped := func(heads, rows, cols int) []int { // each overwrites the last
			if len(q.shape) == 2 {
				return append(batch, rows, cols)
			}
			return append(batch, heads, rows, cols)
		}
		if options.Mask != nil {
			t.checkMask(options.Mask, q.dtype, shaped(heads, queries, keys))
		}
		d := ops.Attention{
			K:       t.stackOf(k, shaped(shared, keys, depth)),
			V:       t.stackOf(v, shaped(shared, keys, width)),
			Batches: layout.Product(batch), Heads: heads, Queries: queries, Keys: keys, Depth: depth, Width: width,
			Share: heads / max(shared, 1), Reach: keys,
			Scale: cmp.Or(options.Scale, 1/math.Sqrt(float64(max(depth, 1)))),
		}
		if options.Causal {
			d.Reach = min(options.Past, keys)
		}
		if options.Lengths != nil {
			d.Lengths = t.lengthsFor(options.Lengths, batch).array()
		}
		if options.Lengths != nil && options.Causal {
			d.Reach = keys - queries
		}

		if t.err != nil {
			return nil
		}
		if c, ok := cutForMask(options.Mask, q.dtype, keys); ok {
			return o.Concat(-2, t.eachPiece(c, func(p piece) *Tensor {
				part := d
				part.Queries, part.Reach = p.end-p.begin, d.Reach+p.begin
				part.Q = t.stackOf(p.of(q), shaped(heads, part.Queries, depth))
				part.Mask = t.maskFor(q, p.of(options.Mask), shaped(heads, part.Queries, keys))
				return t.produce(q.dtype, shaped(heads, part.Queries, width), contiguous, func(out *Tensor) error {
					part.Out = out.array()
					return t.planner().Attention(part)
				})
			})...)
		}
		d.Q = t.stackOf(q, shaped(heads, queries, depth))
		d.Mask = t.maskFor(q, options.Mask, shaped(heads, queries, keys))

		need := contiguous
		if o.dst != nil && hasHeadsInside(o.dst) { // the only axes that can be written out of order
			need = anyLayout
		}
		return o.produce(q.dtype, shaped(heads, queries, width), need, func(out *Tensor) error {
			d.HeadsInside = !out.IsContiguous()
			if d.HeadsInside {
				out = out.Transpose(-3, -2)
			}
			d.Out = out.array()
			return t.planner().Attention(d)
		})
	}, q, k, v)
}

// withWideMask returns options that suit queries of a 16-bit type once those have been widened.
func (t *Scope) withWideMask(options AttentionOptions, element dtype.DType) AttentionOptions {
	if options.Mask.DType() == element {
		options.Mask = t.Cast(withoutRepeats(options.Mask), dtype.F32).Expand(options.Mask.shape...)
	}
	return options
}

// lengthsFor returns one for each sequence of a batch.
func (t *Scope) lengthsFor(lengths *Tensor, batch []int) *Tensor {
	var strides [MaxRank]int
	switch {
	case !t.check(lengths.checkStored()):
	case !t.holds(lengths):
		t.failf("the lengths %s are not on the scope's device; copy them first", lengths)
	case !lengths.dtype.IsInteger():
		t.failf("the lengths must be integers, not %s", lengths.describe())
	case !layout.Broadcast(strides[:], batch, lengths.shape, lengths.strides):
		t.failf("the lengths %s do not broadcast to the sequences %s", lengths.describe(), layout.Format(batch))
	default:
		return t.Contiguous(t.as(lengths, dtype.I64).Expand(batch...))
	}
	return nil
}

// cutForMask returns the cut along the queries, if the mask must be widened or expanded and that would be large.
func cutForMask(mask *Tensor, element dtype.DType, keys int) (c cut, ok bool) {
	const band = 64 // the most queries that a kernel takes together
	if mask.Rank() < 2 || mask.Len() == 0 || keys == 0 {
		return cut{}, false
	}
	taken := element.Wide()
	if mask.dtype == dtype.Bool {
		taken = dtype.Bool
	}
	if mask.dtype == taken && mask.Dim(-1) == keys && mask.strides[len(mask.shape)-1] == 1 {
		return cut{}, false
	}
	distinct := withoutRepeats(mask)
	queries := distinct.Dim(-2)
	rowsPerQuery := distinct.Len() / queries / distinct.Dim(-1)
	step := max(pieceBytes/taken.Size()/keys/rowsPerQuery/band, 1) * band
	return cut{axis: -2, size: queries, step: step}, queries > step
}

// hasHeadsInside reports whether x.Transpose(-3, -2) is contiguous.
func hasHeadsInside(x *Tensor) bool {
	if len(x.shape) < 3 {
		return false
	}
	var shape, strides [MaxRank]int
	n := copy(shape[:], x.shape)
	copy(strides[:], x.strides)
	shape[n-3], shape[n-2], strides[n-3], strides[n-2] = shape[n-2], shape[n-3], strides[n-2], strides[n-3]
	return layout.IsContiguous(shape[:n], strides[:n])
}

// checkAttention returns the dimensions before the heads, which it builds in room.
func (t *Scope) checkAttention(room *[MaxRank]int, q, k, v *Tensor, options *AttentionOptions) []int {
	refuse := func(rule string) {
		t.failf("q is %s, k %s and v %s, but %s", q.describe(), k.describe(), v.describe(), rule)
	}
	rank, heads, shared := len(q.shape), fromEnd(q.shape, 3), fromEnd(k.shape, 3)
	switch {
	case rank < 2 || len(k.shape) != rank || len(v.shape) != rank:
		refuse("they must have one rank, of at least 2")
	case q.Dim(-1) != k.Dim(-1):
		refuse("the rows of q and k must be as long")
	case k.Dim(-2) != v.Dim(-2) || shared != fromEnd(v.shape, 3):
		refuse("k and v must have as many heads and rows")
	case heads > 0 && (shared == 0 || heads%shared != 0):
		refuse("the heads of q must be a multiple of those of k")
	case options.Past < 0 || options.Past > 0 && !options.Causal:
		t.failf("Past is %d; it must be at least 0, and needs Causal", options.Past)
	case options.Past > 0 && options.Lengths != nil:
		t.failf("Past is %d; it must be 0, since Lengths says where the queries are", options.Past)
	case math.IsNaN(options.Scale) || math.IsInf(options.Scale, 0):
		t.failf("the scale is %v", options.Scale)
	}
	if t.err != nil {
		return nil
	}
	leading := max(rank-3, 0)
	batch, ok := broadcastShapes(room, q.shape[:leading], k.shape[:leading])
	if ok {
		batch, ok = broadcastShapes(room, batch, v.shape[:leading])
	}
	if !ok {
		refuse("their batches do not broadcast")
	}
	return batch
}
