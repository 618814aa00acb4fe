package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// row is one row of a call. Its methods are the set's loops, taken in runs, since
// Go cannot interrupt assembly however long the row is.
type row struct {
	set    *simd.Set
	worker *workers.Worker
	index  int
}

// of returns the row of a float32 argument.
func (r row) of(arg *exec.Arg, width int) []float32 {
	return exec.Slice[float32](arg)[r.index*width:][:width]
}

// label returns the row's element of an argument, and faults unless it is below width.
func (r row) label(arg *exec.Arg, width int) int {
	return kernel.Bound(int(exec.Slice[int64](arg)[r.index]), width)
}

func (r row) floats(arg *exec.Arg) floats { return floats{arg, &r.set.Halves} }

// widened returns where to compute the row of out, the row of x, and scratch memory for another. The first two are
// the same memory if they are stored narrow.
func (r row) widened(out, x *exec.Arg, width int) (result, operand, spare []float32) {
	if out.DType == dtype.F32 {
		return r.of(out, width), r.of(x, width), nil
	}
	room := arenaOf(r.worker)
	operand = r.floats(x).get(r.index*width, width, room.take(width))
	return operand, operand, room
}

func (r row) inRuns(n int, do func(begin, end int)) {
	for begin := 0; begin < n; begin += grain {
		if begin > 0 {
			r.worker.Yield()
		}
		do(begin, min(begin+grain, n))
	}
}

func (r row) peak(x []float32) float32 {
	peak := x[0]
	r.inRuns(len(x), func(i, j int) { peak = max(peak, r.set.Max(x[i:j])) })
	return peak
}

func (r row) trough(x []float32) float32 {
	least := x[0]
	r.inRuns(len(x), func(i, j int) { least = min(least, r.set.Min(x[i:j])) })
	return least
}

func (r row) sum(x []float32) (sum float32) {
	r.inRuns(len(x), func(i, j int) { sum += r.set.Sum(x[i:j]) })
	return sum
}

func (r row) dot(x, y []float32) (sum float32) {
	r.inRuns(len(x), func(i, j int) { sum += r.set.Dot(x[i:j], y[i:j]) })
	return sum
}

func (r row) deviation(x []float32, centre float32) (sum float32) {
	r.inRuns(len(x), func(i, j int) { sum += r.set.Deviation(x[i:j], centre) })
	return sum
}

func (r row) expSum(out, x []float32, shift float32) (sum float32) {
	r.inRuns(len(out), func(i, j int) { sum += r.set.ExpSum(out[i:j], x[i:j], shift) })
	return sum
}

func (r row) affine(out, x []float32, shift, scale float32) {
	r.inRuns(len(out), func(i, j int) { r.set.Affine(out[i:j], x[i:j], shift, scale) })
}

func (r row) add(out, a, b []float32) {
	r.inRuns(len(out), func(i, j int) { r.set.Add(out[i:j], a[i:j], b[i:j]) })
}

func (r row) mul(out, a, b []float32) {
	r.inRuns(len(out), func(i, j int) { r.set.Mul(out[i:j], a[i:j], b[i:j]) })
}
