package kernel

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/fault"
)

// Group is the first parameter of a group kernel. A helper that is given it may hold phases too.
type Group struct {
	Index int // of this group, from 0
	Count int // groups in the launch
	Size  int // items in each group, as the kernel's directive gives it
}

// Index is an optional first parameter of an elementwise kernel: the element's
// position in row-major order.
type Index int

// Index2 takes the place of [Index] in a kernel that is launched over two dimensions. It costs no division.
type Index2 struct {
	Y, X          int // the element's row and column
	Height, Width int // the launch's shape
}

// Index3 is [Index2] for three dimensions. X is still the last, along which elements are neighbours.
type Index3 struct {
	Z, Y, X              int
	Depth, Height, Width int
}

// Float is satisfied by the types that floating-point work is done in. An
// elementwise kernel's float32 operands may be stored as f16 or bf16.
type Float interface{ float32 | float64 }

// Integer is satisfied by three of the integer element types. [AnyInteger] has them all.
type Integer interface{ int64 | int32 | uint8 }

// Number is satisfied by the types of [Float] and [Integer].
type Number interface{ Float | Integer }

// AnyInteger is satisfied by every integer element type.
type AnyInteger interface {
	Integer | int8 | int16 | uint16 | uint32 | uint64
}

// AnyNumber is satisfied by every element type that has arithmetic.
type AnyNumber interface{ Float | AnyInteger }

// StoredFloat is satisfied by every floating-point storage type. Use [Convert]
// to compute with one.
type StoredFloat interface {
	Float | dtype.Float16 | dtype.BFloat16
}

// Select returns a if condition holds and b otherwise. Both are evaluated.
func Select[T any](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}

// Bound returns index if it lies in [0, size). Otherwise the launch faults with
// an error that gives both values; called as plain Go, it panics with it.
func Bound(index, size int) int {
	if uint(index) >= uint(size) {
		panic(FaultV2(uint8(fault.Index), index, size, ""))
	}
	return index
}

// FaultV2 returns the error of a failed check. It is for generated files alone.
func FaultV2(kind uint8, index, size int, site string) error {
	return fault.Error{Code: fault.Code(kind), Index: int64(index), Size: int64(size), Site: site}
}
