package cpu

import (
	"slices"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// tunedLoop returns a loop that is quicker than an elementwise kernel's generated one, for where there is no machine
// code; or nil.
func tunedLoop(set *simd.Set, k *kernel.Kernel) func(*kernel.Frame) {
	switch {
	case slices.Contains(kernels.WhereKernel, k):
		return whereLoop(set, kernels.WhereArgsOf(k.Params()).Result.DType)
	case slices.Contains(kernels.ConvertKernel, k):
		types := kernels.ConvertArgsOf(k.Params())
		return convertLoop(&set.Halves, types.Result.DType, types.X.DType)
	}
	return nil
}

// elementsOf returns an argument of a loop as elements of any type of its size.
func elementsOf[T any](arg *kernel.Value) []T { return unsafe.Slice((*T)(arg.Data), arg.Len) }

// convertLoop is kernels.Convert, for a copy or between F32 and a 16-bit float. For other types it returns nil.
func convertLoop(halves *simd.Halves, to, from dtype.DType) func(*kernel.Frame) {
	switch {
	case to == from:
		return func(f *kernel.Frame) {
			args, size := kernels.ConvertArgsOf(f.Args), (f.End-f.Begin)*to.Size()
			copy(unsafe.Slice((*byte)(args.Result.Data), size), unsafe.Slice((*byte)(args.X.Data), size))
		}
	case to == dtype.F32 && from.IsHalf():
		return func(f *kernel.Frame) {
			args := kernels.ConvertArgsOf(f.Args)
			halves.Widen(elementsOf[float32](args.Result), args.X.Data, from)
		}
	case to.IsHalf() && from == dtype.F32:
		return func(f *kernel.Frame) {
			args := kernels.ConvertArgsOf(f.Args)
			halves.Narrow(args.Result.Data, elementsOf[float32](args.X), to)
		}
	}
	return nil
}

// whereLoop is kernels.Where.
func whereLoop(set *simd.Set, element dtype.DType) func(*kernel.Frame) {
	switch element.Size() {
	case 1:
		return selectLoop(simd.SelectWords[uint8])
	case 2:
		return selectLoop(simd.SelectWords[uint16])
	case 4:
		return selectLoop(set.Select)
	}
	return selectLoop(simd.SelectWords[uint64])
}

func selectLoop[T any](choose func(out, a, b []T, condition []bool)) func(*kernel.Frame) {
	return func(f *kernel.Frame) {
		args := kernels.WhereArgsOf(f.Args)
		choose(elementsOf[T](args.Result), elementsOf[T](args.A), elementsOf[T](args.B), elementsOf[bool](args.Condition))
	}
}
