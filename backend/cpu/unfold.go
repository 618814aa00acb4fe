package cpu

import (
	"math/bits"

	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/kernels"
)

// This file packs a panel of a [conv2D]. The rows of one tap come from the same pixels of one input after another, so
// they are copied together. A set of a panel's columns is a word, with a bit for each.

const widestPanel = 64

func columnsOf(begin, end int) uint64 { return 1<<end - 1<<begin }

// boundsOf returns the range that covers some columns.
func boundsOf(columns uint64) (begin, end int) {
	return bits.TrailingZeros64(columns), bits.Len64(columns)
}

// segment is the columns of a panel that lie in one row of the result.
type segment struct {
	col, cols int
	y, x      int // the steps of its first column
}

// source says where a panel's columns come from.
type source struct {
	segments []segment

	// A run is segments that lie in x as they do in the panel, as all of an image's do if the padding keeps its width.
	// Its offset is for the first tap, with no padding.
	runs []simd.Piece
}

// sourceOf takes a panel's first column, and room for its lists.
func (v *images) sourceOf(column, cols int, room source) source {
	image, imageSize := column/v.pixels(), v.Groups*v.Inputs*v.y.Length*v.x.Length
	for s := (segment{y: column / v.x.Steps % v.y.Steps, x: column % v.x.Steps}); s.col < cols; {
		s.cols = min(cols-s.col, v.x.Steps-s.x)
		room.segments = append(room.segments, s)
		offset := image*imageSize + s.y*v.y.Stride*v.x.Length + (s.x-s.col)*v.x.Stride
		if len(room.runs) == 0 || room.runs[len(room.runs)-1].Offset != offset {
			room.runs = append(room.runs, simd.Piece{Offset: offset})
		}
		room.runs[len(room.runs)-1].Columns |= columnsOf(s.col, s.col+s.cols)
		s.col, s.y, s.x = s.col+s.cols, s.y+1, 0
		if s.y == v.y.Steps {
			image, s.y = image+1, 0
		}
	}
	return room
}

// appendPieces cuts the runs at each vector of so many lanes.
func (src *source) appendPieces(pieces []simd.Piece, lanes, stride int) []simd.Piece {
	for _, run := range src.runs {
		begin, end := boundsOf(run.Columns)
		for first := begin &^ (lanes - 1); first < end; first += lanes {
			pieces = append(pieces, simd.Piece{Columns: run.Columns & columnsOf(first, first+lanes), First: first, Offset: run.Offset + first*stride})
		}
	}
	return pieces
}

// withinRows returns the columns for which a tap meets one of the image's rows.
func (src *source) withinRows(y *kernels.Slide, tap int) (columns uint64) {
	for _, s := range src.segments {
		if row := s.y*y.Stride + tap*y.Dilation - y.Padding; row >= 0 && row < y.Length {
			columns |= columnsOf(s.col, s.col+s.cols)
		}
	}
	return columns
}

// withinColumns is the same across the image.
func (src *source) withinColumns(x *kernels.Slide, tap int) (columns uint64) {
	left := tap*x.Dilation - x.Padding
	firstStep, endStep := ceilDiv(max(-left, 0), x.Stride), ceilDiv(max(x.Length-left, 0), x.Stride)
	for _, s := range src.segments {
		if begin, end := max(firstStep-s.x, 0), min(endStep-s.x, s.cols); begin < end {
			columns |= columnsOf(s.col+begin, s.col+end)
		}
	}
	return columns
}

// unfolder packs panels. It has room for their lists, which is too large to clear for each.
type unfolder struct {
	images
	segments     [widestPanel]segment
	runs, pieces [widestPanel]simd.Piece
}

// unfoldPanel packs the panel at col, from a term and a column of the matrix. Terms are counted on through the groups.
func (t *conv2D[T]) unfoldPanel(bw *blockWork[T], u *unfolder, term, column, col int) {
	panel, cols := bw.panel(col)
	element, y, x := u.X.DType, &u.y, &u.x
	room := argOf(panel.data, element)
	if element.IsHalf() {
		room = argOf(bw.spare, element)
	}
	src := u.sourceOf(column, cols, source{u.segments[:0], u.runs[:0]})
	var unfold simd.Unfold
	if x.Stride < len(t.unfolds) {
		unfold = t.unfolds[x.Stride]
	}
	size := element.Size()
	pieces := src.appendPieces(u.pieces[:0], simd.UnfoldBytes/size, x.Stride)

	taps, plane := u.taps(), y.Length*x.Length
	input, tapY, tapX := term/taps, term%taps/x.Taps, term%x.Taps
	rows, longer := bw.terms/taps, bw.terms%taps
	var known [16]uint64 // from withinColumns, for each tap of a row that is no longer
	down := src.withinRows(y, tapY)
	for row := range min(taps, bw.terms) {
		if row < x.Taps || x.Taps > len(known) {
			known[tapX%len(known)] = src.withinColumns(x, tapX)
		}
		valid, count := down&known[tapX%len(known)], rows
		if row < longer {
			count++
		}
		to := operand{&room, row * panel.row, taps * panel.row, 1}
		offset := input*plane + (tapY*y.Dilation-y.Padding)*x.Length + tapX*x.Dilation - x.Padding
		if unfold != nil {
			unfold((*byte)(to.address()), (*byte)(u.X.Data), pieces, valid, offset, to.row*size, plane*size, count)
		} else {
			t.copyRuns(to, operand{u.X, offset, plane, x.Stride}, src.runs, valid, count, panel.row)
			clearColumns(to, count, columnsOf(0, cols)&^valid)
		}
		if tapX++; tapX == x.Taps {
			input, tapY, tapX = input+(tapY+1)/y.Taps, (tapY+1)%y.Taps, 0
			down = src.withinRows(y, tapY)
		}
	}

	unfolded := operand{&room, 0, panel.row, 1}
	if bw.pairs != nil {
		bw.pairDown(panel, unfolded, bw.terms, cols)
	} else if element.IsHalf() {
		bw.gather(panel, unfolded, bw.terms, cols, nil)
	}
}

// copyRuns copies the valid columns into rows of some width. It may overwrite the others.
func (mm *multiplier[T]) copyRuns(dst, src operand, runs []simd.Piece, valid uint64, rows, width int) {
	for _, run := range runs {
		begin, end := boundsOf(run.Columns & valid)
		if begin >= end {
			continue
		}
		to, from := dst.from(0, begin), src.from(0, begin)
		from.offset += run.Offset
		if from.col == 1 && !from.DType.IsHalf() && begin+roundUp(end-begin, mm.loops.Lanes) <= width {
			mm.gather(inPlace[T](to), from, rows, end-begin, nil)
		} else {
			compact(to, from, rows, end-begin)
		}
	}
}

func clearColumns(matrix operand, rows int, columns uint64) {
	switch matrix.DType.Size() {
	case 2:
		clearWords(bitsOf[uint16](matrix), matrix.row, rows, columns)
	case 4:
		clearWords(bitsOf[uint32](matrix), matrix.row, rows, columns)
	default:
		clearWords(bitsOf[uint64](matrix), matrix.row, rows, columns)
	}
}

func clearWords[E uint16 | uint32 | uint64](matrix []E, stride, rows int, columns uint64) {
	for ; columns != 0; columns &= columns - 1 {
		for at := bits.TrailingZeros64(columns); at < rows*stride; at += stride {
			matrix[at] = 0
		}
	}
}
