package tensor

import (
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
)

// reduction is a tensor, and the axes of it to reduce.
type reduction struct {
	x       *Tensor
	reduced [MaxRank]bool
	size    int          // of those together
	dims    [MaxRank]int // of the result
	rank    int
}

func (r *reduction) shape() []int { return r.dims[:r.rank] }

func (t *Scope) reductionOf(x *Tensor, axes []int) reduction {
	reduced, err := axisSet(axes, len(x.shape))
	t.check(err)
	for d := range x.shape {
		reduced[d] = reduced[d] || len(axes) == 0
	}
	return newReduction(x, reduced)
}

func newReduction(x *Tensor, reduced [MaxRank]bool) reduction {
	r := reduction{x: x, reduced: reduced, size: 1}
	for d, n := range x.shape {
		if reduced[d] {
			r.size *= n
			continue
		}
		r.dims[r.rank] = n
		r.rank++
	}
	return r
}

// lastAxes returns the last of the reduced axes that are neighbours, as one. If there are others, it also returns the
// reduction along just those neighbours.
func (r *reduction) lastAxes() (axis ops.Axis, first *reduction) {
	shape := r.x.shape
	isSpanned := func(d int) bool { return r.reduced[d] || shape[d] == 1 }
	end := len(shape)
	for end > 0 && (!r.reduced[end-1] || shape[end-1] == 1) {
		end--
	}
	begin := end
	for begin > 0 && isSpanned(begin-1) {
		begin--
	}
	axis = ops.Axis{Outer: layout.Product(shape[:begin]), Size: layout.Product(shape[begin:end]), Inner: layout.Product(shape[end:])}
	if axis.Size == r.size {
		return axis, nil
	}
	reduced := r.reduced
	clear(reduced[:begin])
	part := newReduction(r.x, reduced)
	return axis, &part
}

// inMemoryOrder returns the reduction with its axes sorted by their strides, if that saves copying a permuted tensor.
// Its terms then come in another order. Back is the permutation that turns its result into r's.
func (r *reduction) inMemoryOrder() (sorted reduction, back []int, ok bool) {
	if r.x.IsContiguous() {
		return reduction{}, nil, false
	}
	order := make([]int, len(r.x.shape))
	for d := range order {
		order[d] = d
	}
	slices.SortStableFunc(order, func(a, b int) int { return r.x.strides[b] - r.x.strides[a] })
	var reduced [MaxRank]bool
	for d, from := range order {
		reduced[d] = r.reduced[from]
	}
	sorted = newReduction(r.x.Permute(order...), reduced)
	kept := slices.DeleteFunc(order, func(d int) bool { return r.reduced[d] })
	for _, d := range slices.Sorted(slices.Values(kept)) {
		back = append(back, slices.Index(kept, d))
	}
	return sorted, back, sorted.x.IsContiguous()
}

// cutFor returns a cut that leaves one axis whole, if the operand must be copied for a kernel that takes that type
// and the result is much smaller.
func (r *reduction) cutFor(taken dtype.DType, whole int) (c cut, ok bool) {
	const fewestTerms = 8
	if r.size < fewestTerms || r.x.dtype == taken && r.x.IsContiguous() {
		return cut{}, false
	}
	return cutOf(r.x, whole, taken.Size())
}

// keptShape is the result's shape with a 1 for each axis that is reduced.
func (r *reduction) keptShape() []int {
	shape := slices.Clone(r.x.shape)
	for d := range shape {
		if r.reduced[d] {
			shape[d] = 1
		}
	}
	return shape
}
