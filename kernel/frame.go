package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/accel/accel/dtype"
)

// A kernel's int is 64 bits wide on every device, so the host's must be too.
const _ = uint(bits.UintSize - 64)

// Frame is one call of a kernel's CPU loop. Backends fill it in and generated
// code reads it; a kernel's author has no use for it.
type Frame struct {
	Args       []Value // in the order of [Kernel.Params]
	Begin, End int     // the elements or groups to run
	Count      int     // elements or groups in the whole launch
}

// Value is one argument in a [Frame]. An [Element] argument holds the End-Begin
// elements of this call, contiguous and of the parameter's own type.
type Value struct {
	Data unsafe.Pointer
	Len  int    // in elements
	Bits uint64 // a [Uniform], as [Bits] gives it
}

// SliceAt returns argument i as a slice.
func SliceAt[T dtype.AnyElement](f *Frame, i int) []T {
	return unsafe.Slice((*T)(f.Args[i].Data), f.Args[i].Len)
}

// UniformAt returns argument i as a value.
func UniformAt[T dtype.AnyElement | int](f *Frame, i int) T {
	return *(*T)(unsafe.Pointer(&f.Args[i].Bits))
}

// Bits returns x as it lies in memory, padded with zeros.
func Bits[T dtype.AnyElement](x T) (word uint64) {
	*(*T)(unsafe.Pointer(&word)) = x
	return word
}
