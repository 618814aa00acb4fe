package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// isLarge reports whether counting finds k of a row sooner than a heap does.
func isLarge(k, width int) bool { return k >= 64 && width/k < 100 }

// newTopK returns kernels.TopK.
func newTopK(set *simd.Set, element dtype.DType) exec.Runner {
	run, ok := map[dtype.DType]func(band){
		dtype.F32: topKRows[float32], dtype.F64: topKRows[float64],
		dtype.I64: topKRows[int64], dtype.I32: topKRows[int32], dtype.U8: topKRows[uint8],
	}[element]
	if !ok {
		return nil
	}
	return &rows{set: set, run: run}
}

func topKRows[T kernel.Number](b band) {
	args := kernels.TopKArgsOf(b.args, exec.Bits)
	for r := range b.rows {
		if isLarge(args.K, args.Width) {
			selectAndSort[T](r, &args)
		} else {
			topKRow[T](r, &args)
		}
	}
}

// topKRow keeps the best so far as a heap in the results, and then sorts that.
func topKRow[T kernel.Number](r row, args *kernels.TopKArgs[*exec.Arg]) {
	const stepsPerYield = 256
	width, k, largest := args.Width, args.K, args.Largest
	x := exec.Slice[T](args.X)[r.index*width:][:width]
	h := ranking[T]{exec.Slice[T](args.Values)[r.index*k:][:k], exec.Slice[int64](args.Indices)[r.index*k:][:k], largest}
	steps := 0
	place := func(hole, size int, value T, index int) {
		h.sink(hole, size, value, index)
		steps++
		if steps%stepsPerYield == 0 {
			r.worker.Yield()
		}
	}
	for i := k - 1; i >= 0; i-- {
		place(i, k, x[i], i)
	}

	r.inRuns(width-k, func(begin, end int) {
		for i := k + begin; i < k+end; i++ {
			if kernels.Precedes(largest, x[i], i, h.values[0], int(h.indices[0])) {
				place(0, k, x[i], i)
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
