package cpu

import (
	"math/bits"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
)

// copier fills a run of a contiguous result with elements that it only copies.
type copier func(c *exec.Call, begin, end int)

// bySize picks among the copiers for elements of 1, 2, 4 and 8 bytes.
func bySize(element dtype.DType, copiers ...copier) copier {
	return copiers[bits.TrailingZeros(uint(element.Size()))]
}

func (copier) Split(c *exec.Call, _ int) int { return c.SplitEvenly(c.Count, 2*grain) }

func (f copier) Run(_ *workers.Worker, c *exec.Call, piece int) {
	begin, end := c.Piece(c.Count, piece)
	f(c, begin, end)
}

// newPad returns kernels.Pad.
func newPad(_ *simd.Set, element dtype.DType) exec.Runner {
	return bySize(element, padRows[uint8], padRows[dtype.Float16], padRows[int32], padRows[int64])
}

func padRows[T dtype.Element](c *exec.Call, begin, end int) {
	args := kernels.PadArgsOf(c.Args, exec.Bits)
	out, x, constant := exec.Slice[T](args.Result)[begin:end], exec.Slice[T](args.X), exec.Uniform[T](args.Constant)
	size, inner, last := args.Size, args.Inner, args.Padded-args.Before
	outer, position, within := begin/inner/args.Padded, begin/inner%args.Padded-args.Before, begin%inner
	for ; len(out) > 0; within = 0 {
		source, run := kernels.PadSource(position, size, args.Mode), 1 // the run counts positions
		switch {
		case position >= 0 && position < size:
			run = size - position
		case source < 0 && position < 0:
			run = -position
		case source < 0:
			run = last - position
		}
		part := out[:min(run*inner-within, len(out))]
		if source >= 0 {
			copy(part, x[(outer*size+source)*inner+within:])
		} else {
			part[0] = constant
			for filled := 1; filled < len(part); filled *= 2 {
				copy(part[filled:], part[:filled])
			}
		}
		out = out[len(part):]
		position += run
		if position == last {
			outer, position = outer+1, -args.Before
		}
	}
}
