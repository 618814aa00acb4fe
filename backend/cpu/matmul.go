package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/fusion"
	"github.com/accel/accel/internal/hostexec"
	"github.com/accel/accel/internal/simd"
	"github.com/accel/accel/internal/workers"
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
	pairs  *simd.Pairs     // if the loops are those; a term is then a pair
	finish fusion.Finisher // of each piece, while it is in the cache; or nil
}

// tunedMatMul returns nil for a product of integers.
func tunedMatMul(set *simd.Set, k *kernel.Kernel, finish fusion.Finisher) hostexec.Runner {
	switch element := k.Params()[0].DType; {
	case element == dtype.BF16 && set.Pairs != nil:
		return &matMul[float32]{&set.Pairs.Matrix, &set.Halves, set.Pairs, finish}
	case element.Wide() == dtype.F32:
		return &matMul[float32]{&set.F32, &set.Halves, nil, finish}
	case element == dtype.F64:
		return &matMul[float64]{&set.F64, &set.Halves, nil, finish}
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

func productOf(call *hostexec.Call) product {
	arg := call.Args
	n := arg[4].Int()
	return product{
		m: arg[3].Int(), n: n, k: arg[5].Int(), aBatch: arg[6].Int(), bBatch: arg[9].Int(),
		c: operand{Arg: &arg[0], row: n, col: 1},
		a: operand{Arg: &arg[1], row: arg[7].Int(), col: arg[8].Int()},
		b: operand{Arg: &arg[2], row: arg[10].Int(), col: arg[11].Int()},
	}
}

func (*matMul[T]) size() int        { return int(unsafe.Sizeof(T(0))) }
func (mm *matMul[T]) tileCols() int { return mm.loops.Lanes * len(mm.loops.Tiles[0]) }

// packing returns how many of the product's terms the loops take as one.
func (mm *matMul[T]) packing() int { return kernel.Select(mm.pairs != nil, 2, 1) }

// Split cuts columns, since blocks above one another pack the same b, unless b needs no packing and is the
// smaller operand. Only a long product gets more pieces than threads, to even out a thread that falls behind.
func (mm *matMul[T]) Split(call *hostexec.Call, threads int) int {
	p := productOf(call)
	batches := p.c.Len / (p.m * p.n)
	wanted := 1
	if threads > 1 {
		worth := max(p.c.Len/64*p.k/(pieceTerms/64), 1)
		wanted = ceilDiv(min(worth, threads*min(ceilDiv(worth, 64*threads), 4)), batches)
	}
	panels := ceilDiv(p.n, mm.tileCols())
	across := ceilDiv(p.n*mm.size(), blockWidth)
	if p.m < p.n || !mm.isDirect(p.b, min(p.k, blockDepth)) {
		across = min(panels, max(wanted, across))
	}
	cols := ceilDiv(panels, across) * mm.tileCols()
	across = ceilDiv(p.n, cols)
	rows := ceilDiv(ceilDiv(p.m, simd.TileRows), max(wanted/across, 1)) * simd.TileRows
	if p.c.DType.IsHalf() {
		rows = min(rows, narrowRows)
	}
	call.Step = [2]int{rows, cols}
	return batches * ceilDiv(p.m, rows) * across
}

// isDirect reports whether so many terms of b are best used where they lie.
func (mm *matMul[T]) isDirect(b operand, depth int) bool {
	return !b.DType.IsHalf() && b.col == 1 && depth*b.row*mm.size() <= directSpan
}

func (mm *matMul[T]) Run(w *workers.Worker, call *hostexec.Call, piece int) {
	p := productOf(call)
	rows, cols := call.Step[0], call.Step[1]
	down, across := ceilDiv(p.m, rows), ceilDiv(p.n, cols)
	batch, top, left := piece/(down*across), piece/across%down*rows, piece%across*cols
	rows, cols = min(rows, p.m-top), min(cols, p.n-left)
	p.a.offset, p.b.offset, p.c.offset = batch*p.aBatch, batch*p.bBatch, batch*p.m*p.n

	work := blockWork[T]{matMul: mm, worker: w, cols: cols}
	work.carve(scratchOf[T](w.Scratch()))
	result := p.c.from(top, left)
	sums := block[T]{work.wide, cols, 1}
	if !result.DType.IsHalf() {
		sums = inPlace[T](result)
	}
	for term := 0; term < p.k; term += blockDepth * mm.packing() {
		work.terms, work.accumulate = min(blockDepth*mm.packing(), p.k-term), term > 0
		work.depth = ceilDiv(work.terms, mm.packing())
		work.loadRight(p.b.from(term, left), rows)
		work.multiply(sums, p.a.from(top, term), rows)
	}
	if result.DType.IsHalf() {
		for row := range rows {
			mm.halves.Narrow(result.from(row, 0).address(), asFloat32(sums.data[row*cols:][:cols]), result.DType)
		}
	}
	if mm.finish != nil {
		mm.finish(call.Frame(w).Args, batch*p.m+top, left, rows, cols)
	}
}

// blockWork multiplies by one block of b, which is depth by cols.
type blockWork[T kernel.Float] struct {
	*matMul[T]
	worker      *workers.Worker
	depth, cols int
	terms       int // of the product, in that depth
	accumulate  bool

	direct     block[T] // b where it lies, for the first directCols columns
	directCols int

	packed, staged, wide, edge, spare []T
}

func (bw *blockWork[T]) carve(scratch []T) {
	take := func(n int) (part []T) {
		part, scratch = scratch[:n:n], scratch[n:]
		return part
	}
	bw.packed = take(blockDepth * blockWidth / bw.size())
	bw.staged = take(stagedRows * (blockDepth + 16))
	bw.edge = take(simd.TileRows * bw.tileCols())
	bw.wide = take(narrowRows * blockWidth / bw.size())
	bw.spare = scratch
}

// loadRight packs the panels of b that cannot be used in place, or that so many
// rows will pass over that packing pays.
func (bw *blockWork[T]) loadRight(b operand, rows int) {
	bw.directCols = 0
	if bw.isDirect(b, kernel.Select(rows <= simd.TileRows, 0, bw.depth)) {
		bw.direct, bw.directCols = inPlace[T](b), bw.cols
		if bw.cols%bw.loops.Lanes != 0 {
			bw.directCols -= bw.cols % bw.tileCols()
		}
	}
	band := bw.depth
	if b.col == 1 {
		band = 16 // going across the panels reads memory in order
	}
	width := bw.tileCols()
	for term := 0; term < bw.depth && bw.directCols < bw.cols; term += band {
		terms := min(band, bw.depth-term)
		for col := bw.directCols; col < bw.cols; col += width {
			panel := bw.packed[col*bw.depth+term*width:][:terms*width]
			if bw.cols-col < width {
				clear(panel)
			}
			if cols := min(width, bw.cols-col); bw.pairs != nil {
				bw.pairDown(asFloat32(panel), width, b.from(2*term, col), min(2*terms, bw.terms-2*term), cols)
			} else {
				bw.gather(panel, width, b.from(term, col), terms, cols)
			}
		}
		bw.worker.Yield()
	}
}

func (bw *blockWork[T]) multiply(c block[T], a operand, rows int) {
	direct := !a.DType.IsHalf() && (a.col == 1 || bw.depth*a.col*bw.size() <= directSpan)
	sinceYield := 0
	for top := 0; top < rows; top += stagedRows {
		band := min(stagedRows, rows-top)
		left := block[T]{bw.staged, blockDepth + 16, 1}
		switch part := a.from(top, 0); {
		case direct:
			left = inPlace[T](part)
		case bw.pairs == nil:
			bw.gather(left.data, left.row, part, band, bw.depth)
		case a.col == 1:
			pairAcross(asFloat32(left.data), left.row, part, band, bw.terms)
		default:
			left.row, left.col = 1, stagedRows
			bw.pairDown(asFloat32(left.data), left.col, part.transposed(), bw.terms, band)
		}
		for row := 0; row < band; row += simd.TileRows {
			bw.tileRow(c.data[(top+row)*c.row:], c.row, &left.data[row*left.row], left, min(simd.TileRows, band-row))
			if sinceYield += bw.depth * bw.cols; sinceYield >= 1<<14*bw.loops.Lanes/4 {
				bw.worker.Yield()
				sinceYield = 0
			}
		}
	}
}

// tileRow computes up to TileRows rows, right across the block.
func (bw *blockWork[T]) tileRow(c []T, cRow int, a *T, strides block[T], rows int) {
	size, width, lanes, tiles := bw.size(), bw.tileCols(), bw.loops.Lanes, bw.loops.Tiles[rows-1]
	aRow, aCol := strides.row*size, strides.col*size
	_ = c[(rows-1)*cRow+bw.cols-1]
	for col := 0; col < bw.cols; col += width {
		b, bRow := &bw.packed[col*bw.depth], width*size
		if col < bw.directCols {
			b, bRow = &bw.direct.data[col], bw.direct.row*size
		}
		tile, cols := tiles[len(tiles)-1], bw.cols-col
		if cols < width {
			tile = tiles[(cols-1)/lanes]
		}
		if cols >= width || cols%lanes == 0 {
			tile(&c[col], a, b, bw.depth, cRow*size, aRow, aCol, bRow, bw.accumulate)
			continue
		}
		// The last vector is cut short, so the tile works on a copy.
		for row := 0; row < rows && bw.accumulate; row++ {
			copy(bw.edge[row*width:], c[row*cRow+col:][:cols])
		}
		tile(&bw.edge[0], a, b, bw.depth, width*size, aRow, aCol, bRow, bw.accumulate)
		for row := range rows {
			copy(c[row*cRow+col:][:cols], bw.edge[row*width:])
		}
	}
}
