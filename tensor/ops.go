package tensor

import (
	"errors"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
)

// Ops has the operations that give one result. Called on a [Scope], each returns a new
// contiguous tensor that the scope owns. Called on what [Scope.Into] returns, each
// writes into an existing tensor and returns that.
type Ops struct {
	scope *Scope
	dst   *Tensor
}

// Into returns the operations that write to dst, which must have the result's shape and
// type. It may be a view, or one of the operands: t.Into(x).Add(x, y) adds in place.
func (t *Scope) Into(dst *Tensor) Ops {
	if err := dst.checkStored(); err != nil {
		t.Fail(failure("Into", t.Stream().Device(), err))
	}
	return Ops{t, dst}
}

// number returns a Scalar that lasts until the next call, without allocating one each time.
func (o Ops) number(x float64) *Tensor {
	if o.scope == nil {
		return nil
	}
	if o.scope.spare == nil {
		o.scope.spare = new(scalar)
	}
	return o.scope.spare.set(dtype.F32, accel.Value(x), literal{float: x})
}

// run is the frame of every operation. It calls body only if the scope and the operands
// are sound, names the operation in errors, and frees the temporaries that body made.
func (o Ops) run(op string, body func(t *Scope) *Tensor, operands ...*Tensor) *Tensor {
	t := o.scope
	if err := t.Err(); err != nil {
		return invalidTensor(err)
	}
	outer, owned, casting := t.op, len(t.owned.tensors), t.casting
	t.casting = t.low != 0 && outer == "" && o.dst == nil
	if outer == "" {
		t.op = op
	}
	for _, x := range operands {
		t.check(x.Err())
	}
	var result *Tensor
	if t.err == nil {
		result = body(t)
	}
	if t.err != nil {
		result = invalidTensor(t.err)
	}
	t.op, t.casting = outer, casting
	if len(t.owned.tensors) > owned {
		t.owned.freeFrom(owned, result)
	}
	return result
}

// runStored is run for an operation that takes no Scalar.
func (o Ops) runStored(op string, body func(t *Scope) *Tensor, operands ...*Tensor) *Tensor {
	return o.run(op, func(t *Scope) *Tensor {
		for _, x := range operands {
			if t.check(x.checkStored()) && x.Device() != t.stream.Device() {
				t.failf("the operand %s is not on the scope's device; copy it first", x)
			}
		}
		if t.err != nil {
			return nil
		}
		return body(t)
	}, operands...)
}

// resultLayout says what an operation needs of the tensor that it writes.
type resultLayout bool

const (
	anyLayout  resultLayout = false
	contiguous resultLayout = true
)

// produce has write fill the result. A destination that write cannot take, or that
// overlaps an operand, is filled by way of a temporary.
func (o Ops) produce(element dtype.DType, shape []int, need resultLayout, write func(out *Tensor) error) *Tensor {
	t := o.scope
	if o.dst != nil && t.err == nil {
		if o.dst.dtype != element || !slices.Equal(o.dst.shape, shape) {
			return t.failf("the result is %s%s, and cannot be written into %s", element, layout.Format(shape), o.dst.describe())
		}
		dense := o.dst.IsContiguous()
		if !dense && o.dst.Len() > 0 && layout.MayAlias(shape, o.dst.strides) { // an operation in parts might not notice
			return t.failf("it cannot write into %s, whose strides %s reach an element twice", o.dst.describe(), layout.Format(o.dst.strides))
		}
		if need == anyLayout || dense {
			if err := write(o.dst); err == nil || !errors.Is(err, accel.ErrOverlap) {
				t.check(err)
				return o.dst
			}
		}
	}
	out := t.Empty(element, shape...)
	if t.err != nil || !t.check(write(out)) || o.dst == nil {
		return out
	}
	return t.Copy(o.dst, out)
}
