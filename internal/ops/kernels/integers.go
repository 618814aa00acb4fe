package kernels

import (
	"cmp"
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Each instance of a kernel costs every device a compilation. So where a sign makes no difference to the bits of a
// result, the two integer types of one size share an instance, which is that of their [Twin].

// signless is satisfied by the floats, and by one integer type of each size.
type signless interface{ kernel.Number | int16 }

// signlessElement is [signless] for a kernel that does no arithmetic.
type signlessElement interface{ dtype.Element | int16 }

// ordered is satisfied by the types that reductions and ranks compare as they are. Any other fits in one of these.
type ordered interface{ kernel.Number | uint64 }

// laterInteger is satisfied by the integer types that [Convert] lacks.
type laterInteger interface {
	int8 | int16 | uint16 | uint32 | uint64
}

// Twin returns the type whose instance serves element where its sign does not matter. For most that is itself.
func Twin(element dtype.DType) dtype.DType {
	switch element {
	case dtype.I8:
		return dtype.U8
	case dtype.U16:
		return dtype.I16
	case dtype.U32:
		return dtype.I32
	case dtype.U64:
		return dtype.I64
	}
	return element
}

// IgnoresSign reports whether a family of plain elementwise kernels serves a type by its [Twin].
func IgnoresSign(family kernel.Family) bool {
	sharing := [...]kernel.Family{WhereKernel, AddKernel, SubKernel, MulKernel, NegKernel, EqualKernel, NotEqualKernel}
	return slices.ContainsFunc(sharing[:], func(other kernel.Family) bool { return other[0] == family[0] })
}

// Conversion returns the kernel that converts between any two types. Its result and its parameter are of those types,
// or are integers of their sizes that stand for them, or are F32 for a 16-bit float.
func Conversion(to, from dtype.DType) *kernel.Kernel {
	switch k := ConvertKernel.For(to, from); {
	case k != nil:
		return k
	case to.IsFloat():
		return IntegerToFloatKernel.For(to.Wide(), from)
	case from.IsFloat():
		return FloatToIntegerKernel.For(to, from.Wide())
	case from == dtype.Bool:
		from = dtype.U8
	case from.Size() >= to.Size():
		from = Twin(from)
	}
	switch to = Twin(to); {
	case to == dtype.I16:
		return ToShortKernel.For(from)
	case from == dtype.I16 && to.Size() == 1:
		return FromShortKernel.For(to)
	}
	return cmp.Or(ConvertKernel.For(to, from), ExtendKernel.For(to, from))
}

// IntegerToFloat rounds to nearest even.
//
//accel:elementwise
func IntegerToFloat[To kernel.Float, From laterInteger](x From) To { return kernel.Convert[To](x) }

// FloatToInteger saturates.
//
//accel:elementwise
func FloatToInteger[To laterInteger, From kernel.Float](x From) To { return kernel.Convert[To](x) }

// Extend lengthens an integer.
//
//accel:elementwise
func Extend[To int32 | int64, From int8 | int16 | uint16 | uint32](x From) To { return To(x) }

// ToShort lengthens or wraps an integer to 16 bits.
//
//accel:elementwise
func ToShort[From kernel.Integer | int8 | int16](x From) int16 { return int16(x) }

// FromShort wraps 16 bits to a byte, or tests them.
//
//accel:elementwise
func FromShort[To uint8 | bool](x int16) To { return kernel.Convert[To](x) }
