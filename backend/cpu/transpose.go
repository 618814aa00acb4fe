package cpu

import (
	"unsafe"

	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

// transpose writes the transpose of a rows by cols block of src to dst.
func transpose[T kernel.Float](m *simd.Matrix[T], dst, src []T, dstRow, srcRow, rows, cols int) {
	_, _ = dst[(cols-1)*dstRow+rows-1], src[(rows-1)*srcRow+cols-1]
	if m.Transpose8 == nil || rows < 8 || cols < 8 {
		for row := range rows {
			for col := range cols {
				dst[col*dstRow+row] = src[row*srcRow+col]
			}
		}
		return
	}
	// A side that is no multiple of 8 ends with a part that overlaps the first.
	size := int(unsafe.Sizeof(src[0]))
	for top, height := 0, rows&^7; ; top, height = rows-8, 8 {
		for left, width := 0, cols&^7; ; left, width = cols-8, 8 {
			m.Transpose8(&dst[left*dstRow+top], &src[top*srcRow+left], dstRow*size, srcRow*size, height, width)
			if left+width == cols {
				break
			}
		}
		if top+height == rows {
			return
		}
	}
}
