package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

var topKRows = map[dtype.DType]func(row){
	dtype.F32: topKRow[float32], dtype.F64: topKRow[float64], dtype.I64: topKRow[int64], dtype.I32: topKRow[int32], dtype.U8: topKRow[uint8],
}

// topKRow is kernels.TopK. It keeps the best so far as a heap in the results, and then sorts that.
func topKRow[T kernel.Number](r row) {
	const stepsPerYield = 256
	width, k, largest := r.Args[3].Int(), r.Args[4].Int(), r.Args[5].Int() != 0
	x := exec.Slice[T](&r.Args[2])[r.index*width:][:width]
	h := ranking[T]{exec.Slice[T](&r.Args[0])[r.index*k:][:k], exec.Slice[int64](&r.Args[1])[r.index*k:][:k], largest}
	steps := 0
	place := func(hole, size int, value T, index int) {
		if h.sink(hole, size, value, index); steps%stepsPerYield == stepsPerYield-1 {
			r.worker.Yield()
		}
		steps++
	}
	for i := k - 1; i >= 0; i-- {
		place(i, k, x[i], i)
	}

	sign := kernel.Select[float32](largest, 1, -1)
	r.inRuns(width-k, func(begin, end int) {
		for i, end := k+begin, k+end; i < end; {
			if r.Args[2].DType == dtype.F32 {
				i += r.set.SkipAtMost(r.of(2, width)[i:end], sign, sign*float32(h.values[0]))
			}
			for stop := min(i+r.set.F32.Lanes, end); i < stop; i++ {
				if kernels.Precedes(largest, x[i], i, h.values[0], int(h.indices[0])) {
					place(0, k, x[i], i)
				}
			}
		}
	})

	for last := k - 1; last > 0; last-- {
		value, index := h.values[last], h.indices[last]
		h.values[last], h.indices[last] = h.values[0], h.indices[0]
		place(0, last, value, int(index))
	}
}

// ranking is a heap whose root ranks last.
type ranking[T kernel.Number] struct {
	values  []T
	indices []int64
	largest bool
}

// sink puts an element at or below a hole in the first size entries.
func (h *ranking[T]) sink(hole, size int, value T, index int) {
	for child := 2*hole + 1; child < size; hole, child = child, 2*child+1 {
		if child+1 < size && kernels.Precedes(h.largest, h.values[child], int(h.indices[child]), h.values[child+1], int(h.indices[child+1])) {
			child++
		}
		if !kernels.Precedes(h.largest, value, index, h.values[child], int(h.indices[child])) {
			break
		}
		h.values[hole], h.indices[hole] = h.values[child], h.indices[child]
	}
	h.values[hole], h.indices[hole] = value, int64(index)
}
