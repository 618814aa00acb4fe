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

// grain is the elements in a piece of vectorised work: some microseconds' worth.
const grain = 16 << 10

// vectorised are the families whose float32 instance a simd.Set may have a loop
// for. A user's kernel that shares a name with one is not among them.
var vectorised = []kernel.Family{
	kernels.AddKernel, kernels.SubKernel, kernels.MulKernel, kernels.DivKernel,
	kernels.MaximumKernel, kernels.MinimumKernel, kernels.NegKernel, kernels.AbsKernel,
	kernels.SqrtKernel, kernels.RsqrtKernel, kernels.ExpKernel, kernels.LogKernel,
	kernels.ReLUKernel, kernels.ReLUBackwardKernel, kernels.SigmoidKernel, kernels.SigmoidBackwardKernel,
	kernels.TanhKernel, kernels.TanhBackwardKernel, kernels.SiLUKernel, kernels.SiLUBackwardKernel,
	kernels.GELUKernel, kernels.GELUBackwardKernel, kernels.GELUTanhKernel, kernels.GELUTanhBackwardKernel,
	kernels.AdamKernel, kernels.AdagradKernel, kernels.SGDKernel, kernels.MomentumKernel,
}

// tune returns the fastest runner for k, and whether that is more than the portable one.
func tune(set *simd.Set, k *kernel.Kernel, portable exec.Runner) (_ exec.Runner, tuned bool) {
	if runner := tunedRunner(set, k, portable); runner != nil {
		return runner, true
	}
	elementwise, ok := portable.(*exec.Elementwise)
	if !ok {
		return portable, false
	}
	elementwise.Set = set
	if k == kernels.FlagOverflowKernel.For(dtype.F32) { // it has no output to stream
		elementwise.Loop, elementwise.Grain = flagOverflow, 4*grain
		return elementwise, true
	}
	loop := tunedLoop(set, &set.Writers, k)
	if loop == nil {
		return elementwise, false
	}
	if elementwise.Loop, elementwise.Grain = loop, grain; set.Streaming != nil {
		elementwise.Streaming = tunedLoop(set, set.Streaming, k)
	}
	if optimizerLoop(&set.Writers, k) != nil {
		elementwise.Grain = grain / 4 // an update takes several times as long as a sum
	}
	if k == kernels.ConvertKernel.For(dtype.F32, dtype.F32) {
		return &transposingCopy{elementwise, &set.F32}, true
	}
	return elementwise, true
}

// tunedRunner returns nil for a kernel that has no runner of its own.
func tunedRunner(set *simd.Set, k *kernel.Kernel, portable exec.Runner) exec.Runner {
	is := func(family kernel.Family) bool { return k == family.For(dtype.F32) }
	switch {
	case slices.Contains(kernels.MatMulKernel, k):
		return tunedMatMul(set, k, nil, nil)
	case is(kernels.ReduceKernel):
		return &reduce{set, portable}
	case is(kernels.ArgReduceKernel):
		return &argRows{rows{set, argExtremeRow}, portable}
	case is(kernels.SoftmaxKernel):
		return &bands{rows{set, softmaxRow}, softmaxBand}
	case is(kernels.SoftmaxBackwardKernel):
		return &rows{set, softmaxBackwardRow}
	case is(kernels.CrossEntropyKernel):
		return &bands{rows{set, crossEntropyRow}, crossEntropyBand}
	case is(kernels.CrossEntropyBackwardKernel):
		return &bands{rows{set, crossEntropyBackwardRow}, crossEntropyBackwardBand}
	case is(kernels.LayerNormKernel):
		return &rows{set, layerNormRow}
	case is(kernels.LayerNormBackwardKernel):
		return &rows{set, layerNormBackwardRow}
	case is(kernels.UniformKernel) && set.Philox != nil:
		return &draw{set, set.Uniform, set.Streaming.Uniform}
	case is(kernels.NormalKernel) && set.Philox != nil:
		return &draw{set, set.Normal, set.Streaming.Normal}
	}
	return inferenceRunner(set, k, portable)
}

// tunedLoop returns nil for an elementwise kernel that has none.
func tunedLoop(set *simd.Set, writers *simd.Writers, k *kernel.Kernel) func(*kernel.Frame) {
	if slices.ContainsFunc(vectorised, func(family kernel.Family) bool { return k == family.For(dtype.F32) }) {
		return writers.Loops[k.Name()]
	}
	if slices.Contains(kernels.WhereKernel, k) {
		return whereLoop(set, k.Params()[0].DType)
	}
	if !slices.Contains(kernels.ConvertKernel, k) {
		return optimizerLoop(writers, k)
	}
	switch halves, to, from := &writers.Halves, k.Params()[0].DType, k.Params()[1].DType; {
	case to == from:
		return func(f *kernel.Frame) {
			size := (f.End - f.Begin) * to.Size()
			copy(unsafe.Slice((*byte)(f.Args[0].Data), size), unsafe.Slice((*byte)(f.Args[1].Data), size))
		}
	case to == dtype.F32 && from.IsHalf():
		return func(f *kernel.Frame) { halves.Widen(kernel.SliceAt[float32](f, 0), f.Args[1].Data, from) }
	case to.IsHalf() && from == dtype.F32:
		return func(f *kernel.Frame) { halves.Narrow(f.Args[0].Data, kernel.SliceAt[float32](f, 1), to) }
	}
	return nil
}
