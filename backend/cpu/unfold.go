package cpu

import (
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// This file packs a panel of a [conv2D]. The rows of one tap come from the same pixels of one input after another, so
// they are copied together.

// widestPanel is the most columns in a tile, on any instruction set.
const widestPanel = 64

// segment is the columns of a panel that lie in one row of the result.
type segment struct {
	col, cols int
	image     int // where its batch starts in x
	y, x      int // the steps of its first column
}

// segmentsOf appends those of a panel that starts at a column.
func (v *images) segmentsOf(list []segment, column, cols int) []segment {
	imageSize := v.Groups * v.Inputs * v.y.Length * v.x.Length
	s := segment{image: column / v.pixels() * imageSize, y: column / v.x.Steps % v.y.Steps, x: column % v.x.Steps}
	for s.col < cols {
		s.cols = min(cols-s.col, v.x.Steps-s.x)
		list = append(list, s)
		s.col, s.y, s.x = s.col+s.cols, s.y+1, 0
		if s.y == v.y.Steps {
			s.image, s.y = s.image+imageSize, 0
		}
	}
	return list
}

// unfoldPanel packs the panel at col, from a term and a column of the matrix. Terms are counted on through the groups.
func (bw *blockWork[T]) unfoldPanel(v *images, term, column, col int) {
	panel, cols := bw.panel(col)
	room := argOf(panel.data, v.X.DType)
	if v.X.DType.IsHalf() {
		room = argOf(bw.spare, v.X.DType)
	}
	var list [widestPanel]segment
	segments, taps, plane := v.segmentsOf(list[:0], column, cols), v.taps(), v.y.Length*v.x.Length
	input, tapY, tapX := term/taps, term%taps/v.x.Taps, term%v.x.Taps
	for row := range min(taps, bw.terms) {
		tap := tapRows[T]{
			multiplier: bw.multiplier, width: panel.row, rows: ceilDiv(bw.terms-row, taps),
			to:   operand{&room, row * panel.row, taps * panel.row, 1},
			from: operand{v.X, input * plane, plane, v.x.Stride},
		}
		tap.unfold(segments, &v.y, &v.x, tapY, tapX)
		if tapX++; tapX == v.x.Taps {
			tapY, tapX = tapY+1, 0
		}
		if tapY == v.y.Taps {
			input, tapY = input+1, 0
		}
	}
	unfolded := operand{&room, 0, panel.row, 1}
	if bw.pairs != nil {
		bw.pairDown(panel, unfolded, bw.terms, cols)
	} else if v.X.DType.IsHalf() {
		bw.gather(panel, unfolded, bw.terms, cols, nil)
	}
}

// tapRows is the rows that one tap has in a panel of some width, in the type that they are stored as.
type tapRows[T kernel.Float] struct {
	*multiplier[T]
	to, from    operand // the second starts at the first row's input, in the first batch
	rows, width int
}

// columns is a range of a panel's.
type columns struct{ begin, end uint8 }

// unfold copies segments as one where they lie in x as they do in the panel, as when the padding keeps an image's
// width. It then zeroes the columns that meet the padding.
func (r *tapRows[T]) unfold(segments []segment, y, x *kernels.Slide, tapY, tapX int) {
	top, left := tapY*y.Dilation-y.Padding, tapX*x.Dilation-x.Padding
	firstStep, endStep := ceilDiv(max(-left, 0), x.Stride), ceilDiv(max(x.Length-left, 0), x.Stride)

	var list [widestPanel]columns
	holes := list[:0]
	begin, end, origin := 0, 0, 0 // of the columns that are still to be copied, and where column 0 would come from
	for i := range segments {
		s := &segments[i]
		row, from, to := top+s.y*y.Stride, max(firstStep-s.x, 0), min(endStep-s.x, s.cols)
		if row < 0 || row >= y.Length || from >= to {
			continue
		}
		if s.col+from > end {
			holes = append(holes, columns{uint8(end), uint8(s.col + from)})
		}
		if next := s.image + row*x.Length + left + (s.x-s.col)*x.Stride; next != origin || begin == end {
			r.copyColumns(origin, begin, end)
			origin, begin = next, s.col+from
		}
		end = s.col + to
	}
	r.copyColumns(origin, begin, end)
	if last := &segments[len(segments)-1]; end < last.col+last.cols {
		holes = append(holes, columns{uint8(end), uint8(last.col + last.cols)})
	}
	switch r.to.DType.Size() {
	case 2:
		clearColumns(bitsOf[uint16](r.to), r.to.row, r.rows, holes)
	case 4:
		clearColumns(bitsOf[uint32](r.to), r.to.row, r.rows, holes)
	default:
		clearColumns(bitsOf[uint64](r.to), r.to.row, r.rows, holes)
	}
}

// copyColumns may overwrite those after them too.
func (r *tapRows[T]) copyColumns(origin, begin, end int) {
	if begin == end {
		return
	}
	to, from, cols := r.to.from(0, begin), r.from.from(0, begin), end-begin
	from.offset += origin
	if from.col == 1 && !from.DType.IsHalf() && begin+roundUp(cols, r.loops.Lanes) <= r.width {
		r.gather(inPlace[T](to), from, r.rows, cols, nil)
	} else {
		compact(to, from, r.rows, cols)
	}
}

func clearColumns[E uint16 | uint32 | uint64](matrix []E, stride, rows int, holes []columns) {
	const long = 8 // elements that are worth a call
	for _, hole := range holes {
		begin, end := int(hole.begin), int(hole.end)
		if end-begin >= long {
			for row := range rows {
				clear(matrix[row*stride+begin : row*stride+end])
			}
			continue
		}
		for col := begin; col < end; col++ {
			for at := col; at < rows*stride; at += stride {
				matrix[at] = 0
			}
		}
	}
}
