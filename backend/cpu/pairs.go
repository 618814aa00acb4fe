package cpu

import (
	"unsafe"

	"github.com/accel/accel/kernel"
)

// These pack bf16 operands for simd.Pairs. An odd last term is paired with zero.

// zeroBits is as long as any row that is paired.
var zeroBits [64]uint16

// pairAcross pairs the neighbours in each row of src, whose rows are contiguous.
func pairAcross[T kernel.Float](dst block[T], src operand, rows, terms int) {
	for row := range rows {
		words := dst.data[row*dst.row:][:(terms+1)/2]
		words[len(words)-1] = 0
		copy(unsafe.Slice((*uint16)(unsafe.Pointer(&words[0])), terms), bitsOf[uint16](src.from(row, 0)))
	}
}

// pairDown pairs the neighbours in each column of src, which is no wider than a tile.
func (bw *blockWork[T]) pairDown(dst block[T], src operand, terms, cols int) {
	depth := (terms + 1) / 2
	switch {
	case src.col == 1:
		if terms > 1 {
			bw.interleave(dst, src, src.from(1, 0), 2*src.row, terms/2, cols)
		}
		if terms%2 == 1 {
			bw.interleave(dst.from(depth-1, 0), src.from(terms-1, 0), operand{}, 0, 1, cols)
		}
	case src.row == 1:
		turned := block[T]{bw.spare, roundUp(depth, 16), 1}
		pairAcross(turned, src.transposed(), cols, terms)
		bw.transposePadded(dst, turned, cols, depth)
	default:
		room := argOf(bw.spare, src.DType)
		compact(operand{&room, 0, cols, 1}, src, terms, cols)
		bw.pairDown(dst, operand{&room, 0, cols, 1}, terms, cols)
	}
}

// interleave pairs the elements of contiguous rows, which are a stride apart. If odd has no array, there is one row.
func (mm *multiplier[T]) interleave(dst block[T], even, odd operand, stride, rows, cols int) {
	last := (rows-1)*stride + cols - 1
	second := zeroBits[:]
	if odd.Arg != nil {
		second = bitsOf[uint16](odd)
	}
	first := bitsOf[uint16](even)
	_, _, _ = first[last], second[last], dst.data[(rows-1)*dst.row+roundUp(cols, mm.blocks.Lanes)-1]
	mm.pairs.Interleave(&asFloat32(dst.data)[0], &first[0], &second[0], 4*dst.row, 2*stride, rows, cols)
}
