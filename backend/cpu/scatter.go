package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// scatterAdd is kernels.ScatterAdd. A unit of its work is a strip of neighbouring lines, which it takes a pick at a time
// so as to read memory in order.
type scatterAdd[T kernel.Number] struct {
	addRow    func(sums, terms []T)
	alongRows simd.AlongRows // or nil
}

func newScatterAdd(set *simd.Set, element dtype.DType) exec.Runner {
	loop := set.ScatterAdds[element]
	return map[dtype.DType]exec.Runner{
		dtype.F32: scatterAdd[float32]{set.AttentionF32.Add, loop},
		dtype.F64: scatterAdd[float64]{set.AttentionF64.Add, loop},
		dtype.I64: scatterAdd[int64]{addRow[int64], loop},
		dtype.I32: scatterAdd[int32]{addRow[int32], loop},
		dtype.U8:  scatterAdd[uint8]{addRow[uint8], loop},
	}[element]
}

// Split sets Step[1] to the lines in a strip.
func (scatterAdd[T]) Split(c *exec.Call, threads int) int {
	args := kernels.ScatterAddArgsOf(c.Args, exec.Bits)
	outer := args.Src.Len / (args.Picks * args.Inner)
	step := 128 / args.Out.DType.Size() // strips that shared more of their cache lines would slow each other
	strips := max(min(ceilDiv(threads, outer), args.Inner/step), 1)
	lines := min(step*ceilDiv(args.Inner, strips*step), args.Inner, grain)
	c.Step[1] = lines
	return c.SplitEvenly(outer*ceilDiv(args.Inner, lines), grain/(args.Picks*lines))
}

func (s scatterAdd[T]) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := kernels.ScatterAddArgsOf(c.Args, exec.Bits)
	out, src, index := exec.Slice[T](args.Out), exec.Slice[T](args.Src), exec.Slice[int64](args.Index)
	size, picks, inner, lines := args.Size, args.Picks, args.Inner, c.Step[1]
	across := ceilDiv(inner, lines)
	begin, end := c.Piece(len(src)/(picks*inner)*across, piece)
	if inner == 1 && picks <= grain && !args.Shared {
		s.addAlongRows(out[begin*size:], src[begin*picks:end*picks], index[begin*picks:], size, picks)
		return
	}
	for unit := begin; unit < end; unit++ {
		outer, first := unit/across, unit%across*lines
		sums, width := out[outer*size*inner+first:], min(lines, inner-first)
		for pick, run := 0, grain/lines; pick < picks; pick += run {
			if pick > 0 {
				w.Yield()
			}
			from := (outer*picks+pick)*inner + first
			terms := src[from:][:(min(run, picks-pick)-1)*inner+width]
			switch {
			case args.Shared && inner > 1:
				s.addSlices(sums, terms, index[pick:], size, inner, width)
			case args.Shared:
				s.addAlongRows(sums, terms, index[pick:], size, len(terms))
			case inner == 1:
				s.addAlongRows(sums, terms, index[from:], size, len(terms))
			default:
				addAcrossLines(sums, terms, index[from:], size, inner, width)
			}
		}
	}
}

// addAlongRows is for the last axis, where a line is a row.
func (s scatterAdd[T]) addAlongRows(out, terms []T, index []int64, size, picks int) {
	index = index[:len(terms)]
	if s.alongRows != nil {
		runAlongRows(s.alongRows, terms, out, index, size, picks, picks)
		return
	}
	for first := 0; first < len(terms); first, out = first+picks, out[size:] {
		for i, term := range terms[first:][:picks] {
			out[kernel.Bound(int(index[first+i]), size)] += term
		}
	}
}

// addAcrossLines takes a strip of some width, whose every term has an index. Inlined, it would run out of registers.
//
//go:noinline
func addAcrossLines[T kernel.Number](sums, terms []T, index []int64, size, inner, width int) {
	index = index[:len(terms)]
	for first := 0; first < len(terms); first += inner {
		for i, end := first, min(first+width, len(terms)); i < end; i++ {
			sums[kernel.Bound(int(index[i]), size)*inner+i-first] += terms[i]
		}
	}
}

// addSlices takes a strip whose lines share an index.
func (s scatterAdd[T]) addSlices(sums, terms []T, index []int64, size, inner, width int) {
	for pick := 0; pick*inner < len(terms); pick++ {
		to, from := sums[kernel.Bound(int(index[pick]), size)*inner:][:width], terms[pick*inner:][:width]
		if width < 8 {
			addRow(to, from)
		} else {
			s.addRow(to, from)
		}
	}
}

func addRow[T kernel.Number](sums, terms []T) {
	for i, term := range terms[:len(sums)] {
		sums[i] += term
	}
}
