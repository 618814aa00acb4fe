// Package dtype names the element types of tensors and kernels, and converts
// the two that Go lacks, [Float16] and [BFloat16].
package dtype

import (
	"fmt"
	"math/bits"
	"strings"
)

// DType is an element type. The zero value is not a valid one.
type DType uint8

// The element types.
const (
	F64 DType = iota + 1
	F32
	F16
	BF16
	I64
	I32
	U8
	Bool // one byte, 0 or 1
)

// Element is satisfied by the Go type of each [DType].
type Element interface {
	float64 | float32 | Float16 | BFloat16 | int64 | int32 | uint8 | bool
}

var table = [...]struct {
	name, torchName string
	size            int
}{
	F64:  {"f64", "float64", 8},
	F32:  {"f32", "float32", 4},
	F16:  {"f16", "float16", 2},
	BF16: {"bf16", "bfloat16", 2},
	I64:  {"i64", "int64", 8},
	I32:  {"i32", "int32", 4},
	U8:   {"u8", "uint8", 1},
	Bool: {"bool", "bool", 1},
}

// All returns every element type.
func All() []DType { return []DType{F64, F32, F16, BF16, I64, I32, U8, Bool} }

// Of returns the element type whose Go type is T.
func Of[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *float64:
		return F64
	case *float32:
		return F32
	case *Float16:
		return F16
	case *BFloat16:
		return BF16
	case *int64:
		return I64
	case *int32:
		return I32
	case *uint8:
		return U8
	default:
		return Bool
	}
}

// Parse accepts the names that [DType.String] returns and PyTorch's, such as
// "f32" and "float32".
func Parse(name string) (DType, error) {
	for _, d := range All() {
		if name == table[d].name || name == table[d].torchName {
			return d, nil
		}
	}
	return 0, fmt.Errorf("unknown dtype %q; the dtypes are %s", name, strings.ReplaceAll(strings.Trim(fmt.Sprintf("%v", All()), "[]"), " ", ", "))
}

// Valid reports whether d is one of the element types.
func (d DType) Valid() bool { return d != 0 && int(d) < len(table) }

// Size returns the bytes in one element, or 0 if d is not valid.
func (d DType) Size() int {
	if int(d) >= len(table) {
		return 0
	}
	return table[d].size
}

// Count returns the whole elements in that many bytes. d must be valid.
func (d DType) Count(bytes int) int { return bytes >> bits.TrailingZeros(uint(table[d].size)) }

// IsFloat reports whether d is F64, F32, F16 or BF16.
func (d DType) IsFloat() bool { return d == F64 || d == F32 || d.IsHalf() }

// IsHalf reports whether d is F16 or BF16.
func (d DType) IsHalf() bool { return d == F16 || d == BF16 }

// IsInteger reports whether d is I64, I32 or U8.
func (d DType) IsInteger() bool { return d == I64 || d == I32 || d == U8 }

// Wide returns the type in which d is computed: F32 for F16 and BF16, and
// otherwise d.
func (d DType) Wide() DType {
	if d.IsHalf() {
		return F32
	}
	return d
}

// String returns the short name, such as "f32".
func (d DType) String() string {
	if !d.Valid() {
		return fmt.Sprintf("dtype(%d)", uint8(d))
	}
	return table[d].name
}

// MarshalText returns the short name.
func (d DType) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText sets d as [Parse] would.
func (d *DType) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))
	return err
}
