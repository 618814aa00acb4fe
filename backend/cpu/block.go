package cpu

import (
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// This file keeps a block of b in the second-level cache, packed into panels as wide as a tile, and passes a over it a
// few rows at a time. Each result adds its terms in order, blockDepth at a time.

const (
	blockDepth = 512  // terms in a block of b
	blockWidth = 1024 // bytes in a row of one

	stagedRows = 8 * simd.TileRows // of a, when it cannot be used where it lies
	turnedRows = 8 * stagedRows    // that are worth turning b for once more
	sumsSize   = 480 << 10         // bytes for a result that cannot be summed where it lies

	// An operand is used where it lies if a block of it spans no more than this.
	directSpan = 256 << 10
)

func (mm *multiplier[T]) blockCols() int { return blockWidth / mm.size() }

// isDirect reports whether so many terms of b are best used where they lie.
func (mm *multiplier[T]) isDirect(b operand, depth int) bool {
	return !b.DType.IsHalf() && b.col == 1 && depth*b.row*mm.size() <= directSpan
}

// cutBlocks returns the size of a piece. It makes as many as are wanted where that costs little, and at least as many as
// are needed. Pieces above one another each prepare the same b, and those side by side the same a.
func (mm *multiplier[T]) cutBlocks(p *product, wanted, needed int) (rows, cols int) {
	panels, across := ceilDiv(p.n, mm.tileCols()), ceilDiv(p.n, mm.blockCols())
	isTall := p.m >= 4*p.n || p.m >= p.n && p.a.col != 1
	hasOddPanels := panels < 2*wanted && p.n%(wanted*mm.tileCols()) != 0 && p.m >= stagedRows
	if !isTall && !hasOddPanels {
		across = min(panels, max(wanted, roundUp(across, needed)))
	}
	cols = ceilDiv(panels, across) * mm.tileCols()
	across = ceilDiv(p.n, cols)

	leastRows := 2 * stagedRows
	if p.b.col != 1 {
		leastRows = turnedRows
	}
	down := max(min(ceilDiv(wanted, across), p.m/leastRows), ceilDiv(needed, across))
	if across*down < 4*needed && across*down%needed != 0 && p.m >= stagedRows {
		down = roundUp(down, needed) // or one thread would have a whole piece more than another
	}
	if !isSummedInPlace(p.c) {
		mostRows := sumsSize/mm.size()/roundUp(min(cols, p.n), mm.blocks.Lanes) - simd.TileRows
		down = roundUp(ceilDiv(p.m, mostRows), down)
	}
	return roundUp(ceilDiv(p.m, down), simd.TileRows), cols
}

func isSummedInPlace(c operand) bool { return !c.DType.IsHalf() && c.col == 1 }

// epilogue is what strips do to their results. Its arrays start where those do.
type epilogue[T kernel.Float] struct {
	bias, gate []T
	relu       bool
}

// epilogueOf returns that for a result that starts at a column and element.
func epilogueOf[T kernel.Float](fused *fuse.Epilogue, args []exec.Arg, column, element int) epilogue[T] {
	e := epilogue[T]{relu: fused.ReLU}
	if fused.Bias != 0 {
		e.bias = exec.Slice[T](&args[fused.Bias])[column:]
	}
	if fused.Gate != 0 {
		e.gate = exec.Slice[T](&args[fused.Gate])[element:]
	}
	return e
}

// multiplyBlocks computes a piece. It returns how many of its columns would have had an epilogue, which may be nil.
func (mm *multiplier[T]) multiplyBlocks(w *workers.Worker, p *product, e *epilogue[T]) (finished int) {
	var work blockWork[T]
	work.begin(mm, w, p.m, p.n)
	inPlace := work.sumInPlace(p.c)
	for term := 0; term < p.k; term += work.terms {
		work.selectTerms(p.k-term, term > 0)
		if e != nil && term+work.terms == p.k {
			work.epilogue = *e
		}
		work.loadRight(p.b.from(term, 0))
		work.multiply(p.a.from(0, term))
	}
	if !inPlace {
		mm.store(p.c, work.sums, p.m, p.n, work.spare)
	}
	return work.stripCols
}

// blockWork computes a result of rows by cols, from one block of b after another.
type blockWork[T kernel.Float] struct {
	*multiplier[T]
	epilogue[T]
	worker     *workers.Worker
	sums       block[T]
	rows, cols int

	depth      int // of the block
	terms      int // of the product, in that depth
	accumulate bool
	sinceYield int

	direct     block[T] // b where it lies, for the first directCols columns
	directCols int

	// Strips take the first stripCols columns, and the first of them packs b if that is still to do.
	stripCols int
	unpacked  *T

	packed, staged, spare []T
}

func (bw *blockWork[T]) begin(mm *multiplier[T], w *workers.Worker, rows, cols int) {
	bw.multiplier, bw.worker, bw.rows, bw.cols = mm, w, rows, cols
	scratch := scratchOf[T](w.Scratch())
	bw.packed = carve(&scratch, blockDepth*mm.blockCols())
	bw.staged = carve(&scratch, stagedRows*(blockDepth+16))
	bw.sums = block[T]{carve(&scratch, sumsSize/mm.size()), roundUp(cols, mm.blocks.Lanes), 1}
	bw.spare = scratch
	if mm.blocks.Strips != nil && rows > simd.TileRows {
		bw.stripCols = cols - cols%mm.tileCols()
	}
}

// sumInPlace keeps the sums in c, and not in scratch memory, if that can be done.
func (bw *blockWork[T]) sumInPlace(c operand) bool {
	if isSummedInPlace(c) {
		bw.sums = inPlace[T](c)
	}
	return isSummedInPlace(c)
}

// selectTerms moves on to a block of up to so many terms.
func (bw *blockWork[T]) selectTerms(most int, accumulate bool) {
	bw.terms, bw.accumulate = min(blockDepth*bw.packing(), most), accumulate
	bw.depth = ceilDiv(bw.terms, bw.packing())
}

// panel returns the packed columns from col, and how many they are.
func (bw *blockWork[T]) panel(col int) (panel block[T], cols int) {
	cols = min(bw.tileCols(), bw.cols-col)
	width := min(roundUp(cols, max(bw.blocks.Lanes, 8)), bw.tileCols()) // as gather needs
	return block[T]{bw.packed[col*bw.depth:], width, 1}, cols
}

// loadRight packs the panels of b that cannot be used in place, or that so many rows will pass over that packing pays.
func (bw *blockWork[T]) loadRight(b operand) {
	bw.directCols = 0
	reread := bw.depth // the terms that must stay in the cache, for later rows
	if bw.rows <= simd.TileRows || bw.stripCols > 0 {
		reread = 0
	}
	if bw.isDirect(b, reread) {
		bw.direct, bw.directCols = inPlace[T](b), bw.cols
		_ = bw.direct.data[(bw.depth-1)*b.row+bw.cols-1]
		if bw.stripCols > 0 {
			bw.directCols, bw.unpacked = bw.stripCols, &bw.direct.data[0]
		}
	}
	band := bw.depth
	if b.col == 1 && bw.cols-bw.directCols > bw.tileCols() {
		band = 32 // going across the panels reads memory in order
	}
	for term := 0; term < bw.depth; term += band {
		terms := min(band, bw.depth-term)
		for col := bw.directCols; col < bw.cols; col += bw.tileCols() {
			panel, cols := bw.panel(col)
			if bw.pairs != nil {
				bw.pairDown(panel.from(term, 0), b.from(2*term, col), min(2*terms, bw.terms-2*term), cols)
			} else {
				bw.gather(panel.from(term, 0), b.from(term, col), terms, cols, bw.spare)
			}
		}
	}
}

// run is groups of rows that have one height.
type run struct{ top, height, groups int }

// runsOf cuts rows into groups of nearly one height, so that none is too low to keep the core busy. The second run may
// have no groups.
func runsOf(rows int) [2]run {
	groups := ceilDiv(rows, simd.TileRows)
	height := ceilDiv(rows, groups)
	lower := groups*height - rows
	return [2]run{{0, height, groups - lower}, {(groups - lower) * height, height - 1, lower}}
}

// multiply passes a over the block, a band of rows at a time.
func (bw *blockWork[T]) multiply(a operand) {
	kernel.Bound(a.from(bw.rows-1, bw.terms-1).offset, a.Len)
	for top := 0; top < bw.rows; {
		rows := min(bw.rows-top, stagedRows)
		if after := bw.rows - top - rows; after > 0 && after < simd.TileRows {
			rows -= simd.TileRows // or the last band would be too low
		}
		band := bw.loadLeft(a.from(top, 0), rows)
		for _, r := range runsOf(rows) {
			for group := 0; group < r.groups && bw.stripCols > 0; group++ {
				row := r.top + group*r.height
				bw.strip(top+row, r.height, band.from(row, 0))
				bw.spend(bw.stripCols)
			}
			if r.groups > 0 && bw.stripCols < bw.cols {
				bw.edges(top+r.top, r.height, r.groups, band.from(r.top, 0))
			}
		}
		top += rows
	}
}

// spend notes that a group of rows has passed over so many columns, and yields now and then.
func (bw *blockWork[T]) spend(cols int) {
	bw.sinceYield += (bw.depth + 16) * cols
	if bw.sinceYield >= bw.blocks.Lanes<<14 {
		bw.worker.Yield()
		bw.sinceYield = 0
	}
}

// loadLeft returns a band of a, where it lies or staged.
func (bw *blockWork[T]) loadLeft(a operand, rows int) factors[T] {
	across, down := block[T]{bw.staged, blockDepth + 16, 1}, block[T]{bw.staged, stagedRows, 1}
	switch inOrder := !a.DType.IsHalf() && a.row == 1; {
	case !a.DType.IsHalf() && a.col == 1, inOrder && bw.cols <= 2*bw.tileCols() && bw.depth*a.col*bw.size() <= directSpan:
		return factorsOf(inPlace[T](a))
	case bw.pairs != nil && a.col == 1 && bw.terms%2 == 0:
		return factors[T]{(*T)(a.address()), 2 * a.row, 4}
	case bw.pairs != nil && a.col == 1:
		pairAcross(across, a, rows, bw.terms)
	case bw.pairs != nil:
		bw.pairDown(down, a.transposed(), bw.terms, rows)
		return factorsOf(down.transposed())
	case a.row == 1 && a.col != 1: // where it lies, a power of two between its terms would crowd them into few sets of the cache
		bw.gather(down, a.transposed(), bw.depth, rows, bw.spare)
		return factorsOf(down.transposed())
	default:
		bw.gather(across, a, rows, bw.depth, bw.spare)
	}
	return factorsOf(across)
}

// strip computes the rows from top, in the first stripCols columns.
func (bw *blockWork[T]) strip(top, rows int, a factors[T]) {
	c, size := bw.sums, bw.size()
	first, last := top*c.row, (top+rows-1)*c.row+bw.stripCols-1
	var bias, gate *T
	if bw.bias != nil {
		bias = &bw.bias[:bw.stripCols][0]
	}
	if bw.gate != nil {
		gate = &bw.gate[first : last+1][0]
	}
	strips := bw.blocks.Strips
	if bw.unpacked != nil {
		strips = bw.blocks.PackingStrips
	}
	strips[rows](&c.data[first : last+1][0], a.first, &bw.packed[0], bw.unpacked, bias, gate,
		bw.depth, bw.stripCols/bw.tileCols(), c.row*size, a.row, a.col, bw.direct.row*size, bw.accumulate, bw.relu)
	bw.unpacked = nil
}

// edges computes groups of rows from top, in the columns that strips leave.
func (bw *blockWork[T]) edges(top, rows, groups int, a factors[T]) {
	c, cRow, size := bw.sums.data[top*bw.sums.row:], bw.sums.row, bw.size()
	_ = c[(groups*rows-1)*cRow+bw.cols-1]
	for col := bw.stripCols; col < bw.cols; col += bw.tileCols() {
		b, cols := bw.panel(col)
		if col < bw.directCols {
			b = bw.direct.from(0, col)
		}
		edge := bw.blocks.Edges[rows-1][(cols-1)/bw.blocks.Lanes]
		edge(&c[col], a.first, &b.data[0], bw.depth, cols, cRow*size, a.row, a.col, b.row*size,
			groups, rows*cRow*size, rows*a.row, 0, bw.accumulate)
		bw.spend(groups * cols)
	}
}
