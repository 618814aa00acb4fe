package tensor

import (
	"cmp"
	"math"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// A mask broadcasts to the scores that it masks. One of Bool is true where a score takes part. One of
// floats, of the scores' type or the type that they are computed in, is added to them.

// MaskedSoftmax is [Ops.Softmax] under a mask. A run that has no score left gives zeros, not NaN.
func (o Ops) MaskedSoftmax(x, mask *Tensor, axis int) *Tensor {
	return o.runStored("MaskedSoftmax", func(t *Scope) *Tensor {
		t.autocast(&x)
		k := t.instance(kernels.MaskedSoftmaxKernel, x.dtype)
		t.checkMask(mask, x.dtype, x.shape)
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		if d != len(x.shape)-1 {
			return o.Clone(t.MaskedSoftmax(x.Transpose(d, -1), mask.Expand(x.shape...).Transpose(d, -1), -1).Transpose(d, -1))
		}
		rows, m := t.Contiguous(x), t.maskFor(x, mask, x.shape)
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.stream.Launch(k, []int{rowCount(x)}, out.Arg(), rows.Arg(), m.keep, m.bias,
				accel.Value(fromEnd(x.shape, 3)), accel.Value(fromEnd(x.shape, 2)), accel.Value(x.Dim(-1)),
				accel.Value(m.batch), accel.Value(m.head), accel.Value(m.row))
		})
	}, x, mask)
}

// AttentionOptions are the options of [Ops.Attention]. With none, every query sees every key.
type AttentionOptions struct {
	// Mask, unless it is nil, broadcasts to [..., heads, queries, keys]. One of Bool is true where a query
	// may see a key, and one of floats is added to the scores.
	Mask *Tensor

	// Causal lets query i see only the keys up to Past+i. Past is the number of keys that come before
	// the first query's own, as those of a cache do.
	Causal bool
	Past   int

	// Scale multiplies the scores. Zero means 1/sqrt(depth).
	Scale float64
}

// Attention returns Softmax(q*k^T*scale)*v, as PyTorch's scaled_dot_product_attention does, and never
// stores the scores. The operands have one rank, of at least 2:
//
//	q       [..., heads, queries, depth]
//	k       [..., shared, keys, depth]
//	v       [..., shared, keys, width]
//	result  [..., heads, queries, width]
//
// Each of the shared heads serves heads/shared neighbouring heads of q, and the dimensions before the heads
// broadcast. A query that sees no key gives zeros. Operands are used where they lie if their rows are
// contiguous, and so is a destination whose heads and queries have been transposed.
func (o Ops) Attention(q, k, v *Tensor, options AttentionOptions) *Tensor {
	return o.runStored("Attention", func(t *Scope) *Tensor {
		t.autocast(&q, &k, &v)
		attend := t.instance(kernels.AttentionKernel, t.commonType(q, k, v))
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
		m := t.maskFor(q, options.Mask, shaped(heads, queries, keys))
		qs, ks, vs := t.stackOf(q, shaped(heads, queries, depth)), t.stackOf(k, shaped(shared, keys, depth)), t.stackOf(v, shaped(shared, keys, width))
		reach := kernel.Select(options.Causal, min(options.Past, keys), keys)
		scale := cmp.Or(options.Scale, 1/math.Sqrt(float64(max(depth, 1))))

		// Heads and queries are the only axes that the kernel can write out of order.
		turned := o.dst != nil && len(o.dst.shape) > 2 && isTurned(o.dst)
		return o.produce(q.dtype, shaped(heads, queries, width), kernel.Select(turned, anyLayout, contiguous), func(out *Tensor) error {
			outHead, outRow := queries*width, width
			if !out.IsContiguous() {
				out, outHead, outRow = out.Transpose(-3, -2), width, heads*width
			}
			return t.stream.Launch(attend, []int{kernels.AttentionGroups(layout.Product(batch)*heads, queries, width)},
				out.Arg(), qs.x.Arg(), ks.x.Arg(), vs.x.Arg(), m.keep, m.bias,
				accel.Value(heads), accel.Value(heads/max(shared, 1)), accel.Value(queries), accel.Value(keys), accel.Value(depth), accel.Value(width),
				accel.Value(reach), accel.Value(scale), accel.Value(outHead), accel.Value(outRow),
				accel.Value(qs.batch), accel.Value(qs.head), accel.Value(qs.row), accel.Value(ks.batch), accel.Value(ks.head), accel.Value(ks.row),
				accel.Value(vs.batch), accel.Value(vs.head), accel.Value(vs.row), accel.Value(m.batch), accel.Value(m.head), accel.Value(m.row))
		})
	}, q, k, v)
}

