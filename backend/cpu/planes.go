package cpu

import (
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/hostkernels"
	"github.com/accel/accel/internal/ops/kernels"
)

// These choose the calls that suit the host kernels which slide a window over each plane by itself.

func depthwiseGroups(_ *simd.Set, c *exec.Call) int {
	const mostOutputs = 4 // with more, a packed block is used often enough to pay
	v := imagesOf(c)
	if v.Inputs != 1 || v.Outputs > mostOutputs {
		return 0
	}
	return tileGroups(v.Out.Len, v.y, v.x)
}

func poolGroups(_ *simd.Set, c *exec.Call) int {
	a := kernels.Pool2DArgsOf(c.Args, exec.Bits)
	y := kernels.SlideOf(a.Height, a.StepsY, a.TapsY, a.StrideY, a.PaddingY, a.DilationY)
	x := kernels.SlideOf(a.Width, a.StepsX, a.TapsX, a.StrideX, a.PaddingX, a.DilationX)
	return tileGroups(a.Out.Len, y, x)
}

func tileGroups(results int, y, x kernels.Slide) int {
	if results == 0 || !hostkernels.CanTile(y, x) {
		return 0
	}
	return hostkernels.TilingOf(results, y, x).Groups()
}
