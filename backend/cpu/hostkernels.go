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
	{kernels.ReduceKernel, hostkernels.ReduceRowsKernel, rowGroups},
	{kernels.ReduceKernel, hostkernels.ReduceShortRowsKernel, shortRowGroups},
	{kernels.ReduceKernel, hostkernels.ReduceColumnsKernel, columnGroups},
	{kernels.MatMulKernel, hostkernels.IntegerRowsKernel, integerRowGroups},
	{kernels.MatMulKernel, hostkernels.IntegerDotsKernel, integerDotGroups},
	{kernels.ArgReduceKernel, hostkernels.ArgReduceRowsKernel, argRowGroups},
	{kernels.SoftmaxKernel, hostkernels.SoftmaxShortRowsKernel, softmaxGroups},
	{kernels.LayerNormKernel, hostkernels.LayerNormShortRowsKernel, layerNormGroups},
}

// withHostKernels returns a runner that leaves to rest the calls that no form of k takes.
func withHostKernels(set *simd.Set, k *kernel.Kernel, rest exec.Runner) exec.Runner {
	for _, path := range hostPaths {
		if !slices.Contains(path.family, k) {
			continue
		}
		if form := path.form.For(elementOf(path.family, k)); form != nil {
			compiled := jit.New(form, set, exec.Portable(form, form.Run).Runner)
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

func hasShortRows(args *kernels.ReduceArgs[*exec.Arg]) bool {
	return args.Inner == 1 && args.Size <= min(args.Length, hostkernels.RowLanes-1)
}

func rowGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	if args.Inner != 1 || hasShortRows(&args) || hasReducingLoop(&args) {
		return 0
	}
	return args.Out.Len
}

func shortRowGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	if !hasShortRows(&args) {
		return 0
	}
	return ceilDiv(args.Out.Len, hostkernels.Band)
}

func columnGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	if args.Inner == 1 || hasReducingLoop(&args) {
		return 0
	}
	return args.Out.Len / args.Inner * ceilDiv(args.Inner, hostkernels.Band)
}

func argRowGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ArgReduceArgsOf(c.Args, exec.Bits)
	if args.Inner != 1 {
		return 0
	}
	return args.Out.Len
}

func softmaxGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.SoftmaxArgsOf(c.Args, exec.Bits)
	return bandsOfShortRows(args.X, args.Width)
}

func layerNormGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.LayerNormArgsOf(c.Args, exec.Bits)
	return bandsOfShortRows(args.X, args.Width)
}

func bandsOfShortRows(x *exec.Arg, width int) int {
	if width == 0 || width > hostkernels.ShortRow {
		return 0
	}
	return ceilDiv(x.Len, hostkernels.ShortRows*width)
}
