package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

// floatsOf is an argument that is computed in T, however it is stored.
type floatsOf[T kernel.Float] struct {
	*exec.Arg
	halves *simd.Halves
}

type floats = floatsOf[float32]

func (f floatsOf[T]) isNarrow() bool { return f.DType.IsHalf() }

func (f floatsOf[T]) narrow(begin, n int) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(exec.Slice[dtype.Float16](f.Arg)[begin:][:n]))
}

// get returns n elements where they lie, or else widened into spare.
func (f floatsOf[T]) get(begin, n int, spare []T) []T {
	if !f.isNarrow() {
		return exec.Slice[T](f.Arg)[begin:][:n]
	}
	wide := asFloat32(spare[:n])
	bulk := bulkOf(n)
	f.halves.Widen(wide[:bulk], f.narrow(begin, n), f.DType)
	if bulk < n {
		f.halves.Widen(wide[n-bulkStep:], f.narrow(begin+n-bulkStep, bulkStep), f.DType)
	}
	return spare[:n]
}

// bulkStep is how many elements are converted at a time. Any that are left over are many times slower, so it is better
// to convert the last few again.
const bulkStep = 16

// bulkOf returns how many of n elements to convert first.
func bulkOf(n int) int {
	if n < bulkStep {
		return n
	}
	return n - n%bulkStep
}

// matrix is get for rows that are a stride apart. It returns their stride too.
func (f floatsOf[T]) matrix(begin, rows, cols, stride int, spare []T) ([]T, int) {
	if !f.isNarrow() || stride == cols {
		return f.get(begin, (rows-1)*stride+cols, spare), stride
	}
	for row := range rows {
		f.get(begin+row*stride, cols, spare[row*cols:])
	}
	return spare, cols
}

// room returns where to compute n elements, which put then stores.
func (f floatsOf[T]) room(begin, n int, spare []T) []T {
	if f.isNarrow() {
		return spare[:n]
	}
	return f.get(begin, n, nil)
}

func (f floatsOf[T]) put(begin int, room []T) {
	if !f.isNarrow() {
		return
	}
	wide, n := asFloat32(room), len(room)
	bulk := bulkOf(n)
	f.halves.Narrow(f.narrow(begin, n), wide[:bulk], f.DType)
	if bulk < n {
		f.halves.Narrow(f.narrow(begin+n-bulkStep, bulkStep), wide[n-bulkStep:], f.DType)
	}
}
