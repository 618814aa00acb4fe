package cpu

import (
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// grain is the elements in a piece of vectorised work: some microseconds' worth.
const grain = 16 << 10

// tunedPath runs some instances of a built-in kernel faster than its portable loop does.
type tunedPath struct {
	family kernel.Family

	// runner takes the instance's type argument, and returns nil if it has no path for that.
	runner func(*simd.Set, dtype.DType) exec.Runner
}

var tunedPaths = []tunedPath{
	{kernels.MatMulKernel, func(set *simd.Set, element dtype.DType) exec.Runner { return newMatMul(set, element, nil, nil) }},
	{kernels.MixedMatMulKernel, newMixedMatMul},
	{kernels.AttentionKernel, newAttention},
	{kernels.CachedAttentionKernel, newCachedAttention},
	{kernels.Conv1DKernel, newConv1D},
	{kernels.Conv2DKernel, newConv2D},
	{kernels.TopKKernel, newTopK},
	{kernels.SortRunsKernel, newSort},
	{kernels.ScanRunsKernel, newScan},
	{kernels.IndexCopyKernel, newIndexCopy},
	{kernels.ScatterAddKernel, newScatterAdd},
	{kernels.GatherKernel, newGather},
	{kernels.IndexSelectKernel, newIndexSelect},
	{kernels.PadKernel, newPad},
	{kernels.UniformKernel, newUniform},
	{kernels.NormalKernel, newNormal},
	{kernels.ReduceKernel, newReduce},
	{kernels.ArgReduceKernel, newArgReduce},
	{kernels.SoftmaxKernel, widenedRows(softmaxRows, softmaxShortRows)},
	{kernels.SoftmaxBackwardKernel, float32Rows(softmaxBackwardRows, nil)},
	{kernels.CrossEntropyKernel, widenedRows(crossEntropyRows, crossEntropyShortRows)},
	{kernels.CrossEntropyBackwardKernel, widenedRows(crossEntropyBackwardRows, crossEntropyBackwardShortRows)},
	{kernels.LayerNormKernel, widenedRows(layerNormRows, nil)},
	{kernels.LayerNormBackwardKernel, float32Rows(layerNormBackwardRows, nil)},
	{kernels.RMSNormKernel, widenedRows(rmsNormRows, nil)},
	{kernels.MaskedSoftmaxKernel, widenedRows(maskedSoftmaxRows, nil)},
}

// isTuned reports whether k has a runner or a loop of its own.
func isTuned(set *simd.Set, k *kernel.Kernel) bool {
	return tunedRunner(set, k) != nil || tunedLoop(set, k) != nil
}

// orElse returns a runner that uses the tuned one, which may be nil, for the calls that it takes.
func orElse(tuned, portable exec.Runner) exec.Runner {
	switch tuned := tuned.(type) {
	case nil:
		return portable
	case partialRunner:
		return &fallback{tuned, portable}
	}
	return tuned
}

// tunedRunner returns nil for a kernel that has no runner of its own.
func tunedRunner(set *simd.Set, k *kernel.Kernel) exec.Runner {
	if k == kernels.QuantizedProductKernel {
		return newQuantizedProduct(set)
	}
	for _, path := range tunedPaths {
		if slices.Contains(path.family, k) {
			return path.runner(set, elementOf(path.family, k))
		}
	}
	return nil
}

// elementOf returns the type argument of an instance.
func elementOf(family kernel.Family, k *kernel.Kernel) dtype.DType {
	all := dtype.All()
	return all[slices.IndexFunc(all, func(element dtype.DType) bool { return family.For(element) == k })]
}

// partialRunner is a tuned path that takes only some calls.
type partialRunner interface {
	exec.Runner
	takes(*exec.Call) bool
}

// fallback gives the portable runner the calls that a tuned one does not take.
type fallback struct {
	tuned    partialRunner
	portable exec.Runner
}

func (f *fallback) runnerFor(c *exec.Call) exec.Runner {
	if f.tuned.takes(c) {
		return f.tuned
	}
	return f.portable
}

func (f *fallback) Split(c *exec.Call, threads int) int { return f.runnerFor(c).Split(c, threads) }

func (f *fallback) Run(w *workers.Worker, c *exec.Call, piece int) { f.runnerFor(c).Run(w, c, piece) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
