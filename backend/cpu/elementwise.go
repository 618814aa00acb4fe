package cpu

import (
	"slices"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// vectorise gives the portable runner of an elementwise kernel the set's loops, and reports whether it has one for k.
func vectorise(e *exec.Elementwise, set *simd.Set, k *kernel.Kernel) bool {
	e.Set = set
	if k == kernels.FlagOverflowKernel.For(dtype.F32) { // it has no output to stream
		e.Loop, e.Grain = flagOverflow, 4*grain
		return true
	}
	loop := tunedLoop(set, &set.Writers, k)
	if loop == nil {
		return false
	}
	e.Loop, e.Grain = loop, grain
	if set.Streaming != nil {
		e.Streaming = tunedLoop(set, set.Streaming, k)
	}
	if optimizerLoop(&set.Writers, k) != nil {
		e.Grain = grain / 4 // an update takes several times as long as a sum
	}
	return true
}

// tunedLoop returns nil for an elementwise kernel that has none.
func tunedLoop(set *simd.Set, writers *simd.Writers, k *kernel.Kernel) func(*kernel.Frame) {
	if !kernels.IsBuiltIn(k) {
		return nil
	}
	params := k.Params()
	switch loop := writers.Loops[k.Name()]; {
	case loop != nil && params[0].DType == dtype.F32:
		return loop
	case slices.Contains(kernels.WhereKernel, k):
		return whereLoop(set, kernels.WhereArgsOf(params).Result.DType)
	case slices.Contains(kernels.ConvertKernel, k):
		types := kernels.ConvertArgsOf(params)
		return convertLoop(&writers.Halves, types.Result.DType, types.X.DType)
	}
	return optimizerLoop(writers, k)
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
