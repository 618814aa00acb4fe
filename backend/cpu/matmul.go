package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// matMul is kernels.MatMul for floats, computed in T.
//
// A piece is a block of one matrix of the result, or some whole matrices. Pieces share nothing and none splits a sum,
// so the bits follow from the [plan] and not from the pieces.
type matMul[T kernel.Float] struct {
	multiplier[T]
	isMixed  bool           // it is kernels.MixedMatMul
	finish   finisher       // of each piece, while it is in the cache; or nil
	epilogue *fuse.Epilogue // finish in the form that a strip takes; or nil
}

// newMatMul returns nil for a product of integers.
func newMatMul(set *simd.Set, element dtype.DType, finish finisher, epilogue *fuse.Epilogue) exec.Runner {
	if element != dtype.F32 {
		epilogue = nil
	}
	switch element.Wide() {
	case dtype.F32:
		return &matMul[float32]{newMultiplier32(set, element), false, finish, epilogue}
	case dtype.F64:
		return &matMul[float64]{newMultiplier64(set), false, finish, epilogue}
	}
	return nil
}

// mixedMatMul is kernels.MixedMatMul. Only two narrow operands can be taken in pairs.
type mixedMatMul struct{ bothNarrow, oneNarrow matMul[float32] }

func newMixedMatMul(set *simd.Set, narrow dtype.DType) exec.Runner {
	m := &mixedMatMul{bothNarrow: matMul[float32]{multiplier: newMultiplier32(set, narrow), isMixed: true}}
	m.oneNarrow = m.bothNarrow
	m.oneNarrow.blocks, m.oneNarrow.pairs = m.oneNarrow.loops, nil
	return m
}

func (m *mixedMatMul) runnerFor(call *exec.Call) *matMul[float32] {
	if p := mixedProductOf(call); p.a.DType == p.b.DType {
		return &m.bothNarrow
	}
	return &m.oneNarrow
}

func (m *mixedMatMul) Split(c *exec.Call, threads int) int { return m.runnerFor(c).Split(c, threads) }

func (m *mixedMatMul) Run(w *workers.Worker, c *exec.Call, piece int) {
	m.runnerFor(c).Run(w, c, piece)
}

// multiplier is the loops for matrices that are computed in T, and stored as that or as one narrower type.
type multiplier[T kernel.Float] struct {
	loops   *simd.Matrix[T]
	streams *simd.Streams[T] // or nil
	wide    *simd.Streams[T] // likewise, for what is stored as T
	halves  *simd.Halves

	blocks *simd.Matrix[T] // the loops, or those of the pairs
	pairs  *simd.Pairs     // or nil. With them, a term of a block is a pair.
}

func newMultiplier32(set *simd.Set, element dtype.DType) multiplier[float32] {
	m := multiplier[float32]{&set.F32, set.F32.Streams[element], set.F32.Streams[dtype.F32], &set.Halves, &set.F32, nil}
	if element == dtype.BF16 && set.Pairs != nil {
		m.blocks, m.pairs, m.halves = &set.Pairs.Matrix, set.Pairs, &set.Pairs.Halves
	}
	return m
}

func newMultiplier64(set *simd.Set) multiplier[float64] {
	streams := set.F64.Streams[dtype.F64]
	return multiplier[float64]{&set.F64, streams, streams, nil, &set.F64, nil}
}

// streamsFor returns those that read an operand, or nil.
func (mm *multiplier[T]) streamsFor(o operand) *simd.Streams[T] {
	if o.DType.IsHalf() {
		return mm.streams
	}
	return mm.wide
}

func (*multiplier[T]) size() int        { return sizeOf[T]() }
func (mm *multiplier[T]) tileCols() int { return mm.blocks.Lanes * len(mm.blocks.Tiles[0]) }

// packing returns how many of the product's terms a block takes as one.
func (mm *multiplier[T]) packing() int {
	if mm.pairs != nil {
		return 2
	}
	return 1
}

// pieceCycles is the least work that is worth a piece of its own.
const pieceCycles = 4 << 10

// longestPiece is the most cycles in a piece of many small parts, which does not yield between them.
const longestPiece = 256 << 10

// piecesFor returns how many pieces to cut work into. There are more than threads, to even out one that falls behind.
func piecesFor(cycles, threads int) int {
	worth := cycles / pieceCycles
	if threads == 1 || worth < 2 {
		return 1
	}
	return min(worth, threads*min(max(worth/(16*threads), 1), 4))
}

// Split sets Step to the rows and columns in a piece of the plan's product. Rows are counted on through the batches.
func (mm *matMul[T]) Split(call *exec.Call, threads int) int {
	p := mm.plan(call)
	batches, cycles := p.batches(), mm.cycles(&p.product)
	pieces := piecesFor(batches*cycles, threads)
	rows, cols := p.m, p.n
	wanted := ceilDiv(pieces, batches)
	needed := min(wanted, ceilDiv(threads, batches)) // to give each thread one
	switch p.method {
	case byBlocks:
		rows, cols = mm.cutBlocks(&p.product, wanted, needed)
	case byRows, byColumns:
		cols = roundUp(ceilDiv(p.n, max(wanted, roundUp(ceilDiv(p.n, streamWidth), needed))), streamBand)
	case bySlices:
		rows = roundUp(ceilDiv(p.m, max(wanted, ceilDiv(cycles, longestPiece))), simd.TileRows)
	case byStacks:
	}
	if rows >= p.m && cols >= p.n {
		together := max(min(ceilDiv(batches, pieces), longestPiece/cycles), 1)
		call.Step = [2]int{together * p.m, p.n}
		return ceilDiv(batches, together)
	}
	call.Step = [2]int{min(rows, p.m), cols}
	return batches * ceilDiv(p.m, rows) * ceilDiv(p.n, cols)
}

func (mm *matMul[T]) Run(w *workers.Worker, call *exec.Call, piece int) {
	p := mm.plan(call)
	together, rows, cols := ceilDiv(call.Step[0], p.m), min(call.Step[0], p.m), call.Step[1]
	down, across := ceilDiv(p.m, rows), ceilDiv(p.n, cols)
	first, top, left := piece/(down*across)*together, piece/across%down*rows, piece%across*cols
	count := min(together, p.batches()-first)
	rows, cols = min(rows, p.m-top), min(cols, p.n-left)

	finished := 0 // columns that have had the epilogue
	if p.method == byStacks {
		mm.multiplyStacks(w, &p.product, first, count)
	}
	for batch := first; batch < first+count && p.method != byStacks; batch++ {
		part := p.part(batch, top, left, rows, cols)
		switch {
		case p.method == bySlices:
			mm.multiplyThin(w, &part)
		case p.method != byBlocks:
			mm.stream(w, &part, p.method)
		case mm.epilogue == nil || p.transposed:
			mm.multiplyBlocks(w, &part, nil)
		default:
			e := epilogueOf[T](mm.epilogue, call.Args, left, part.c.offset)
			finished = mm.multiplyBlocks(w, &part, &e)
		}
	}

	if p.transposed {
		p.transpose()
		top, left, rows, cols = left, top, cols, rows
	}
	if mm.finish != nil && finished < cols {
		mm.finish(w, call, first*p.m+top, left+finished, count*rows, cols-finished)
	}
}

func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }
