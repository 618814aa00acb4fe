package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// scatterAdd is kernels.ScatterAdd. A unit of its work is some neighbouring lines, which it takes a pick at
// a time so as to read memory in order.
type scatterAdd[T kernel.Number] struct{ set *simd.Set }

func newScatterAdd(set *simd.Set, element dtype.DType) exec.Runner {
	return map[dtype.DType]exec.Runner{
		dtype.F32: scatterAdd[float32]{set}, dtype.F64: scatterAdd[float64]{set},
		dtype.I64: scatterAdd[int64]{set}, dtype.I32: scatterAdd[int32]{set}, dtype.U8: scatterAdd[uint8]{set},
	}[element]
}

// Split sets Step[1] to the lines in a unit.
func (scatterAdd[T]) Split(c *exec.Call, threads int) int {
	args := kernels.ScatterAddArgsOf(c.Args, exec.Bits)
	outer := args.Src.Len / (args.Picks * args.Inner)
	lines := min((ceilDiv(args.Inner, ceilDiv(threads, outer))+63)&^63, grain)
	c.Step[1] = lines
	return c.SplitEvenly(outer*ceilDiv(args.Inner, lines), grain/(args.Picks*min(lines, args.Inner)))
}

func (s scatterAdd[T]) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := kernels.ScatterAddArgsOf(c.Args, exec.Bits)
	lines := c.Step[1]
	across := ceilDiv(args.Inner, lines)
	begin, end := c.Piece(args.Src.Len/(args.Picks*args.Inner)*across, piece)
	for unit := begin; unit < end; unit++ {
		first := unit % across * lines
		s.addLines(w, &args, unit/across, first, min(first+lines, args.Inner))
	}
}

func (s scatterAdd[T]) addLines(w *workers.Worker, args *kernels.ScatterAddArgs[*exec.Arg], outer, begin, end int) {
	size, picks, inner := args.Size, args.Picks, args.Inner
	out, src, index := exec.Slice[T](args.Out), exec.Slice[T](args.Src), exec.Slice[int64](args.Index)
	vectorised := args.Shared && args.Out.DType == dtype.F32 && end-begin >= 8
	for pick, sinceYield := 0, 0; pick < picks; pick++ {
		from, to := (outer*picks+pick)*inner+begin, outer*size*inner+begin
		terms := src[from:][:end-begin]
		switch {
		case vectorised:
			sums := exec.Slice[float32](args.Out)[to+kernel.Bound(int(index[pick]), size)*inner:][:len(terms)]
			s.set.Add(sums, sums, exec.Slice[float32](args.Src)[from:])
		case args.Shared:
			sums := out[to+kernel.Bound(int(index[pick]), size)*inner:][:len(terms)]
			for i, term := range terms {
				sums[i] += term
			}
		default:
			for i, place := range index[from:][:len(terms)] {
				out[to+kernel.Bound(int(place), size)*inner+i] += terms[i]
			}
		}
		sinceYield += end - begin
		if sinceYield >= grain {
			w.Yield()
			sinceYield = 0
		}
	}
}
