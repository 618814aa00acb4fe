package cpu

import (
	"unsafe"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/kernel"
)

// operand is a matrix within an argument. Offset and strides are in elements.
type operand struct {
	*exec.Arg
	offset, row, col int
}

// from returns the part of the matrix that starts at an element.
func (o operand) from(row, col int) operand {
	o.offset += row*o.row + col*o.col
	return o
}

func (o operand) transposed() operand {
	o.row, o.col = o.col, o.row
	return o
}

func (o operand) address() unsafe.Pointer { return unsafe.Add(o.Data, o.offset*o.DType.Size()) }

// block is a matrix of the type that it is computed in.
type block[T kernel.Float] struct {
	data     []T
	row, col int
}

// from returns the part of the block that starts at an element.
func (b block[T]) from(row, col int) block[T] {
	b.data = b.data[row*b.row+col*b.col:]
	return b
}

func sizeOf[T kernel.Float]() int { return int(unsafe.Sizeof(T(0))) }

func inPlace[T kernel.Float](o operand) block[T] {
	return block[T]{exec.Slice[T](o.Arg)[o.offset:], o.row, o.col}
}

// gather copies a rows by cols block of src into rows of dst, widening it if it
// is stored narrow. The rows of dst have room for whole vectors.
func (bw *blockWork[T]) gather(dst []T, dstRow int, src operand, rows, cols int) {
	if src.DType.IsHalf() {
		bw.widen(dst, dstRow, src, rows, cols)
		return
	}
	from := inPlace[T](src).data
	switch {
	case src.col == 1 && bw.loops.CopyRows != nil:
		_, _ = dst[(rows-1)*dstRow+ceilDiv(cols, bw.loops.Lanes)*bw.loops.Lanes-1], from[(rows-1)*src.row+cols-1]
		bw.loops.CopyRows(&dst[0], &from[0], dstRow*bw.size(), src.row*bw.size(), rows, cols)
	case src.col == 1:
		for row := range rows {
			copy(dst[row*dstRow:][:cols], from[row*src.row:])
		}
	case src.row == 1:
		transpose(bw.loops, dst, from, dstRow, src.col, cols, rows)
	default:
		for row := range rows {
			for col := range cols {
				dst[row*dstRow+col] = from[row*src.row+col*src.col]
			}
		}
	}
}

func (bw *blockWork[T]) widen(dst []T, dstRow int, src operand, rows, cols int) {
	switch {
	case src.col == 1:
		for row := range rows {
			bw.halves.Widen(asFloat32(dst[row*dstRow:][:cols]), src.from(row, 0).address(), src.DType)
		}
	case src.row == 1:
		bw.widen(bw.spare, rows, src.transposed(), cols, rows)
		transpose(bw.loops, dst, bw.spare, dstRow, rows, cols, rows)
	default:
		for row := range rows {
			for col := range cols {
				bw.halves.Widen(asFloat32(dst[row*dstRow+col:][:1]), src.from(row, col).address(), src.DType)
			}
		}
	}
}

// asFloat32 is for code that runs only where T is float32.
func asFloat32[T kernel.Float](s []T) []float32 { return any(s).([]float32) }
