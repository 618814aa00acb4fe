package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// matMul is kernels.MatMul for floats, computed in T.
//
// A piece is a block of the result. It keeps a block of b in the second-level
// cache, packed into panels as wide as a tile, and passes a over it a few rows at
// a time. Pieces share nothing. Each result adds its terms in order, blockDepth
// at a time, so its bits depend neither on the split nor on the other rows.
type matMul[T kernel.Float] struct {
	loops  *simd.Matrix[T]
	halves *simd.Halves
	pairs  *simd.Pairs // if the loops are those; a term is then a pair
	finish finisher    // of each piece, while it is in the cache; or nil

	epilogue *fuse.Epilogue // finish in the form that a strip takes; or nil
}

// newMatMul returns nil for a product of integers.
func newMatMul(set *simd.Set, element dtype.DType, finish finisher, epilogue *fuse.Epilogue) exec.Runner {
	switch {
	case element == dtype.BF16 && set.Pairs != nil:
		return &matMul[float32]{&set.Pairs.Matrix, &set.Halves, set.Pairs, finish, nil}
	case element.Wide() == dtype.F32:
		return &matMul[float32]{&set.F32, &set.Halves, nil, finish, epilogue}
	case element == dtype.F64:
		return &matMul[float64]{&set.F64, &set.Halves, nil, finish, nil}
	}
	return nil
}

const (
	blockDepth = 512  // terms in a block of b
	blockWidth = 1024 // bytes in a row of one

	stagedRows = 8 * simd.TileRows  // of a, when it cannot be used where it lies
	narrowRows = 80 * simd.TileRows // of a result that is summed wide and stored narrow

	// An operand is used where it lies if a block of it spans no more than this.
	directSpan = 256 << 10

	pieceTerms = 1 << 16 // the least work that is worth a piece of its own
)

type product struct {
	a, b, c        operand
	m, n, k        int
	aBatch, bBatch int
}

func productOf(call *exec.Call) product {
	args := kernels.MatMulArgsOf(call.Args, exec.Bits)
	return product{
		m: args.M, n: args.N, k: args.K, aBatch: args.ABatch, bBatch: args.BBatch,
		c: operand{Arg: args.C, row: args.N, col: 1},
		a: operand{Arg: args.A, row: args.ARow, col: args.ACol},
		b: operand{Arg: args.B, row: args.BRow, col: args.BCol},
	}
}

func (*matMul[T]) size() int        { return sizeOf[T]() }
func (mm *matMul[T]) tileCols() int { return mm.loops.Lanes * len(mm.loops.Tiles[0]) }

// packing returns how many of the product's terms the loops take as one.
func (mm *matMul[T]) packing() int {
	if mm.pairs != nil {
		return 2
	}
	return 1
}

// Split cuts columns, since blocks above one another pack the same b, unless b is the smaller operand and costs no
// more to prepare than a does. There are more pieces than threads, to even out a thread that falls behind.
func (mm *matMul[T]) Split(call *exec.Call, threads int) int {
	p := productOf(call)
	batches := p.c.Len / (p.m * p.n)
	wanted := 1
	if threads > 1 {
		worth := max(p.c.Len/64*p.k/(pieceTerms/64), 1)
		wanted = ceilDiv(min(worth, threads*min(max(ceilDiv(worth, 64*threads), 2), 4)), batches)
	}
	panels := ceilDiv(p.n, mm.tileCols())
	across := ceilDiv(p.n*mm.size(), blockWidth)
	if mm.streamsB(&p) {
		// Nothing is packed, so a piece may be wide, which keeps to the order of memory.
		across = min(panels, max(wanted, ceilDiv(p.n, streamWidth)))
	} else if p.m < p.n || mm.loops.Strips != nil && p.a.row != 1 || !mm.isDirect(p.b, min(p.k, blockDepth)) {
		across = min(panels, max(wanted, across))
	}
	cols := ceilDiv(panels, across) * mm.tileCols()
	across = ceilDiv(p.n, cols)
	rows := ceilDiv(ceilDiv(p.m, simd.TileRows), max(wanted/across, 1)) * simd.TileRows
	if p.c.DType.IsHalf() {
		rows = min(rows, narrowRows)
	}
	if mm.streamsA(&p) {
		rows = min(ceilDiv(ceilDiv(p.m, wanted), streamBand)*streamBand, streamWidth)
	}
	call.Step = [2]int{rows, cols}
	return batches * ceilDiv(p.m, rows) * across
}

// isDirect reports whether so many terms of b are best used where they lie.
func (mm *matMul[T]) isDirect(b operand, depth int) bool {
	return !b.DType.IsHalf() && b.col == 1 && depth*b.row*mm.size() <= directSpan
}

func (mm *matMul[T]) Run(w *workers.Worker, call *exec.Call, piece int) {
	p := productOf(call)
	rows, cols := call.Step[0], call.Step[1]
	down, across := ceilDiv(p.m, rows), ceilDiv(p.n, cols)
	batch, top, left := piece/(down*across), piece/across%down*rows, piece%across*cols
	rows, cols = min(rows, p.m-top), min(cols, p.n-left)
	p.a.offset, p.b.offset, p.c.offset = batch*p.aBatch, batch*p.bBatch, batch*p.m*p.n

	a, b, c := p.a.from(top, 0), p.b.from(0, left), p.c.from(top, left)
	var streamedRows, streamedCols, finished int
	switch {
	case mm.streamsA(&p):
		streamedRows = rows - rows%simd.StreamColumns
		mm.stream(w, c.transposed(), b.transposed(), a.transposed(), cols, streamedRows, p.k)
	case mm.streamsB(&p):
		streamedCols = cols - cols%simd.StreamColumns
		mm.stream(w, c, a, b, rows, streamedCols, p.k)
	}
	if streamedRows < rows && streamedCols < cols {
		finished = mm.byBlocks(w, call, &p, top+streamedRows, left+streamedCols, rows-streamedRows, cols-streamedCols)
	}
	if mm.finish != nil && finished < cols {
		mm.finish(w, call, batch*p.m+top, left+finished, rows, cols-finished)
	}
}

// byBlocks computes part of the result from packed blocks of b. It returns how many of its columns have had the
// epilogue, which is none unless there are more rows and columns than a stream takes.
func (mm *matMul[T]) byBlocks(w *workers.Worker, call *exec.Call, p *product, top, left, rows, cols int) (finished int) {
	work := blockWork[T]{matMul: mm, worker: w, cols: cols}
	work.carve(scratchOf[T](w.Scratch()))
	if mm.loops.Strips != nil && rows > simd.TileRows {
		work.stripCols = cols - cols%mm.tileCols()
	}
	result := p.c.from(top, left)
	sums := block[T]{work.wide, cols, 1}
	if !result.DType.IsHalf() {
		sums = inPlace[T](result)
	}
	for term := 0; term < p.k; term += blockDepth * mm.packing() {
		work.terms, work.accumulate = min(blockDepth*mm.packing(), p.k-term), term > 0
		work.depth = ceilDiv(work.terms, mm.packing())
		if e := mm.epilogue; e != nil && term+work.terms == p.k {
			work.finishWith(e, call.Args, left, result.offset)
			finished = work.stripCols
		}
		work.loadRight(p.b.from(term, left), rows)
		work.multiply(sums, p.a.from(top, term), rows)
	}
	if result.DType.IsHalf() {
		mm.store(result, sums, rows, cols)
	}
	return finished
}
