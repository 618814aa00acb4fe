package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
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
			if m.Transpose8(&dst[left*dstRow+top], &src[top*srcRow+left], dstRow*size, srcRow*size, height, width); left+width == cols {
				break
			}
		}
		if top+height == rows {
			return
		}
	}
}

// transposingCopy copies float32 elements, in square blocks when the source is a
// transposed matrix. Going row by row would use one element of each cache line.
type transposingCopy struct {
	exec.Runner
	matrix *simd.Matrix[float32]
}

const transposeBlock = 64

func isTransposition(c *exec.Call) bool {
	dst, src := &c.Args[0], &c.Args[1]
	return len(c.Shape) == 2 && dst.Strides == nil && src.Strides != nil && src.Strides[0] == 1 &&
		dst.DType == dtype.F32 && src.DType == dtype.F32 && min(c.Shape[0], c.Shape[1]) >= 8
}

func (t *transposingCopy) Split(c *exec.Call, threads int) int {
	if !isTransposition(c) {
		return t.Runner.Split(c, threads)
	}
	return c.SplitEvenly(c.Shape[0], transposeBlock*max(1, grain/(transposeBlock*c.Shape[1])))
}

func (t *transposingCopy) Run(w *workers.Worker, c *exec.Call, piece int) {
	if !isTransposition(c) {
		t.Runner.Run(w, c, piece)
		return
	}
	dst, src := exec.Slice[float32](&c.Args[0]), exec.Slice[float32](&c.Args[1])
	cols, srcRow := c.Shape[1], c.Args[1].Strides[1]
	begin, end := c.Piece(c.Shape[0], piece)
	for row := begin; row < end; row += transposeBlock {
		for col := 0; col < cols; col += transposeBlock {
			transpose(t.matrix, dst[row*cols+col:], src[col*srcRow+row:], cols, srcRow,
				min(transposeBlock, cols-col), min(transposeBlock, end-row))
			w.Yield()
		}
	}
}
