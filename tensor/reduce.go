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
		return o.mapElements(t.instance(kernels.DivKernel, x.dtype), x.dtype, sum, o.number(float64(r.size)))
	}, x)
}

// Norm returns the Euclidean norm of floats along axes. F16 and BF16 give F32.
func (o Ops) Norm(x *Tensor, axes ...int) *Tensor {
	return o.runStored("Norm", func(t *Scope) *Tensor {
		t.requireFloats(x.dtype)
		r := t.reductionOf(x, axes)
		if r.size == 1 { // no square is needed, so none can overflow
			return o.Abs(t.reduceWide(ops.Sum, &r))
		}
		return o.Sqrt(t.reduceWide(ops.SumSquares, &r))
	}, x)
}

// ArgMax returns, as I64, where along an axis the largest element first is. NaN wins.
func (o Ops) ArgMax(x *Tensor, axis int) *Tensor { return o.argExtreme("ArgMax", true, x, axis) }

// ArgMin returns, as I64, where along an axis the smallest element first is. NaN wins.
func (o Ops) ArgMin(x *Tensor, axis int) *Tensor { return o.argExtreme("ArgMin", false, x, axis) }

// asNumbers returns x, or a view of its bytes if it is Bool.
func asNumbers(x *Tensor) *Tensor {
	if x.dtype != dtype.Bool {
		return x
	}
	bytes := newTensor(x.buffer, dtype.U8, x.offset, x.shape)
	copy(bytes.strides, x.strides)
	return bytes
}

// orderingOf is reductionOf for a reduction that compares elements, and so needs some.
func (t *Scope) orderingOf(x *Tensor, axes []int) reduction {
	r := t.reductionOf(asNumbers(x), axes)
	if r.size == 0 {
		t.failf("%s has no element along the axes to reduce", x.describe())
	}
	return r
}

func (o Ops) accumulate(op string, reducer ops.Reducer, x *Tensor, axes []int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		r := t.reductionOf(x, axes)
		if x.dtype.IsFloat() {
			return o.reduceAs(cmp.Or(t.autocastType(fullPrecision, x), x.dtype), reducer, &r)
		}
		r.x = asNumbers(x)
		return o.reduceTo(dtype.I64, reducer, &r)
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
	return o.reduceTo(r.x.dtype.Wide(), reducer, r)
}

// reduceTo takes axes that are not neighbours in turn, the last first.
func (o Ops) reduceTo(element dtype.DType, reducer ops.Reducer, r *reduction) *Tensor {
	t := o.scope
	if t.err != nil {
		return nil
	}
	taken := r.x.dtype
	if element != taken.Wide() && !t.planner().Lengthens() {
		taken = element
	}
	if anyOrder := !element.IsFloat() || reducer == ops.Max || reducer == ops.Min; anyOrder {
		if sorted, back, ok := r.inMemoryOrder(); ok {
			return o.permuted(back, func(o Ops) *Tensor { return o.reduceTo(element, reducer, &sorted) })
		}
		if c, ok := r.cutFor(taken, -1); ok {
			return o.reduceInPieces(element, reducer, r, c)
		}
	}
	return o.produce(element, r.shape(), contiguous, func(out *Tensor) error {
		if r.size == 0 {
			return t.Copy(out, Scalar(reducer == ops.Prod)).Err()
		}
		axis, first := r.lastAxes()
		if first == nil {
			stored := t.Contiguous(t.as(r.x, taken))
			if t.err != nil {
				return t.err
			}
			return t.planner().Reduction(ops.Reduction{Out: out.array(), X: stored.array(), Axis: axis, Reducer: reducer})
		}
		rest := *r
		rest.x, rest.size = t.reduceTo(element, reducer, first).Reshape(first.keptShape()...), r.size/axis.Size
		if reducer == ops.SumSquares {
			reducer = ops.Sum
		}
		return Ops{t, out}.reduceTo(element, reducer, &rest).Err()
	})
}

// reduceInPieces is for a reduction whose terms may come in any order.
func (o Ops) reduceInPieces(element dtype.DType, reducer ops.Reducer, r *reduction, c cut) *Tensor {
	t := o.scope
	partials := t.Concat(c.axis, t.eachPiece(c, func(p piece) *Tensor {
		part := newReduction(p.of(r.x), r.reduced)
		return t.reduceTo(element, reducer, &part).Reshape(part.keptShape()...)
	})...)
	rest := newReduction(partials, r.reduced)
	return o.reduceTo(element, reducer, &rest)
}

// permuted gives what an operation does with its axes in another order, by a copy unless that is the same order.
func (o Ops) permuted(order []int, operation func(Ops) *Tensor) *Tensor {
	if slices.IsSorted(order) {
		return operation(o)
	}
	return o.Clone(operation(o.scope.Ops).Permute(order...))
}

func (o Ops) argExtreme(op string, largest bool, x *Tensor, axis int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		r := t.orderingOf(x, []int{axis})
		if t.err != nil {
			return nil
		}
		if sorted, back, ok := r.inMemoryOrder(); ok {
			return o.permuted(back, func(o Ops) *Tensor { return o.placesOf(largest, &sorted) })
		}
		return o.placesOf(largest, &r)
	}, x)
}

func (o Ops) placesOf(largest bool, r *reduction) *Tensor {
	t := o.scope
	d := slices.Index(r.reduced[:], true)
	if c, ok := r.cutFor(r.x.dtype, d); ok {
		return o.Clone(t.Concat(c.axis, t.eachPiece(c, func(p piece) *Tensor {
			part := newReduction(p.of(r.x), r.reduced)
			return t.placesOf(largest, &part).Reshape(part.keptShape()...)
		})...).Reshape(r.shape()...))
	}
	axis, _ := r.lastAxes()
	stored := t.Contiguous(r.x)
	return o.produce(dtype.I64, r.shape(), contiguous, func(out *Tensor) error {
		return t.planner().ArgReduction(ops.ArgReduction{Out: out.array(), X: stored.array(), Axis: axis, Largest: largest})
	})
}
