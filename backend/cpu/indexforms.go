package cpu

import (
	"math"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/hostkernels"
	"github.com/accel/accel/internal/ops/kernels"
)

func topKGroups(_ *simd.Set, c *exec.Call) int {
	args := kernels.TopKArgsOf(c.Args, exec.Bits)
	if args.K > hostkernels.LargestK || args.Width > math.MaxInt32 {
		return 0
	}
	return ceilDiv(args.X.Len/args.Width, ceilDiv(grain/2, args.Width))
}
