package cpu

import (
	"math/bits"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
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

// indexSelect is kernels.IndexSelect, for a contiguous result.
type indexSelect struct{ copier }

func newIndexSelect(_ *simd.Set, element dtype.DType) exec.Runner {
	return indexSelect{bySize(element, selectRows[uint8], selectRows[dtype.Float16], selectRows[int32], selectRows[int64])}
}

func (indexSelect) takes(c *exec.Call) bool {
	return kernels.IndexSelectArgsOf(c.Args, exec.Bits).Result.Strides == nil
}

func selectRows[T dtype.Element](c *exec.Call, begin, end int) {
	args := kernels.IndexSelectArgsOf(c.Args, exec.Bits)
	out, index, x := exec.Slice[T](args.Result)[begin:end], exec.Slice[int64](args.Index), exec.Slice[T](args.X)
	size, inner := args.Size, args.Inner
	outer, pick, within := begin/inner/len(index), begin/inner%len(index), begin%inner
	for ; len(out) > 0; within = 0 {
		from := (outer*size + kernel.Bound(int(index[pick]), size)) * inner
		if inner == 1 {
			out[0], out = x[from], out[1:]
		} else {
			out = out[copy(out, x[from+within:from+inner]):]
		}
		pick++
		if pick == len(index) {
			outer, pick = outer+1, 0
		}
	}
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
