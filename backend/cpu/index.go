package cpu

import (
	"math/bits"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// mover fills a run of a contiguous result with elements that it only copies.
type mover func(c *exec.Call, begin, end int)

// bySize picks among the movers for elements of 1, 2, 4 and 8 bytes.
func bySize(k *kernel.Kernel, movers ...mover) mover {
	return movers[bits.TrailingZeros(uint(k.Params()[0].DType.Size()))]
}

func (mover) Split(c *exec.Call, _ int) int { return c.SplitEvenly(c.Count, 2*grain) }

func (m mover) Run(_ *workers.Worker, c *exec.Call, piece int) {
	begin, end := c.Piece(c.Count, piece)
	m(c, begin, end)
}

// selectRows is kernels.IndexSelect.
func selectRows[T dtype.Element](c *exec.Call, begin, end int) {
	out, index, x := exec.Slice[T](&c.Args[0])[begin:end], exec.Slice[int64](&c.Args[1]), exec.Slice[T](&c.Args[2])
	size, inner := c.Args[3].Int(), c.Args[4].Int()
	outer, pick, within := begin/inner/len(index), begin/inner%len(index), begin%inner
	for ; len(out) > 0; within = 0 {
		from := (outer*size + kernel.Bound(int(index[pick]), size)) * inner
		if inner == 1 {
			out[0], out = x[from], out[1:]
		} else {
			out = out[copy(out, x[from+within:from+inner]):]
		}
		if pick++; pick == len(index) {
			outer, pick = outer+1, 0
		}
	}
}

// padRows is kernels.Pad.
func padRows[T dtype.Element](c *exec.Call, begin, end int) {
	out, x, constant := exec.Slice[T](&c.Args[0])[begin:end], exec.Slice[T](&c.Args[1]), *(*T)(unsafe.Pointer(&c.Args[2].Bits))
	size, inner, before, padded, mode := c.Args[3].Int(), c.Args[4].Int(), c.Args[5].Int(), c.Args[6].Int(), c.Args[7].Int()
	outer, position, within := begin/inner/padded, begin/inner%padded-before, begin%inner
	for ; len(out) > 0; within = 0 {
		source, run := kernels.PadSource(position, size, mode), 1 // the run counts positions
		switch {
		case position >= 0 && position < size:
			run = size - position
		case source < 0:
			run = kernel.Select(position < 0, 0, padded-before) - position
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
		if out, position = out[len(part):], position+run; position == padded-before {
			outer, position = outer+1, -before
		}
	}
}

// whereLoop is kernels.Where.
func whereLoop(set *simd.Set, element dtype.DType) func(*kernel.Frame) {
	switch element.Size() {
	case 1:
		return selectWords[uint8]
	case 2:
		return selectWords[uint16]
	case 8:
		return selectWords[uint64]
	}
	return func(f *kernel.Frame) {
		set.Select(kernel.SliceAt[float32](f, 0), kernel.SliceAt[float32](f, 2), kernel.SliceAt[float32](f, 3), kernel.SliceAt[bool](f, 1))
	}
}

func selectWords[T uint8 | uint16 | uint64](f *kernel.Frame) {
	words := func(arg int) []T { return unsafe.Slice((*T)(f.Args[arg].Data), f.Args[arg].Len) }
	simd.SelectWords(words(0), words(2), words(3), kernel.SliceAt[bool](f, 1))
}

// scatterAdd is kernels.ScatterAdd. A unit of its work is some neighbouring lines, which it takes a pick at
// a time so as to read memory in order.
type scatterAdd struct {
	set   *simd.Set
	block func(r row, outer, begin, end int)
}

var scatterBlocks = map[dtype.DType]func(r row, outer, begin, end int){
	dtype.F32: scatterBlock[float32], dtype.F64: scatterBlock[float64],
	dtype.I64: scatterBlock[int64], dtype.I32: scatterBlock[int32], dtype.U8: scatterBlock[uint8],
}

// Split sets Step[1] to the lines in a unit.
func (*scatterAdd) Split(c *exec.Call, threads int) int {
	picks, inner := c.Args[4].Int(), c.Args[5].Int()
	outer := c.Args[1].Len / (picks * inner)
	lines := min((ceilDiv(inner, ceilDiv(threads, outer))+63)&^63, grain)
	c.Step[1] = lines
	return c.SplitEvenly(outer*ceilDiv(inner, lines), grain/(picks*min(lines, inner)))
}

func (s *scatterAdd) Run(w *workers.Worker, c *exec.Call, piece int) {
	picks, inner, lines := c.Args[4].Int(), c.Args[5].Int(), c.Step[1]
	across := ceilDiv(inner, lines)
	begin, end := c.Piece(c.Args[1].Len/(picks*inner)*across, piece)
	for unit := begin; unit < end; unit++ {
		s.block(row{Call: c, set: s.set, worker: w}, unit/across, unit%across*lines, min((unit%across+1)*lines, inner))
	}
}

func scatterBlock[T kernel.Number](r row, outer, begin, end int) {
	size, picks, inner, shared := r.Args[3].Int(), r.Args[4].Int(), r.Args[5].Int(), r.Args[6].Int() != 0
	out, src, index := exec.Slice[T](&r.Args[0]), exec.Slice[T](&r.Args[1]), exec.Slice[int64](&r.Args[2])
	vectorised := shared && r.Args[0].DType == dtype.F32 && end-begin >= 8
	for pick, sinceYield := 0, 0; pick < picks; pick++ {
		from, to := (outer*picks+pick)*inner+begin, outer*size*inner+begin
		switch terms := src[from:][:end-begin]; {
		case vectorised:
			sums := exec.Slice[float32](&r.Args[0])[to+kernel.Bound(int(index[pick]), size)*inner:][:len(terms)]
			r.set.Add(sums, sums, exec.Slice[float32](&r.Args[1])[from:])
		case shared:
			sums := out[to+kernel.Bound(int(index[pick]), size)*inner:][:len(terms)]
			for i, term := range terms {
				sums[i] += term
			}
		default:
			for i, place := range index[from:][:len(terms)] {
				out[to+kernel.Bound(int(place), size)*inner+i] += terms[i]
			}
		}
		if sinceYield += end - begin; sinceYield >= grain {
			r.worker.Yield()
			sinceYield = 0
		}
	}
}
