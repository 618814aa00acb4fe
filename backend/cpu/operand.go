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

// sized gives a side of one element the stride 1, so that a vector is contiguous across.
func (o operand) sized(rows, cols int) operand {
	if rows == 1 {
		o.row = 1
	}
	if cols == 1 {
		o.col = 1
	}
	return o
}

// span returns the elements from the first of a block to its last.
func (o operand) span(rows, cols int) int { return (rows-1)*o.row + (cols-1)*o.col + 1 }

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

func (b block[T]) transposed() block[T] {
	b.row, b.col = b.col, b.row
	return b
}

func (b block[T]) bytes() *byte { return (*byte)(unsafe.Pointer(&b.data[0])) }

func sizeOf[T kernel.Float]() int { return int(unsafe.Sizeof(T(0))) }

func inPlace[T kernel.Float](o operand) block[T] {
	return block[T]{exec.Slice[T](o.Arg)[o.offset:], o.row, o.col}
}

// factors is some rows of a, as tiles take them. The strides are in bytes.
type factors[T kernel.Float] struct {
	first    *T
	row, col int
}

func factorsOf[T kernel.Float](a block[T]) factors[T] {
	return factors[T]{&a.data[0], a.row * sizeOf[T](), a.col * sizeOf[T]()}
}

func (a factors[T]) from(row, col int) factors[T] {
	a.first = (*T)(unsafe.Add(unsafe.Pointer(a.first), row*a.row+col*a.col))
	return a
}

// carve takes n elements, which start on a cache line, from the front of scratch memory.
func carve[T kernel.Float](scratch *[]T, n int) []T {
	part := (*scratch)[:n:n]
	*scratch = (*scratch)[roundUp(n, 16):]
	return part
}

// asFloat32 is for code that runs only where T is float32.
func asFloat32[T kernel.Float](s []T) []float32 { return *(*[]float32)(unsafe.Pointer(&s)) }
