package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
)

// floats is an argument that is computed in float32, however it is stored.
type floats struct {
	*exec.Arg
	halves *simd.Halves
}

func (f floats) isNarrow() bool { return f.DType != dtype.F32 }

func (f floats) narrow(begin, n int) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(exec.Slice[dtype.Float16](f.Arg)[begin:][:n]))
}

// get returns n elements where they lie, or else widened into spare.
func (f floats) get(begin, n int, spare []float32) []float32 {
	if !f.isNarrow() {
		return exec.Slice[float32](f.Arg)[begin:][:n]
	}
	f.halves.Widen(spare[:n], f.narrow(begin, n), f.DType)
	return spare[:n]
}

// matrix is get for rows that are a stride apart. It returns their stride too.
func (f floats) matrix(begin, rows, cols, stride int, spare []float32) ([]float32, int) {
	if !f.isNarrow() {
		return f.get(begin, (rows-1)*stride+cols, nil), stride
	}
	for row := range rows {
		f.get(begin+row*stride, cols, spare[row*cols:])
	}
	return spare, cols
}

// room returns where to compute n elements, which put then stores.
func (f floats) room(begin, n int, spare []float32) []float32 {
	if f.isNarrow() {
		return spare[:n]
	}
	return f.get(begin, n, nil)
}

func (f floats) put(begin int, room []float32) {
	if f.isNarrow() {
		f.halves.Narrow(f.narrow(begin, len(room)), room, f.DType)
	}
}
