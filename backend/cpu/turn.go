package cpu

import (
	"unsafe"

	"github.com/accel/accel/internal/host/simd"
)

// turn writes the transpose of a rows by cols block of elements of any size, bit for bit. The strides are in elements.
func turn(set *simd.Set, dst, src unsafe.Pointer, size, dstRow, srcRow, rows, cols int) {
	b := turning{dstRow, srcRow, rows, cols}
	switch {
	case size == 4 && set.F32.Transpose8 != nil && min(rows, cols) >= 8:
		to, from := blocksOf[float32](b, dst, src)
		transpose(&set.F32, to, from, dstRow, srcRow, rows, cols)
	case size == 2 && min(rows, cols) >= 4:
		b.turnHalves(dst, src)
	case size == 1:
		turnWords[uint8](b, dst, src)
	case size == 2:
		turnWords[uint16](b, dst, src)
	case size == 4:
		turnWords[uint32](b, dst, src)
	default:
		turnWords[uint64](b, dst, src)
	}
}

// turning is the geometry of a transposition.
type turning struct{ dstRow, srcRow, rows, cols int }

type word interface {
	uint8 | uint16 | uint32 | uint64 | float32
}

func blocksOf[T word](b turning, dst, src unsafe.Pointer) (to, from []T) {
	return unsafe.Slice((*T)(dst), (b.cols-1)*b.dstRow+b.rows), unsafe.Slice((*T)(src), (b.rows-1)*b.srcRow+b.cols)
}

// turnWords goes along four rows of the source at a time, or along its columns if they are much longer.
func turnWords[T word](b turning, dst, src unsafe.Pointer) {
	to, from := blocksOf[T](b, dst, src)
	if b.cols < 8 && b.rows > b.cols {
		for col := range b.cols {
			line := to[col*b.dstRow:][:b.rows]
			for row := range line {
				line[row] = from[row*b.srcRow+col]
			}
		}
		return
	}
	row := 0
	for line := func(i int) []T { return from[(row+i)*b.srcRow:][:b.cols] }; row+4 <= b.rows; row += 4 {
		first, second, third, fourth := line(0), line(1), line(2), line(3)
		for col, at := 0, row; col < len(first); col, at = col+1, at+b.dstRow {
			four := (*[4]T)(to[at : at+4])
			four[0], four[1], four[2], four[3] = first[col], second[col], third[col], fourth[col]
		}
	}
	for ; row < b.rows; row++ {
		for col, element := range from[row*b.srcRow:][:b.cols] {
			to[col*b.dstRow+row] = element
		}
	}
}

// turnHalves takes squares of four by four, a row of one to a word. The last along each side may overlap the one before.
func (b turning) turnHalves(dst, src unsafe.Pointer) {
	dstRow, srcRow := 2*b.dstRow, 2*b.srcRow
	four := func(p unsafe.Pointer, offset int) *uint64 { return (*uint64)(unsafe.Add(p, offset)) }
	for top := 0; top < b.rows; top += 4 {
		row := min(top, b.rows-4)
		for left := 0; left < b.cols; left += 4 {
			col := min(left, b.cols-4)
			from, to := unsafe.Add(src, row*srcRow+2*col), unsafe.Add(dst, col*dstRow+2*row)
			w, x := exchange(*four(from, 0), *four(from, srcRow), 16, 0x0000ffff0000ffff)
			y, z := exchange(*four(from, 2*srcRow), *four(from, 3*srcRow), 16, 0x0000ffff0000ffff)
			*four(to, 0), *four(to, 2*dstRow) = exchange(w, y, 32, 0xffffffff)
			*four(to, dstRow), *four(to, 3*dstRow) = exchange(x, z, 32, 0xffffffff)
		}
	}
}

// exchange swaps the bits of b under a mask with those of a that are so much higher.
func exchange(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
	differing := (a>>shift ^ b) & mask
	return a ^ differing<<shift, b ^ differing
}
