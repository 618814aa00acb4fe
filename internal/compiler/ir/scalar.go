package ir

import (
	"fmt"
	"math"

	"github.com/accel/accel/dtype"
)

// Scalar is the type of a value.
type Scalar uint8

// The scalar types. Generated files store these numbers, so none may change; they have nothing to do with those of
// package dtype.
const (
	F64  Scalar = 1
	F32  Scalar = 2
	F16  Scalar = 3
	BF16 Scalar = 4
	I64  Scalar = 5
	I32  Scalar = 6
	U8   Scalar = 7
	Bool Scalar = 8
	Int  Scalar = 64
	U32  Scalar = 65
	U64  Scalar = 66
	I8   Scalar = 67
	I16  Scalar = 68
	U16  Scalar = 69
)

type scalarKind uint8

const (
	floatKind scalarKind = iota + 1
	halfKind
	signedKind
	unsignedKind
	boolKind
)

var scalars = [math.MaxUint8 + 1]struct {
	dtypeName, goName string
	kind              scalarKind
	size              int
}{
	F64:  {"f64", "float64", floatKind, 8},
	F32:  {"f32", "float32", floatKind, 4},
	F16:  {"f16", "dtype.Float16", halfKind, 2},
	BF16: {"bf16", "dtype.BFloat16", halfKind, 2},
	Int:  {"", "int", signedKind, 8},
	I64:  {"i64", "int64", signedKind, 8},
	I32:  {"i32", "int32", signedKind, 4},
	I16:  {"i16", "int16", signedKind, 2},
	I8:   {"i8", "int8", signedKind, 1},
	U64:  {"u64", "uint64", unsignedKind, 8},
	U32:  {"u32", "uint32", unsignedKind, 4},
	U16:  {"u16", "uint16", unsignedKind, 2},
	U8:   {"u8", "uint8", unsignedKind, 1},
	Bool: {"bool", "bool", boolKind, 1},
}

// The scalars and the element types are paired by name.
var scalarOf, elementOf = func() (scalarOf [math.MaxUint8 + 1]Scalar, elementOf [math.MaxUint8 + 1]dtype.DType) {
	for _, d := range dtype.All() {
		for s := range scalars {
			if scalars[s].dtypeName == d.String() {
				scalarOf[d] = Scalar(s)
				elementOf[s] = d
			}
		}
	}
	return scalarOf, elementOf
}()

// ScalarOf returns the scalar of an element type. It panics if there is none.
func ScalarOf(d dtype.DType) Scalar {
	if scalarOf[d] == 0 {
		panic(fmt.Sprintf("ir: no scalar stands for %s", d))
	}
	return scalarOf[d]
}

// ScalarNamed returns the scalar that has a [Scalar.GoName], if a kernel may use it.
func ScalarNamed(goName string) (Scalar, bool) {
	for s := range scalars {
		if scalars[s].goName == goName {
			return Scalar(s), Scalar(s).isUsable()
		}
	}
	return 0, false
}

// isUsable reports whether a local may have the type.
func (s Scalar) isUsable() bool { return s.IsElement() || s == Int }

// IsElement reports whether s is an element type. The only other is Int, which is for locals and uniforms.
func (s Scalar) IsElement() bool { return elementOf[s] != 0 }

// DType returns the type that an argument of type s has, or 0 if there is none.
func (s Scalar) DType() dtype.DType {
	if s == Int {
		return dtype.I64
	}
	return elementOf[s]
}

// GoName returns the type as Go source spells it.
func (s Scalar) GoName() string { return scalars[s].goName }

// IsFloat reports whether s is F32 or F64.
func (s Scalar) IsFloat() bool { return scalars[s].kind == floatKind }

// IsHalf reports whether s is F16 or BF16, which have no arithmetic.
func (s Scalar) IsHalf() bool { return scalars[s].kind == halfKind }

// IsInteger reports whether s is an integer, signed or not.
func (s Scalar) IsInteger() bool { return s.IsSigned() || scalars[s].kind == unsignedKind }

// IsSigned reports whether s is a signed integer.
func (s Scalar) IsSigned() bool { return scalars[s].kind == signedKind }

// Size returns the bytes in a value.
func (s Scalar) Size() int { return scalars[s].size }

// Range returns the least and greatest values of an integer.
func (s Scalar) Range() (lowest int64, highest uint64) {
	unused := 64 - 8*s.Size()
	if s.IsSigned() {
		return math.MinInt64 >> unused, math.MaxInt64 >> unused
	}
	return 0, math.MaxUint64 >> unused
}
