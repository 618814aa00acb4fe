package accel

import (
	"math"
	"reflect"
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/numeric"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/kernel"
)

// Arg is an argument of a kernel. Make one with [Value], [Array], [Strided] or [Random].
type Arg struct {
	buffer *Buffer
	bits   int64 // a value's, or an array's offset in elements
	dtype  dtype.DType
	kind   argKind

	shape, strides []int
	generator      *Generator // of a random key, or nil for the device's
}

type argKind uint8

const (
	wholeArg argKind = iota
	stridedArg
	floatArg
	integerArg
	unsignedArg // an integer beyond the range of int64
	randomArg
	varyingArg // bits has the capture's id above the index
)

// Value returns a number as an argument, for a uniform parameter or to stand for
// every element. It is rounded for a floating-point parameter, and must fit any
// other exactly.
func Value[T dtype.AnyElement | int](x T) Arg {
	switch x := any(x).(type) {
	case float64:
		return Arg{kind: floatArg, bits: int64(math.Float64bits(x))}
	case float32:
		return Value(float64(x))
	case dtype.Float16:
		return Value(x.Float32())
	case dtype.BFloat16:
		return Value(x.Float32())
	case int:
		return Arg{kind: integerArg, bits: int64(x)}
	case int64:
		return Arg{kind: integerArg, bits: x}
	}
	var integer int64
	switch v := reflect.ValueOf(x); {
	case v.CanInt():
		integer = v.Int()
	case v.CanUint():
		integer = int64(v.Uint())
		if integer < 0 {
			return Arg{kind: unsignedArg, bits: integer}
		}
	case v.Bool():
		integer = 1
	}
	return Arg{kind: integerArg, bits: integer}
}

// Random returns the argument for a [kernel.Random]. Each launch that has it, and each replay of such a launch, takes a key
// from [Generator.Random]. A nil generator stands for the device's.
func Random(g *Generator) Arg { return Arg{kind: randomArg, generator: g} }

// Array returns a whole buffer as contiguous elements. For an element parameter they
// must be as many as the launch has.
func Array(b *Buffer, element dtype.DType) Arg { return Arg{buffer: b, dtype: element} }

// Strided returns elements of a buffer, with offset and strides counted in elements.
// For an element parameter the shape is broadcast to the launch's. A slice parameter
// gets all from the first element to the last, and must be contiguous if it is written.
// The slices must not change until the launch returns.
func Strided(b *Buffer, element dtype.DType, offset int, shape, strides []int) Arg {
	return Arg{buffer: b, dtype: element, bits: int64(offset), shape: shape, strides: strides, kind: stridedArg}
}

// Typed is an argument whose elements a kernel takes as T. The functions that "accel gen" writes
// take these, so that a wrong argument does not compile. See also tensor.As.
type Typed[T dtype.AnyElement] struct{ Arg Arg }

// ArrayOf is [Array] for elements of type T.
func ArrayOf[T dtype.AnyElement](b *Buffer) Typed[T] { return Typed[T]{Array(b, dtype.Of[T]())} }

// ValueOf is [Value] for an element parameter that is only read.
func ValueOf[T dtype.AnyElement](x T) Typed[T] { return Typed[T]{Value(x)} }

func (a *Arg) isValue() bool { return a.kind >= floatArg }

// valueBits converts a value to a parameter's type.
func (a *Arg) valueBits(to dtype.DType) (uint64, error) {
	integer, float := a.bits, float64(a.bits)
	fits := true
	switch a.kind {
	case floatArg:
		float = math.Float64frombits(uint64(a.bits))
		if to == dtype.U64 && float >= 0x1p63 && float < 0x1p64 {
			return uint64(float), nil
		}
		integer = kernel.Saturate[int64](float)
		fits = float64(integer) == float && float < 0x1p63
	case unsignedArg:
		if to == dtype.U64 {
			return uint64(a.bits), nil
		}
		float, fits = float64(uint64(a.bits)), false
	}
	switch to {
	case dtype.F64:
		return kernel.Bits(float), nil
	case dtype.F32:
		return kernel.Bits(float32(float)), nil
	case dtype.F16:
		return kernel.Bits(dtype.ToFloat16(float32(float))), nil
	case dtype.BF16:
		return kernel.Bits(dtype.ToBFloat16(float32(float))), nil
	}
	// Nearly every integer argument is one of these two, which spares looking up a range.
	switch {
	case fits && to == dtype.I64:
		return uint64(integer), nil
	case fits && to == dtype.I32 && int64(int32(integer)) == integer:
		return uint64(uint32(integer)), nil
	}
	if !fits || !numeric.Fits(to, integer) {
		return 0, invalid("the value %v does not fit %s", float, to)
	}
	return numeric.Truncate(to, integer), nil
}

// bounds returns the bytes of its buffer that an array spans, and whether it is
// contiguous.
func (a *Arg) bounds() (offset, size int, contiguous bool, err error) {
	b, width := a.buffer, a.dtype.Size()
	if b.offset&(width-1) != 0 && !slices.Contains(a.shape, 0) { // an empty array reads nothing
		return 0, 0, false, invalid("a view at offset %d is not aligned for %s", b.offset, a.dtype)
	}
	if a.kind == wholeArg {
		if b.size&(width-1) != 0 {
			return 0, 0, false, invalid("%d bytes are not a whole number of %s elements", b.size, a.dtype)
		}
		return 0, b.size, true, nil
	}

	extent, err := layout.Count(a.shape)
	switch {
	case err != nil:
		return 0, 0, false, invalid("%v", err)
	case len(a.strides) != len(a.shape):
		return 0, 0, false, invalid("shape %s has strides %s", layout.Format(a.shape), layout.Format(a.strides))
	case extent == 0:
		return 0, 0, true, nil
	}
	contiguous = layout.IsContiguous(a.shape, a.strides)
	if !contiguous {
		extent = layout.Extent(a.shape, a.strides)
	}
	first := int(a.bits)
	if room := a.dtype.Count(b.size); extent < 0 || first < 0 || extent > room-first {
		return 0, 0, false, invalid("shape %s with strides %s at offset %d does not lie within %d elements",
			layout.Format(a.shape), layout.Format(a.strides), first, room)
	}
	return first * width, extent * width, contiguous, nil
}
