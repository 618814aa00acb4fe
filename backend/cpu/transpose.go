package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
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

// transposingCopy copies float32 elements, in square blocks when the source is a
// transposed matrix. Going row by row would use one element of each cache line.
type transposingCopy struct{ matrix *simd.Matrix[float32] }

const transposeBlock = 64

func (*transposingCopy) takes(c *exec.Call) bool {
	args := kernels.ConvertArgsOf(c.Args)
	dst, src := args.Result, args.X
	return len(c.Shape) == 2 && dst.Strides == nil && src.Strides != nil && src.Strides[0] == 1 &&
		dst.DType == dtype.F32 && src.DType == dtype.F32 && min(c.Shape[0], c.Shape[1]) >= 8
}

func (*transposingCopy) Split(c *exec.Call, _ int) int {
	return c.SplitEvenly(c.Shape[0], transposeBlock*max(1, grain/(transposeBlock*c.Shape[1])))
}

func (t *transposingCopy) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := kernels.ConvertArgsOf(c.Args)
	dst, src := exec.Slice[float32](args.Result), exec.Slice[float32](args.X)
	cols, srcRow := c.Shape[1], args.X.Strides[1]
	begin, end := c.Piece(c.Shape[0], piece)
	for row := begin; row < end; row += transposeBlock {
		for col := 0; col < cols; col += transposeBlock {
			transpose(t.matrix, dst[row*cols+col:], src[col*srcRow+row:], cols, srcRow,
				min(transposeBlock, cols-col), min(transposeBlock, end-row))
			w.Yield()
		}
	}
}