// isTurned reports whether x.Transpose(-3, -2) is contiguous.
func isTurned(x *Tensor) bool {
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

// fromEnd returns the n-th dimension from the end, or 1 if there are fewer.
func fromEnd(shape []int, n int) int {
	if n > len(shape) {
		return 1
	}
	return shape[len(shape)-n]
}

// stack is a tensor seen as [batches, heads, rows, columns], with contiguous rows, and its other strides.
type stack struct {
	x                *Tensor
	batch, head, row int
}

// stackOf broadcasts x to a shape, and copies it only as far as its strides cannot express that.
func (t *Scope) stackOf(x *Tensor, shape []int) stack {
	if t.err != nil || layout.Product(shape) == 0 {
		return stack{x: x}
	}
	var strides, batch [MaxRank]int
	n, leading := len(shape), max(len(shape)-3, 0)
	layout.Broadcast(strides[:], shape, x.shape, x.strides)
	if shape[n-1] > 1 && strides[n-1] != 1 {
		x = withoutRepeats(x)
		return t.stackOf(t.Clone(x.Expand(slices.Concat(x.shape[:max(len(x.shape)-1, 0)], shape[n-1:])...)), shape)
	}
	s := stack{x: x}
	if n > 1 {
		s.row = strides[n-2]
	}
	if n > 2 {
		s.head = strides[n-3]
	}
	copy(batch[:], shape)
	switch layout.Merge(batch[:leading], [][]int{strides[:]}) {
	case 0:
	case 1:
		s.batch = strides[0]
	default:
		x = withoutRepeats(x.Expand(shape...))
		return t.stackOf(t.Clone(x.Expand(slices.Concat(shape[:leading], x.shape[leading:])...)), shape)
	}
	return s
}

// withoutRepeats undoes [Tensor.Expand]: it returns x with size 1 along each axis that repeats one element.
func withoutRepeats(x *Tensor) *Tensor {
	for d, stride := range x.strides {
		if stride == 0 && x.shape[d] > 1 {
			x = x.Slice(d, 0, 1)
		}
	}
	return x
}

func (t *Scope) checkMask(mask *Tensor, element dtype.DType, scores []int) {
	var strides [MaxRank]int
	switch {
	case !t.check(mask.checkStored()):
	case !t.holds(mask):
		t.failf("the mask %s is not on the scope's device; copy it first", mask)
	case mask.dtype != dtype.Bool && mask.dtype != element && mask.dtype != element.Wide() && (!t.casting || mask.dtype.Wide() != element.Wide()):
		t.failf("the mask must be bool or %s, not %s; use Cast", element, mask.describe())
	case !layout.Broadcast(strides[:], scores, mask.shape, mask.strides):
		t.failf("the mask %s does not broadcast to the scores %s", mask.describe(), layout.Format(scores))
	}
}

// maskArgs is a mask as the kernels take it.
type maskArgs struct {
	stack
	keep, bias accel.Arg
}

// maskFor takes a mask that has been checked, or nil, for scores of that shape computed from x.
func (t *Scope) maskFor(x, mask *Tensor, scores []int) maskArgs {
	m := maskArgs{
		keep: accel.Strided(x.buffer, dtype.Bool, 0, noElements, noElements),
		bias: accel.Strided(x.buffer, x.dtype.Wide(), 0, noElements, noElements),
	}
	switch {
	case mask == nil || t.err != nil:
	case mask.dtype == dtype.Bool:
		m.stack = t.stackOf(mask, scores)
		m.keep = m.x.Arg()
	default:
		m.stack = t.stackOf(t.as(withoutRepeats(mask), x.dtype.Wide()), scores)
		m.bias = m.x.Arg()
	}
	return m
}
