package cpu

import (
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// blockWork multiplies by one block of b, which is depth by cols.
type blockWork[T kernel.Float] struct {
	*matMul[T]
	worker      *workers.Worker
	depth, cols int
	terms       int // of the product, in that depth
	accumulate  bool

	direct     block[T] // b where it lies, for the first directCols columns
	directCols int

	// Strips take the first stripCols columns, and the first of them packs b if that is still to do.
	stripCols  int
	unpacked   *T
	bias, gate []T
	relu       bool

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

// finishWith has the strips apply an epilogue, for a result that starts at that column and element.
func (bw *blockWork[T]) finishWith(e *fuse.Epilogue, args []exec.Arg, column, element int) {
	bw.relu = e.ReLU
	if e.Bias != 0 {
		bw.bias = exec.Slice[T](&args[e.Bias])[column:]
	}
	if e.Gate != 0 {
		bw.gate = exec.Slice[T](&args[e.Gate])[element:]
	}
}

// loadRight packs the panels of b that cannot be used in place, or that so many
// rows will pass over that packing pays.
func (bw *blockWork[T]) loadRight(b operand, rows int) {
	bw.directCols = 0
	reread := bw.depth // the terms that must stay in the cache, for later rows
	if rows <= simd.TileRows || bw.stripCols > 0 {
		reread = 0
	}
	if bw.isDirect(b, reread) {
		bw.direct, bw.directCols = inPlace[T](b), bw.cols
		if bw.cols%bw.loops.Lanes != 0 || bw.stripCols > 0 {
			bw.directCols -= bw.cols % bw.tileCols()
		}
		if bw.stripCols > 0 {
			_, bw.unpacked = bw.direct.data[(bw.depth-1)*b.row+bw.cols-1], &bw.direct.data[0]
		}
	}
	band := bw.depth
	if b.col == 1 && bw.cols-bw.directCols > bw.tileCols() {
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
			cols := min(width, bw.cols-col)
			if bw.pairs != nil {
				bw.pairDown(asFloat32(panel), width, b.from(2*term, col), min(2*terms, bw.terms-2*term), cols)
			} else {
				bw.gather(panel, width, b.from(term, col), terms, cols)
			}
		}
		bw.worker.Yield()
	}
}

// multiply cuts the rows into groups of nearly one height, so that none is too low to keep the core busy.
func (bw *blockWork[T]) multiply(c block[T], a operand, rows int) {
	const bandGroups = stagedRows / simd.TileRows
	groups, sinceYield := ceilDiv(rows, simd.TileRows), 0
	var left block[T]
	for group, top, row := 0, 0, 0; group < groups; group++ {
		if group%bandGroups == 0 {
			top = row
			left = bw.loadLeft(a.from(top, 0), min(group+bandGroups, groups)*rows/groups-top)
		}
		height, first := (group+1)*rows/groups-row, &left.data[(row-top)*left.row]
		if bw.stripCols > 0 {
			bw.strip(c, row, first, left, height)
		}
		if bw.stripCols < bw.cols {
			bw.tileRow(c.data[row*c.row:], c.row, first, left, height)
		}
		row += height
		sinceYield += bw.depth * bw.cols
		if sinceYield >= 1<<14*bw.loops.Lanes {
			bw.worker.Yield()
			sinceYield = 0
		}
	}
}

// loadLeft returns a band of a, where it lies or staged.
func (bw *blockWork[T]) loadLeft(a operand, rows int) block[T] {
	across, down := block[T]{bw.staged, blockDepth + 16, 1}, block[T]{bw.staged, 1, stagedRows}
	switch inOrder := !a.DType.IsHalf() && a.row == 1; {
	case !a.DType.IsHalf() && a.col == 1, inOrder && bw.cols <= 2*bw.tileCols() && bw.depth*a.col*bw.size() <= directSpan:
		return inPlace[T](a)
	case bw.pairs != nil && a.col == 1:
		pairAcross(asFloat32(bw.staged), across.row, a, rows, bw.terms)
	case bw.pairs != nil:
		bw.pairDown(asFloat32(bw.staged), down.col, a.transposed(), bw.terms, rows)
		return down
	case a.row == 1: // where it lies, a power of two between its terms would crowd them into few sets of the cache
		bw.gather(bw.staged, down.col, a.transposed(), bw.depth, rows)
		return down
	default:
		bw.gather(bw.staged, across.row, a, rows, bw.depth)
	}
	return across
}

// strip computes the rows from top, in the first stripCols columns.
func (bw *blockWork[T]) strip(c block[T], top int, a *T, strides block[T], rows int) {
	size, first, last := bw.size(), top*c.row, (top+rows-1)*c.row+bw.stripCols-1
	var bias, gate *T
	if bw.bias != nil {
		bias = &bw.bias[:bw.stripCols][0]
	}
	if bw.gate != nil {
		gate = &bw.gate[first : last+1][0]
	}
	strips := bw.loops.Strips
	if bw.unpacked != nil {
		strips = bw.loops.PackingStrips
	}
	strips[rows](&c.data[first : last+1][0], a, &bw.packed[0], bw.unpacked, bias, gate,
		bw.depth, bw.stripCols/bw.tileCols(), c.row*size, strides.row*size, strides.col*size, bw.direct.row*size, bw.accumulate, bw.relu)
	bw.unpacked = nil
}

// tileRow computes up to TileRows rows, in the columns that are left.
func (bw *blockWork[T]) tileRow(c []T, cRow int, a *T, strides block[T], rows int) {
	size, width, lanes, tiles := bw.size(), bw.tileCols(), bw.loops.Lanes, bw.loops.Tiles[rows-1]
	aRow, aCol := strides.row*size, strides.col*size
	_ = c[(rows-1)*cRow+bw.cols-1]
	for col := bw.stripCols; col < bw.cols; col += width {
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
