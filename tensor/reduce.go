package tensor

import (
	"cmp"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// A reduction takes the axes to reduce, or none for all, and drops them from the shape;
// [Tensor.Unsqueeze] puts one back. The order of its terms depends only on the shape.

// Sum adds along axes. Integers and Bool give I64.
func (o Ops) Sum(x *Tensor, axes ...int) *Tensor {
	return o.accumulate("Sum", kernels.ReduceSum, x, axes)
}

// Prod multiplies along axes. Integers and Bool give I64.
func (o Ops) Prod(x *Tensor, axes ...int) *Tensor {
	return o.accumulate("Prod", kernels.ReduceProduct, x, axes)
}

// Max returns the largest element along axes, none of which may be empty. NaN wins.
func (o Ops) Max(x *Tensor, axes ...int) *Tensor { return o.extreme("Max", kernels.ReduceMax, x, axes) }

// Min returns the smallest element along axes, none of which may be empty. NaN wins.
func (o Ops) Min(x *Tensor, axes ...int) *Tensor { return o.extreme("Min", kernels.ReduceMin, x, axes) }

// Mean averages floats along axes.
func (o Ops) Mean(x *Tensor, axes ...int) *Tensor {
	return o.runStored("Mean", func(t *Scope) *Tensor {
		t.requireFloat(x)
		r := t.planReduction(x, axes)
		sum := t.reduceWide(kernels.ReduceSum, &r)
		return o.mapElements(t.instance(kernels.DivKernel, x.dtype), x.dtype, sum, o.number(float64(r.size)))
	}, x)
}

// Norm returns the Euclidean norm of floats along axes. F16 and BF16 give F32.
func (o Ops) Norm(x *Tensor, axes ...int) *Tensor {
	return o.runStored("Norm", func(t *Scope) *Tensor {
		t.requireFloat(x)
		r := t.planReduction(x, axes)
		return o.Sqrt(t.reduceWide(kernels.ReduceSumSquares, &r))
	}, x)
}

// ArgMax returns, as I64, where along an axis the largest element first is. NaN wins.
func (o Ops) ArgMax(x *Tensor, axis int) *Tensor { return o.argExtreme("ArgMax", true, x, axis) }

// ArgMin returns, as I64, where along an axis the smallest element first is. NaN wins.
func (o Ops) ArgMin(x *Tensor, axis int) *Tensor { return o.argExtreme("ArgMin", false, x, axis) }

func (t *Scope) requireFloat(x *Tensor) {
	if !x.dtype.IsFloat() {
		t.failf("it takes floats, not %s; use Cast", x.describe())
	}
}

// reduction is a contiguous tensor seen as [outer, size, inner], of which size is reduced.
type reduction struct {
	x                  *Tensor
	outer, size, inner int
	dims               [MaxRank]int // of the result
	rank               int
}

func (t *Scope) planReduction(x *Tensor, axes []int) reduction {
	r := reduction{outer: 1, size: 1, inner: 1}
	reduced, err := axisSet(axes, len(x.shape))
	t.check(err)
	kept, dropped := make([]int, 0, MaxRank), make([]int, 0, MaxRank)
	for d, n := range x.shape {
		if reduced[d] || len(axes) == 0 {
			dropped, r.size = append(dropped, d), r.size*n
			continue
		}
		kept, r.dims[r.rank] = append(kept, d), n
		if r.rank++; len(dropped) == 0 {
			r.outer *= n
		} else {
			r.inner *= n
		}
	}
	if n := len(dropped); n > 0 && dropped[n-1]-dropped[0] >= n { // they are not neighbours
		x, r.outer, r.inner = x.Permute(slices.Concat(kept, dropped)...), r.outer*r.inner, 1
	}
	r.x = t.Contiguous(x)
	return r
}

func (o Ops) accumulate(op string, operation int, x *Tensor, axes []int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		r := t.planReduction(t.as(x, kernel.Select(x.dtype.IsFloat(), x.dtype, dtype.I64)), axes)
		return o.reduceAs(cmp.Or(t.autocastType(x), r.x.dtype), operation, &r)
	}, x)
}

func (o Ops) extreme(op string, operation int, x *Tensor, axes []int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		r := t.planOrdering(x, axes)
		return o.reduceAs(x.dtype, operation, &r)
	}, x)
}

// planOrdering plans a reduction that compares elements, and so needs some.
func (t *Scope) planOrdering(x *Tensor, axes []int) reduction {
	r := t.planReduction(t.as(x, kernel.Select(x.dtype == dtype.Bool, dtype.U8, x.dtype)), axes)
	if r.size == 0 {
		t.failf("%s has no element along the axes to reduce", x.describe())
	}
	return r
}

func (o Ops) reduceAs(element dtype.DType, operation int, r *reduction) *Tensor {
	if element == r.x.dtype.Wide() {
		return o.reduceWide(operation, r)
	}
	return o.Cast(o.scope.reduceWide(operation, r), element)
}

// reduceWide gives a result of the type that the elements are computed in. A long axis is
// reduced in runs, and then their results are.
func (o Ops) reduceWide(operation int, r *reduction) *Tensor {
	t, x, size := o.scope, r.x, r.size
	run := kernel.Select(r.inner == 1, 16<<10, 256)
	pass := func(out *Tensor) error {
		length := min(size, run)
		return t.stream.Launch(kernels.ReduceKernel.For(x.dtype), []int{kernels.ReduceGroups(out.Len(), length, r.inner)},
			out.Arg(), x.Arg(), accel.Value(operation), accel.Value(size), accel.Value(length), accel.Value(r.inner))
	}
	for size > run && t.err == nil {
		runs := (size + run - 1) / run
		x, size = t.produce(x.dtype.Wide(), []int{r.outer, runs, r.inner}, contiguous, pass), runs
		if operation == kernels.ReduceSumSquares {
			operation = kernels.ReduceSum
		}
	}
	return o.produce(x.dtype.Wide(), r.dims[:r.rank], contiguous, func(out *Tensor) error {
		if size == 0 {
			return t.Copy(out, Scalar(operation == kernels.ReduceProduct)).Err()
		}
		return pass(out)
	})
}

func (o Ops) argExtreme(op string, largest bool, x *Tensor, axis int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		r := t.planOrdering(x, []int{axis})
		return o.produce(dtype.I64, r.dims[:r.rank], contiguous, func(out *Tensor) error {
			groups := kernels.ReduceGroups(layout.Product(out.shape), r.size, r.inner)
			return t.stream.Launch(kernels.ArgReduceKernel.For(r.x.dtype), []int{groups},
				out.Arg(), r.x.Arg(), accel.Value(largest), accel.Value(r.size), accel.Value(r.inner))
		})
	}, x)
}
