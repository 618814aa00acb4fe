package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/accel/accel/kernel"
)

func init() {
	if cpu.X86.HasAVX512BF16 {
		avx512.Pairs = pairs
	}
}

// Supported returns the sets that this CPU can run, fastest first.
func Supported() []*Set {
	x := &cpu.X86
	switch hasAVX2 := x.HasAVX2 && x.HasFMA && x.HasBMI2 && hasF16C(); {
	case hasAVX2 && x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL:
		return []*Set{avx512, avx2, Generic}
	case hasAVX2:
		return []*Set{avx2, Generic}
	}
	return []*Set{Generic}
}

// The assembly reads kernel.Value at these offsets.
var (
	_ [24]byte = [unsafe.Sizeof(kernel.Value{})]byte{}
	_ [0]byte  = [unsafe.Offsetof(kernel.Value{}.Data)]byte{}
	_ [16]byte = [unsafe.Offsetof(kernel.Value{}.Bits)]byte{}
)

func frameLoop(loop func(args *byte, n int)) func(*kernel.Frame) {
	return func(f *kernel.Frame) { loop((*byte)(unsafe.Pointer(&f.Args[0])), f.End-f.Begin) }
}
