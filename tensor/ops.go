package tensor

import (
	"errors"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/kernel"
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
	return o.scope.spare.set(dtype.F32, accel.Value(x))
}

// run is the frame of every operation. It calls body only if the scope and the operands
// are sound, names the operation in errors, and frees the temporaries that body made.
func (o Ops) run(op string, body func(t *Scope) *Tensor, operands ...*Tensor) *Tensor {
	t := o.scope
	if err := t.Err(); err != nil {
		return invalidTensor(err)
	}
	outer, owned, casting := t.op, len(t.owned), t.casting
	if t.casting = t.low != 0 && outer == "" && o.dst == nil; outer == "" {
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
	if t.op, t.casting = outer, casting; len(t.owned) > owned {
		t.freeSince(owned, result)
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
		if need == anyLayout || o.dst.IsContiguous() {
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

// instance picks a kernel for operands of a type, or fails.
func (t *Scope) instance(family kernel.Family, element dtype.DType) *kernel.Kernel {
	k := family.For(element)
	if k == nil && element.IsHalf() {
		k = family.For(dtype.F32)
	}
	if k == nil {
		t.failf("it does not take %s; use Cast", element)
	}
	return k
}

// commonType returns the type of the operands that are not scalars, or fails.
func (t *Scope) commonType(operands ...*Tensor) dtype.DType {
	var first *Tensor
	for _, x := range operands {
		switch {
		case x.isScalar():
		case first == nil:
			first = x
		case x.dtype != first.dtype:
			t.failf("the operands %s and %s differ in type; use Cast", first.describe(), x.describe())
		}
	}
	if first != nil {
		return first.dtype
	}
	element := dtype.Bool
	for _, x := range operands {
		element = min(element, x.dtype) // F32 before I64 before Bool
	}
	return element
}

// broadcastShapes returns the shape that both broadcast to, which it builds in room.
func broadcastShapes(room *[MaxRank]int, a, b []int) ([]int, bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	var joined [MaxRank]int
	copy(joined[:], a)
	for i, n := range b {
		switch d := &joined[len(a)-len(b)+i]; {
		case *d == 1:
			*d = n
		case n != 1 && n != *d:
			return nil, false
		}
	}
	*room = joined
	return room[:len(a)], true
}

// mapElements launches an elementwise kernel of one result over up to three operands.
func (o Ops) mapElements(k *kernel.Kernel, result dtype.DType, operands ...*Tensor) *Tensor {
	t := o.scope
	if t.err != nil {
		return nil
	}
	var room [MaxRank]int
	shape := operands[0].shape
	for _, x := range operands[1:] {
		if len(x.shape) > 0 && !slices.Equal(x.shape, shape) {
			joined, ok := broadcastShapes(&room, shape, x.shape)
			if !ok {
				return t.failf("the shapes %s and %s do not broadcast", layout.Format(shape), layout.Format(x.shape))
			}
			shape = joined
		}
	}
	return o.produce(result, shape, anyLayout, func(out *Tensor) error {
		var args [4]accel.Arg
		out.setElementArg(&args[0], shape)
		for i, x := range operands {
			x.setElementArg(&args[1+i], shape)
		}
		return t.stream.Launch(k, shape, args[:1+len(operands)]...)
	})
}

// setElementArg is [Tensor.Arg] for an element parameter of a launch of that shape, in the form that is the
// quickest to check.
func (x *Tensor) setElementArg(arg *accel.Arg, shape []int) {
	if x.whole && slices.Equal(x.shape, shape) {
		*arg = accel.Array(x.buffer, x.dtype)
	} else {
		*arg = x.Arg()
	}
}

// elementwise is an operation whose operands and result have one type.
func (o Ops) elementwise(op string, family kernel.Family, operands ...*Tensor) *Tensor {
	return o.run(op, func(t *Scope) *Tensor {
		element := t.elementType(operands...)
		return o.mapElements(t.instance(family, element), element, operands...)
	}, operands...)
}
