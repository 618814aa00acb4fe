package kernel

import (
	"fmt"
	"unsafe"

	"github.com/accel/accel/dtype"
)

// Group is the first parameter of a group kernel.
type Group struct {
	Index int // of this group, from 0
	Count int // groups in the launch
	Size  int // items in each group, as the kernel's directive gives it
}

// Index is an optional first parameter of an elementwise kernel: the element's
// position in row-major order.
type Index int

// Float is satisfied by the types that floating-point work is done in. An
// elementwise kernel's float32 operands may be stored as f16 or bf16.
type Float interface{ float32 | float64 }

// Integer is satisfied by the integer element types.
type Integer interface{ int64 | int32 | uint8 }

// Number is satisfied by the element types that have arithmetic.
type Number interface{ Float | Integer }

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
		panic(boundError{index, size})
	}
	return index
}

type boundError struct{ index, size int }

func (e boundError) Error() string {
	return fmt.Sprintf("index %d is out of range for size %d", e.index, e.size)
}

// Saturate converts a float to an integer the same way on every device: toward
// zero, clamped to the range of To, with NaN as 0. Go leaves the last two
// open; in a generated kernel, To(x) means Saturate.
func Saturate[To Integer | int | uint32 | uint64, From Float](x From) To {
	lowest, highest := To(0), ^To(0)
	if highest < 0 {
		lowest = To(1) << (8*unsafe.Sizeof(lowest) - 1)
		highest = ^lowest
	}
	switch {
	case x >= From(highest):
		return highest
	case x > From(lowest):
		return To(x)
	case x <= From(lowest):
		return lowest
	}
	return 0
}

// Convert converts between any two element types. Floats round to nearest even,
// by way of float32 for the 16-bit ones; floats become integers as [Saturate]
// has it; integers wrap; every number but zero is true, and true is 1.
func Convert[To, From dtype.Element](x From) To {
	if same, ok := any(x).(To); ok {
		return same
	}
	switch x := any(x).(type) {
	case float64:
		return fromFloat[To](x)
	case float32:
		return fromFloat[To](float64(x))
	case dtype.Float16:
		return fromFloat[To](float64(x.Float32()))
	case dtype.BFloat16:
		return fromFloat[To](float64(x.Float32()))
	case int64:
		return fromInteger[To](x)
	case int32:
		return fromInteger[To](int64(x))
	case uint8:
		return fromInteger[To](int64(x))
	default:
		return fromInteger[To](Select[int64](x.(bool), 1, 0))
	}
}

func fromFloat[To dtype.Element](x float64) (result To) {
	switch p := any(&result).(type) {
	case *float64:
		*p = x
	case *float32:
		*p = float32(x)
	case *dtype.Float16:
		*p = dtype.ToFloat16(float32(x))
	case *dtype.BFloat16:
		*p = dtype.ToBFloat16(float32(x))
	case *int64:
		*p = Saturate[int64](x)
	case *int32:
		*p = Saturate[int32](x)
	case *uint8:
		*p = Saturate[uint8](x)
	case *bool:
		*p = x != 0
	}
	return result
}

func fromInteger[To dtype.Element](x int64) (result To) {
	switch p := any(&result).(type) {
	case *float64:
		*p = float64(x)
	case *int64:
		*p = x
	case *int32:
		*p = int32(x)
	case *uint8:
		*p = uint8(x)
	default:
		return fromFloat[To](float64(float32(x)))
	}
	return result
}
