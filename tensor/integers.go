package tensor

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/numeric"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Not every kernel has an instance for every integer type. This file brings the others to one that it has: to
// their [kernels.Twin] where the sign does not matter, and otherwise to a longer one.

// literal is the value of a Scalar.
type literal struct {
	float     float64
	bits      uint64 // if it is an integer, sign-extended
	isInteger bool
}

func literalOf[T int | kernel.AnyNumber | bool](x T) literal {
	switch x := any(x).(type) {
	case float64:
		return literal{float: x}
	case float32:
		return literal{float: float64(x)}
	case int:
		return integerLiteral(x)
	case int64:
		return integerLiteral(x)
	case int32:
		return integerLiteral(x)
	case int16:
		return integerLiteral(x)
	case int8:
		return integerLiteral(x)
	case uint64:
		return integerLiteral(x)
	case uint32:
		return integerLiteral(x)
	case uint16:
		return integerLiteral(x)
	case uint8:
		return integerLiteral(x)
	case bool:
		return integerLiteral(kernel.Convert[uint8](x))
	}
	return literal{}
}

func integerLiteral[T int | kernel.AnyInteger](x T) literal {
	return literal{float64(x), uint64(x), true}
}

// wrapped returns the number that has in an integer type's twin the bits that x has in the type. It fails unless the
// type holds x exactly.
func (t *Scope) wrapped(x literal, element dtype.DType) int64 {
	lowest, highest := numeric.Range(element)
	bits, isWhole := x.bits, true
	switch {
	case x.isInteger:
	case x.float < 0:
		bits = uint64(kernel.Saturate[int64](x.float))
		isWhole = float64(int64(bits)) == x.float
	default:
		bits = kernel.Saturate[uint64](x.float)
		isWhole = float64(bits) == x.float && x.float < 0x1p64
	}
	if !isWhole || x.float < 0 && int64(bits) < lowest || x.float >= 0 && bits > highest {
		t.failf("the value %v does not fit %s", x.float, element)
	}
	return twinOfBits(bits, element)
}

// twinOfBits returns the number of an integer type's twin that has the low bits of a word.
func twinOfBits(bits uint64, element dtype.DType) int64 {
	twin := kernels.Twin(element)
	if numeric.IsSigned(twin) {
		return numeric.Extend(twin, bits)
	}
	return int64(numeric.Truncate(twin, int64(bits)))
}

// twinValue returns a number of a type as the argument of a kernel of its twin.
func (t *Scope) twinValue(x float64, element dtype.DType) accel.Arg {
	if kernels.Twin(element) == element {
		return accel.Value(x)
	}
	return accel.Value(t.wrapped(literal{float: x}, element))
}

// twinStep is twinValue for the difference between two numbers, which may be negative though their type is unsigned.
func (t *Scope) twinStep(step float64, element dtype.DType) accel.Arg {
	if step < 0 && element.IsInteger() && !numeric.IsSigned(element) {
		size := t.wrapped(literal{float: -step}, element)
		return accel.Value(twinOfBits(uint64(-size), element))
	}
	return t.twinValue(step, element)
}

// twinArg returns an operand of a type as the argument of a kernel of its twin.
func (t *Scope) twinArg(x *Tensor, element dtype.DType) accel.Arg {
	switch {
	case !x.isScalar():
		return x.argAs(kernels.Twin(x.dtype))
	case kernels.Twin(element) == element:
		return x.Arg()
	}
	return accel.Value(t.wrapped(x.special.literal, element))
}

// argAs returns x for a parameter of a type. Integers and bools are taken as its bits.
func (x *Tensor) argAs(element dtype.DType) accel.Arg {
	if x.dtype.IsFloat() {
		return x.Arg()
	}
	return accel.Strided(x.buffer, element, x.offset, x.shape, x.strides)
}

// twinArray is [Tensor.array] in the twin of x's type.
func (x *Tensor) twinArray() ops.Array {
	a := x.array()
	a.DType = kernels.Twin(a.DType)
	return a
}

// viewAs returns x's bits as elements of a type of the same size.
func (x *Tensor) viewAs(element dtype.DType) *Tensor {
	if element == x.dtype {
		return x
	}
	view := newTensor(x.buffer, element, x.offset, x.shape)
	copy(view.strides, x.strides)
	return view
}

// comparedType returns the type in which reductions and ranks take elements, which holds them all.
func comparedType(element dtype.DType) dtype.DType {
	switch element {
	case dtype.I8, dtype.I16, dtype.U16:
		return dtype.I32
	case dtype.U32:
		return dtype.I64
	}
	return element
}
