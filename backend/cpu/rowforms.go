package cpu

import (
	"math"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/hostkernels"
	"github.com/accel/accel/internal/ops/kernels"
)

// rowPaths are the forms of reductions, softmax and norms. They are compiled to take their sums in any order. Of two
// that take a call, the later does.
var rowPaths = []hostPath{
	{kernels.ReduceKernel, hostkernels.ReduceRunsKernel, runGroups},
	{kernels.ReduceKernel, hostkernels.ReduceRowsKernel, rowGroups},
	{kernels.ReduceKernel, hostkernels.ReduceColumnsKernel, columnGroups},
	{kernels.ArgReduceKernel, hostkernels.ArgReduceRowsKernel, argRowGroups},
	{kernels.ArgReduceKernel, hostkernels.ArgReduceColumnsKernel, argColumnGroups},
	{kernels.SoftmaxKernel, hostkernels.SoftmaxKernel, bandsOfRows},
	{kernels.SoftmaxKernel, hostkernels.SoftmaxLongRowsKernel, longRowGroups},
	{kernels.SoftmaxBackwardKernel, hostkernels.SoftmaxBackwardKernel, bandsOfRows},
	{kernels.CrossEntropyKernel, hostkernels.CrossEntropyKernel, bandsOfRows},
	{kernels.CrossEntropyBackwardKernel, hostkernels.CrossEntropyBackwardKernel, bandsOfRows},
	{kernels.LayerNormKernel, hostkernels.LayerNormKernel, bandsOfRows},
	{kernels.LayerNormBackwardKernel, hostkernels.LayerNormBackwardKernel, bandsOfRows},
	{kernels.RMSNormKernel, hostkernels.RMSNormKernel, bandsOfRows},
}

func runGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	if args.Inner != 1 || args.Size <= args.Length {
		return 0
	}
	return args.Out.Len
}

func rowGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	if args.Inner != 1 || args.Size > args.Length {
		return 0
	}
	return args.Out.Len
}

func columnGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	if args.Inner == 1 {
		return 0
	}
	return args.Out.Len / args.Inner * ceilDiv(args.Inner, hostkernels.BandWidth(args.Inner))
}

func argRowGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ArgReduceArgsOf(c.Args, exec.Bits)
	if args.Inner != 1 {
		return 0
	}
	return args.Out.Len
}

func argColumnGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.ArgReduceArgsOf(c.Args, exec.Bits)
	if args.Inner == 1 || args.Size > math.MaxInt32 {
		return 0
	}
	return args.Out.Len / args.Inner * ceilDiv(args.Inner, hostkernels.BandWidth(args.Inner))
}

// bandsOfRows takes a kernel that gives a group to each row.
func bandsOfRows(_ *simd.Set, c *exec.Call) int {
	return ceilDiv(c.Shape[0], hostkernels.BandRows(max(widthOf(c), 1)))
}

func longRowGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.SoftmaxArgsOf(c.Args, exec.Bits)
	if args.Width <= hostkernels.LongRow || args.Logarithm {
		return 0
	}
	return c.Shape[0]
}
