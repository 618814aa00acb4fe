package kernel

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/numeric"
)

// Saturate converts a float to an integer the same way on every device: toward
// zero, clamped to the range of To, with NaN as 0. Go leaves the last two
// open; in a generated kernel, To(x) means Saturate.
func Saturate[To AnyInteger | int, From Float](x From) To {
	lowest := To(0)
	highest := ^To(0)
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
func Convert[To, From dtype.AnyElement](x From) To {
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
	}
	if from := dtype.Of[From](); numeric.IsSigned(from) {
		return fromInteger[To](numeric.Extend(from, Bits(x)))
	}
	return fromInteger[To](Bits(x)) // unsigned, or a bool
}

func fromFloat[To dtype.AnyElement](x float64) (result To) {
	switch p := any(&result).(type) {
	case *float64:
		*p = x
	case *float32:
		*p = float32(x)
	case *dtype.Float16:
		*p = dtype.ToFloat16(float32(x))
	case *dtype.BFloat16:
		*p = dtype.ToBFloat16(float32(x))
	case *bool:
		*p = x != 0
	default:
		lowest, highest := numeric.Range(dtype.Of[To]())
		if x < 0 {
			return wrap[To](uint64(max(Saturate[int64](x), lowest)))
		}
		return wrap[To](min(Saturate[uint64](x), highest))
	}
	return result
}

func fromInteger[To dtype.AnyElement, From int64 | uint64](x From) To {
	switch to := dtype.Of[To](); {
	case to.IsInteger():
		return wrap[To](uint64(x))
	case to == dtype.F64:
		return fromFloat[To](float64(x))
	}
	return fromFloat[To](float64(float32(x)))
}

// wrap returns the integer that has the low bits of a word. It undoes [Bits].
func wrap[T dtype.AnyElement](word uint64) T { return *(*T)(unsafe.Pointer(&word)) }
