package cpu

import (
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
)

// reduce is kernels.Reduce for float32. It has every operation but the product
// along rows, and the sum down columns; the portable kernel does the rest.
type reduce struct {
	set      *simd.Set
	portable exec.Runner
}

// reduceColumns is how many columns are summed together.
const reduceColumns = 512

type reduction struct {
	out, x                        []float32
	op, size, length, inner, runs int
}

func reductionOf(c *exec.Call) (r reduction, tuned bool) {
	a := c.Args
	r = reduction{
		out: exec.Slice[float32](&a[0]), x: exec.Slice[float32](&a[1]),
		op: a[2].Int(), size: a[3].Int(), length: a[4].Int(), inner: a[5].Int(),
	}
	r.runs = ceilDiv(r.size, r.length)
	return r, r.op == kernels.ReduceSum || r.inner == 1 && r.op != kernels.ReduceProduct
}

// units counts the bands of up to reduceColumns results.
func (r *reduction) units() int { return len(r.out) / r.inner * ceilDiv(r.inner, reduceColumns) }

func (t *reduce) Split(c *exec.Call, threads int) int {
	r, tuned := reductionOf(c)
	if !tuned {
		return t.portable.Split(c, threads)
	}
	return c.SplitEvenly(r.units(), 2*grain/(max(r.length, 16)*min(r.inner, reduceColumns)))
}

func (t *reduce) Run(w *workers.Worker, c *exec.Call, piece int) {
	r, tuned := reductionOf(c)
	if !tuned {
		t.portable.Run(w, c, piece)
		return
	}
	bands := ceilDiv(r.inner, reduceColumns)
	first, last := c.Piece(r.units(), piece)
	for unit := first; unit < last; unit++ {
		result, column := unit/bands, unit%bands*reduceColumns
		begin := result % r.runs * r.length
		terms := min(r.length, r.size-begin)
		x := r.x[(result/r.runs*r.size+begin)*r.inner+column:]
		if r.inner == 1 {
			r.out[result] = t.along(r.op, x[:terms])
			continue
		}
		sums := r.out[result*r.inner+column:][:min(reduceColumns, r.inner-column)]
		t.set.SumDown(sums, x[:(terms-1)*r.inner+len(sums)], terms, r.inner)
	}
}

func (t *reduce) along(op int, x []float32) float32 {
	switch op {
	case kernels.ReduceSumSquares:
		return t.set.Deviation(x, 0)
	case kernels.ReduceMax:
		return t.set.Max(x)
	case kernels.ReduceMin:
		return t.set.Min(x)
	}
	if whole := len(x) &^ 63; whole >= grain/2 && t.set.SumQuarters != nil {
		return t.set.SumQuarters(x[:whole]) + t.set.Sum(x[whole:])
	}
	return t.set.Sum(x)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
