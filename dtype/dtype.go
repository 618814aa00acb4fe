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
	I8
	I16
	U16
	U32
	U64

	// A new type goes here, last: programs have stored the numbers above.
)

// Element is satisfied by the Go types of F64, F32, F16, BF16, I64, I32, U8 and Bool. It never grows.
type Element interface {
	float64 | float32 | Float16 | BFloat16 | int64 | int32 | uint8 | bool
}

// AnyElement is satisfied by the Go type of each [DType]: those of [Element], and the other sized integers.
type AnyElement interface {
	Element | int8 | int16 | uint16 | uint32 | uint64
}

type kind uint8

const (
	float kind = iota + 1
	half       // a float that is stored in 16 bits and computed as F32
	integer
	boolean
)

type facts struct {
	name      string // of an integer: i if it is signed and otherwise u, and then its bits
	torchName string
	kind      kind
	size      int
	pointer   any // a nil pointer to the Go type
}

// table has all that is known of each type. The rest of the module derives what it needs from this.
var table = [...]facts{
	F64:  {"f64", "float64", float, 8, (*float64)(nil)},
	F32:  {"f32", "float32", float, 4, (*float32)(nil)},
	F16:  {"f16", "float16", half, 2, (*Float16)(nil)},
	BF16: {"bf16", "bfloat16", half, 2, (*BFloat16)(nil)},
	I64:  {"i64", "int64", integer, 8, (*int64)(nil)},
	I32:  {"i32", "int32", integer, 4, (*int32)(nil)},
	U8:   {"u8", "uint8", integer, 1, (*uint8)(nil)},
	Bool: {"bool", "bool", boolean, 1, (*bool)(nil)},
	I8:   {"i8", "int8", integer, 1, (*int8)(nil)},
	I16:  {"i16", "int16", integer, 2, (*int16)(nil)},
	U16:  {"u16", "uint16", integer, 2, (*uint16)(nil)},
	U32:  {"u32", "uint32", integer, 4, (*uint32)(nil)},
	U64:  {"u64", "uint64", integer, 8, (*uint64)(nil)},
}

// All returns every element type.
func All() []DType {
	all := make([]DType, len(table)-1)
	for i := range all {
		all[i] = DType(i + 1)
	}
	return all
}

// Of returns the element type whose Go type is T.
func Of[T AnyElement]() DType {
	for d := range table {
		if _, ok := table[d].pointer.(*T); ok {
			return DType(d)
		}
	}
	panic(fmt.Sprintf("dtype: AnyElement allows %T, which has no row in the table", *new(T)))
}

// Parse accepts the names that [DType.String] returns and PyTorch's, such as
// "f32" and "float32".
func Parse(name string) (DType, error) {
	for d := DType(1); d.Valid(); d++ {
		if name == table[d].name || name == table[d].torchName {
			return d, nil
		}
	}
	var names []string
	for _, d := range All() {
		names = append(names, d.String())
	}
	return 0, fmt.Errorf("unknown dtype %q; the dtypes are %s", name, strings.Join(names, ", "))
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

func (d DType) is(k kind) bool { return int(d) < len(table) && table[d].kind == k }

// IsFloat reports whether d is F64, F32, F16 or BF16.
func (d DType) IsFloat() bool { return d.is(float) || d.is(half) }

// IsHalf reports whether d is F16 or BF16.
func (d DType) IsHalf() bool { return d.is(half) }

// IsInteger reports whether d is an integer, signed or not. Bool is not one.
func (d DType) IsInteger() bool { return d.is(integer) }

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
