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

// tuneElementwise gives e, which takes a kernel's loop over tiles, the set's loops. It returns the best runner for k:
// e, the one that is compiled, or each for some calls. It also returns e if callers may run that.
func tuneElementwise(set *simd.Set, k *kernel.Kernel, e *exec.Elementwise, compiled exec.Runner) (inline *exec.Elementwise, best exec.Runner) {
	e.Set = set
	if k == kernels.FlagOverflowKernel.For(dtype.F32) { // it has no output to stream
		e.Loop, e.Grain = flagOverflow, 4*grain
		return nil, e
	}
	loop := tunedLoop(set, &set.Writers, k)
	if loop == nil {
		return nil, compiled
	}
	e.Loop, e.Grain = loop, grain
	if set.Streaming != nil {
		e.Streaming = tunedLoop(set, set.Streaming, k)
	}
	if optimizerLoop(&set.Writers, k) != nil {
		e.Grain = grain / 4 // an update takes several times as long as a sum
	}
	best = e
	if !hasOwnMaths(set, k) {
		best = orElse(direct{e}, compiled)
	}
	if k == kernels.ConvertKernel.For(dtype.F32, dtype.F32) {
		best = orElse(&transposingCopy{&set.F32}, best)
	}
	return e, best
}

// direct is a tuned loop for the calls that need no tile. Compiled code is quicker for the others.
type direct struct{ *exec.Elementwise }

func (d direct) takes(c *exec.Call) bool { return d.IsDirect(c) }

// ownMaths are the kernels whose tuned loops round otherwise than package maths does. So that a result does not depend
// on the layout or on fusion, nothing else may run them where those loops are used.
var ownMaths = []kernel.Family{
	kernels.ExpKernel, kernels.LogKernel, kernels.SigmoidKernel, kernels.TanhKernel, kernels.SiLUKernel, kernels.SiLUBackwardKernel,
	kernels.GELUKernel, kernels.GELUBackwardKernel, kernels.GELUTanhKernel, kernels.GELUTanhBackwardKernel,
}

func hasOwnMaths(set *simd.Set, k *kernel.Kernel) bool {
	return set.Loops[k.Name()] != nil && slices.ContainsFunc(ownMaths, func(family kernel.Family) bool { return k == family.For(dtype.F32) })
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
