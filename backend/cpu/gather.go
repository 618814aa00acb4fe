package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/kernel"
)

// This file moves matrices between the form that they are stored in and the one that they are computed in.

// gather copies a rows by cols block of src into rows of dst, widening it if it is stored narrow. The rows of dst have
// room for whole vectors. Unless those of src are contiguous, dst has room for a multiple of 8 of them.
func (mm *multiplier[T]) gather(dst block[T], src operand, rows, cols int, spare []T) {
	size, isNarrow := mm.size(), src.DType.IsHalf()
	kernel.Bound(src.from(rows-1, cols-1).offset, src.Len)
	switch {
	case src.col == 1 && mm.streamsFor(src) != nil:
		_ = dst.data[(rows-1)*dst.row+roundUp(cols, mm.loops.Lanes)-1]
		mm.streamsFor(src).CopyRows(&dst.data[0], (*byte)(src.address()), dst.row*size, src.row*src.DType.Size(), rows, cols)
	case src.col == 1 && isNarrow:
		for row := range rows {
			mm.halves.Widen(asFloat32(dst.data[row*dst.row:][:cols]), src.from(row, 0).address(), src.DType)
		}
	case src.row == 1 && !isNarrow && min(rows, cols) >= 8:
		transpose(mm.loops, dst.data, inPlace[T](src).data, dst.row, src.col, cols, rows)
	case src.row == 1 && min(rows, cols) >= 3:
		turned := block[T]{spare, roundUp(rows, 16), 1}
		mm.gather(turned, src.transposed(), cols, rows, nil)
		mm.transposePadded(dst, turned, cols, rows)
	case isNarrow:
		room := argOf(carve(&spare, rows*cols), src.DType)
		compact(operand{&room, 0, cols, 1}, src, rows, cols)
		mm.gather(dst, operand{&room, 0, cols, 1}, rows, cols, nil)
	default:
		copyElements(dst.data, inPlace[T](src).data, dst.row, src.row, src.col, rows, cols)
	}
}

// transposePadded is transpose for blocks that both have room for sides that are multiples of 8.
func (mm *multiplier[T]) transposePadded(dst, src block[T], rows, cols int) {
	if mm.loops.Transpose8 != nil {
		rows, cols = roundUp(rows, 8), roundUp(cols, 8)
	}
	transpose(mm.loops, dst.data, src.data, dst.row, src.row, rows, cols)
}

// argOf returns scratch memory as an array of a type.
func argOf[T kernel.Float](scratch []T, element dtype.DType) exec.Arg {
	arg := exec.Arg{DType: element}
	arg.Data, arg.Len = unsafe.Pointer(&scratch[0]), len(scratch)*sizeOf[T]()/element.Size()
	return arg
}

// compact copies a block into contiguous rows of the same type.
func compact(dst, src operand, rows, cols int) {
	switch src.DType.Size() {
	case 2:
		copyElements(bitsOf[uint16](dst), bitsOf[uint16](src), dst.row, src.row, src.col, rows, cols)
	case 4:
		copyElements(bitsOf[uint32](dst), bitsOf[uint32](src), dst.row, src.row, src.col, rows, cols)
	default:
		copyElements(bitsOf[uint64](dst), bitsOf[uint64](src), dst.row, src.row, src.col, rows, cols)
	}
}

// bitsOf returns the bits of an operand's array, from its first element.
func bitsOf[E uint16 | uint32 | uint64](o operand) []E {
	return unsafe.Slice((*E)(o.Data), o.Len)[o.offset:]
}

// copyElements copies a block into contiguous rows. It takes short rows by columns.
func copyElements[E any](dst, src []E, dstRow, srcRow, srcCol, rows, cols int) {
	switch {
	case cols < min(rows, 8):
		for col := range cols {
			copyStrided(dst[col:], src[col*srcCol:], dstRow, srcRow, rows)
		}
	case srcCol == 1:
		for row := range rows {
			copy(dst[row*dstRow:][:cols], src[row*srcRow:])
		}
	default:
		for row := range rows {
			copyStrided(dst[row*dstRow:], src[row*srcRow:], 1, srcCol, cols)
		}
	}
}

func copyStrided[E any](dst, src []E, dstStep, srcStep, n int) {
	for to, from := 0, 0; n > 0; to, from, n = to+dstStep, from+srcStep, n-1 {
		dst[to] = src[from]
	}
}

// store copies rows of sums into c, whose rows or columns are contiguous, and narrows them if c is stored narrow.
func (mm *multiplier[T]) store(c operand, sums block[T], rows, cols int, spare []T) {
	switch isNarrow := c.DType.IsHalf(); {
	case !isNarrow && c.col == 1:
		copyElements(inPlace[T](c).data, sums.data, c.row, sums.row, 1, rows, cols)
	case !isNarrow:
		mm.transposeInBands(inPlace[T](c.transposed()), sums, rows, cols)
	case c.col != 1:
		turned := block[T]{carve(&spare, rows*cols), rows, 1}
		mm.transposeInBands(turned, sums, rows, cols)
		mm.store(c.transposed(), turned, cols, rows, spare)
	case c.row == cols && sums.row == cols:
		mm.narrow(c, asFloat32(sums.data[:rows*cols]))
	case cols < 16: // short rows are narrowed together, and then parted
		room := argOf(spare, c.DType)
		narrowed := operand{&room, 0, sums.row, 1}
		mm.narrow(narrowed, asFloat32(sums.data[:(rows-1)*sums.row+cols]))
		compact(c, narrowed, rows, cols)
	default:
		for row := range rows {
			mm.narrow(c.from(row, 0), asFloat32(sums.data[row*sums.row:][:cols]))
		}
	}
}

// transposeInBands writes to few rows at a time, since they may be a power of two apart and share a set of the cache.
func (mm *multiplier[T]) transposeInBands(dst, src block[T], rows, cols int) {
	const height, width = 96, 8
	switch {
	case min(rows, cols) < width:
		copyElements(dst.data, src.data, dst.row, 1, src.row, cols, rows)
		return
	case dst.row < 2*height:
		transpose(mm.loops, dst.data, src.data, dst.row, src.row, rows, cols)
		return
	}
	for top := 0; top < rows; top += height {
		for left := 0; left < cols; left += width {
			left := min(left, cols-width)
			transpose(mm.loops, dst.from(left, top).data, src.from(top, left).data, dst.row, src.row, min(height, rows-top), width)
		}
	}
}

// narrow stores a row. If that is no multiple of a vector, it ends with one that overlaps the rest.
func (mm *multiplier[T]) narrow(to operand, from []float32) {
	const vector = 16
	kernel.Bound(to.offset+len(from)-1, to.Len)
	if last := len(from) - vector; last > 0 && last%vector != 0 {
		mm.halves.Narrow(to.from(0, last).address(), from[last:], to.DType)
		from = from[:len(from)-len(from)%vector]
	}
	mm.halves.Narrow(to.address(), from, to.DType)
}
