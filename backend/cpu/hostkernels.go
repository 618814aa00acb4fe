package cpu

import (
	"slices"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/jit"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/hostkernels"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// hostPath gives some calls of a built-in kernel to a form of it that suits a CPU.
type hostPath struct {
	family, form kernel.Family

	// groups returns the form's count for a call, or 0 for one that it does not take.
	groups func(*simd.Set, *exec.Call) int
}

// No two of these take the same call.
var hostPaths = []hostPath{
	{kernels.TopKKernel, hostkernels.TopKNarrowKernel, topKGroups},
	{kernels.TopKKernel, hostkernels.TopKWideKernel, topKGroups},
	{kernels.MatMulKernel, hostkernels.IntegerRowsKernel, integerRowGroups},
	{kernels.MatMulKernel, hostkernels.IntegerDotsKernel, integerDotGroups},
	{kernels.Conv2DKernel, hostkernels.DepthwiseKernel, depthwiseGroups},
	{kernels.Pool2DKernel, hostkernels.PoolTilesKernel, poolGroups},
	{kernels.RotaryKernel, hostkernels.RotaryRowsKernel, rotaryGroups},
}

func rotaryGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.RotaryArgsOf(c.Args, exec.Bits)
	return hostkernels.RotaryGroups(args.Positions.Len, args.X.Len/args.Depth/args.Positions.Len)
}

// withHostKernels returns a runner that leaves to rest the calls that no form of k takes.
func withHostKernels(set *simd.Set, k *kernel.Kernel, rest exec.Runner) exec.Runner {
	return withForms(set, k, rowPaths, jit.NewReassociating, withForms(set, k, hostPaths, jit.New, rest))
}

func withForms(set *simd.Set, k *kernel.Kernel, paths []hostPath, compile func(*kernel.Kernel, *simd.Set, exec.Runner) *jit.Kernel, rest exec.Runner) exec.Runner {
	for _, path := range paths {
		if !slices.Contains(path.family, k) {
			continue
		}
		if form := path.form.For(elementOf(path.family, k)); form != nil {
			compiled := compile(form, set, exec.Portable(form, form.Run).Runner)
			rest = orElse(&hostKernel{compiled, set, path.groups}, rest)
		}
	}
	return rest
}

// hostKernel runs one form.
type hostKernel struct {
	*jit.Kernel
	set    *simd.Set
	groups func(*simd.Set, *exec.Call) int
}

func (h *hostKernel) takes(c *exec.Call) bool { return h.groups(h.set, c) > 0 }

// Split makes the call's count that of the form.
func (h *hostKernel) Split(c *exec.Call, threads int) int {
	c.Count = h.groups(h.set, c)
	return h.Kernel.Split(c, threads)
}
