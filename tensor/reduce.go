package tensor

import (
	"cmp"
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/internal/ops/kernels"
)

// A reduction takes the axes to reduce, or none for all, and drops them from the shape;
// [Tensor.Unsqueeze] puts one back. The order of its terms depends only on the shape.

// Sum adds along axes. Integers and Bool give I64.
func (o Ops) Sum(x *Tensor, axes ...int) *Tensor {
	return o.accumulate("Sum", ops.Sum, x, axes)
}

// Prod multiplies along axes. Integers and Bool give I64.
func (o Ops) Prod(x *Tensor, axes ...int) *Tensor {
	return o.accumulate("Prod", ops.Prod, x, axes)
}

// Max returns the largest element along axes, none of which may be empty. NaN wins.
func (o Ops) Max(x *Tensor, axes ...int) *Tensor { return o.extreme("Max", ops.Max, x, axes) }

// Min returns the smallest element along axes, none of which may be empty. NaN wins.
func (o Ops) Min(x *Tensor, axes ...int) *Tensor { return o.extreme("Min", ops.Min, x, axes) }

// Mean averages floats along axes.
func (o Ops) Mean(x *Tensor, axes ...int) *Tensor {
	return o.runStored("Mean", func(t *Scope) *Tensor {
		t.requireFloats(x.dtype)
		r := t.reductionOf(x, axes)
		sum := t.reduceWide(ops.Sum, &r)
		return o.mapElements(t.instance(kernels.DivKernel, x.dtype), x.dtype, sum, o.number(float64(r.Size)))
	}, x)
}

// Norm returns the Euclidean norm of floats along axes. F16 and BF16 give F32.
func (o Ops) Norm(x *Tensor, axes ...int) *Tensor {
	return o.runStored("Norm", func(t *Scope) *Tensor {
		t.requireFloats(x.dtype)
		r := t.reductionOf(x, axes)
		return o.Sqrt(t.reduceWide(ops.SumSquares, &r))
	}, x)
}

// ArgMax returns, as I64, where along an axis the largest element first is. NaN wins.
func (o Ops) ArgMax(x *Tensor, axis int) *Tensor { return o.argExtreme("ArgMax", true, x, axis) }

// ArgMin returns, as I64, where along an axis the smallest element first is. NaN wins.
func (o Ops) ArgMin(x *Tensor, axis int) *Tensor { return o.argExtreme("ArgMin", false, x, axis) }

// reduction is a contiguous tensor, with the axes to reduce brought together as one.
type reduction struct {
	x *Tensor
	ops.Axis
	dims [MaxRank]int // of the result
	rank int
}

func (r *reduction) shape() []int { return r.dims[:r.rank] }

// reductionOf copies x if the axes are not neighbours in memory.
func (t *Scope) reductionOf(x *Tensor, axes []int) reduction {
	r := reduction{Axis: ops.Axis{Outer: 1, Size: 1, Inner: 1}}
	reduced, err := axisSet(axes, len(x.shape))
	t.check(err)
	kept, dropped := make([]int, 0, MaxRank), make([]int, 0, MaxRank)
	for d, n := range x.shape {
		if reduced[d] || len(axes) == 0 {
			dropped = append(dropped, d)
			r.Size *= n
			continue
		}
		kept = append(kept, d)
		r.dims[r.rank] = n
		r.rank++
		if len(dropped) == 0 {
			r.Outer *= n
		} else {
			r.Inner *= n
		}
	}
	if n := len(dropped); n > 0 && dropped[n-1]-dropped[0] >= n { // they are not neighbours
		x = x.Permute(slices.Concat(kept, dropped)...)
		r.Outer, r.Inner = r.Outer*r.Inner, 1
	}
	r.x = t.Contiguous(x)
	return r
}

// orderingOf is reductionOf for a reduction that compares elements, and so needs some.
func (t *Scope) orderingOf(x *Tensor, axes []int) reduction {
	numbers := x
	if x.dtype == dtype.Bool {
		numbers = t.Cast(x, dtype.U8)
	}
	r := t.reductionOf(numbers, axes)
	if r.Size == 0 {
		t.failf("%s has no element along the axes to reduce", x.describe())
	}
	return r
}

func (o Ops) accumulate(op string, reducer ops.Reducer, x *Tensor, axes []int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		terms := x
		if !x.dtype.IsFloat() {
			terms = t.as(x, dtype.I64)
		}
		r := t.reductionOf(terms, axes)
		return o.reduceAs(cmp.Or(t.autocastType(fullPrecision, x), r.x.dtype), reducer, &r)
	}, x)
}

func (o Ops) extreme(op string, reducer ops.Reducer, x *Tensor, axes []int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		r := t.orderingOf(x, axes)
		return o.reduceAs(x.dtype, reducer, &r)
	}, x)
}

func (o Ops) reduceAs(element dtype.DType, reducer ops.Reducer, r *reduction) *Tensor {
	if element == r.x.dtype.Wide() {
		return o.reduceWide(reducer, r)
	}
	return o.Cast(o.scope.reduceWide(reducer, r), element)
}

// reduceWide gives a result of the type that the elements are computed in.
func (o Ops) reduceWide(reducer ops.Reducer, r *reduction) *Tensor {
	t := o.scope
	return o.produce(r.x.dtype.Wide(), r.shape(), contiguous, func(out *Tensor) error {
		if r.Size == 0 {
			return t.Copy(out, Scalar(reducer == ops.Prod)).Err()
		}
		return t.planner().Reduction(ops.Reduction{Out: out.array(), X: r.x.array(), Axis: r.Axis, Reducer: reducer})
	})
}

func (o Ops) argExtreme(op string, largest bool, x *Tensor, axis int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		r := t.orderingOf(x, []int{axis})
		return o.produce(dtype.I64, r.shape(), contiguous, func(out *Tensor) error {
			return t.planner().ArgReduction(ops.ArgReduction{Out: out.array(), X: r.x.array(), Axis: r.Axis, Largest: largest})
		})
	}, x)
}
