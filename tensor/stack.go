package tensor

import (
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
)

// fromEnd returns the n-th dimension from the end, or 1 if there are fewer.
func fromEnd(shape []int, n int) int {
	if n > len(shape) {
		return 1
	}
	return shape[len(shape)-n]
}

// stackOf broadcasts x to a shape, seen as [batches, heads, rows, columns]. It copies x only as far as strides
// cannot express that.
func (t *Scope) stackOf(x *Tensor, shape []int) ops.Stack {
	if t.err != nil || layout.Product(shape) == 0 {
		return ops.Stack{Array: x.array()}
	}
	var strides, batch [MaxRank]int
	n, leading := len(shape), max(len(shape)-3, 0)
	layout.Broadcast(strides[:], shape, x.shape, x.strides)
	if shape[n-1] > 1 && strides[n-1] != 1 {
		x = withoutRepeats(x)
		return t.stackOf(t.Clone(x.Expand(slices.Concat(x.shape[:max(len(x.shape)-1, 0)], shape[n-1:])...)), shape)
	}
	s := ops.Stack{Array: x.array()}
	if n > 1 {
		s.Row = strides[n-2]
	}
	if n > 2 {
		s.Head = strides[n-3]
	}
	copy(batch[:], shape)
	switch layout.Merge(batch[:leading], [][]int{strides[:]}) {
	case 0:
	case 1:
		s.Batch = strides[0]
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

// maskFor takes a mask that has been checked, or nil, for scores of that shape computed from x.
func (t *Scope) maskFor(x, mask *Tensor, scores []int) ops.Stack {
	switch {
	case mask == nil || t.err != nil:
		return ops.Stack{}
	case mask.dtype == dtype.Bool:
		return t.stackOf(mask, scores)
	}
	return t.stackOf(t.as(withoutRepeats(mask), x.dtype.Wide()), scores)
}
