package cpu

import (
	"math"
	"unsafe"
)

// These pack bf16 operands for simd.Pairs. An odd last term is paired with zero.

func bitsOf(o operand, n int) []uint16 { return unsafe.Slice((*uint16)(o.address()), n) }

var zeroBits [blockWidth]uint16

// pairAcross pairs the neighbours in each row of src, whose rows are contiguous.
func pairAcross(dst []float32, dstRow int, src operand, rows, terms int) {
	for row := range rows {
		words := dst[row*dstRow:][:(terms+1)/2]
		words[len(words)-1] = 0
		copy(unsafe.Slice((*uint16)(unsafe.Pointer(&words[0])), terms), bitsOf(src.from(row, 0), terms))
	}
}

// pairDown pairs the neighbours in each column of src.
func (bw *blockWork[T]) pairDown(dst []float32, dstRow int, src operand, terms, cols int) {
	depth := (terms + 1) / 2
	if src.col != 1 && src.row == 1 {
		turned := asFloat32(bw.spare)
		pairAcross(turned, depth, src.transposed(), cols, terms)
		transpose(&bw.pairs.Matrix, dst, turned, dstRow, depth, cols, depth)
		return
	}
	length := (cols-1)*src.col + 1
	for pair := range depth {
		out, even, odd, oddStep := dst[pair*dstRow:][:cols], bitsOf(src.from(2*pair, 0), length), zeroBits[:], 0
		if 2*pair+1 < terms {
			odd, oddStep = bitsOf(src.from(2*pair+1, 0), length), src.col
		}
		if src.col == 1 {
			bw.pairs.Interleave(out, even, odd)
			continue
		}
		for i := range out {
			out[i] = math.Float32frombits(uint32(even[i*src.col]) | uint32(odd[i*oddStep])<<16)
		}
	}
}
