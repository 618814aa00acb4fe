package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// reduce is kernels.Reduce for float32, where there is no machine code.
type reduce struct{ set *simd.Set }

func newReduce(set *simd.Set, element dtype.DType) exec.Runner {
	if element != dtype.F32 {
		return nil
	}
	return &reduce{set}
}

func (*reduce) takes(c *exec.Call) bool {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	return hasReducingLoop(&args)
}

// hasReducingLoop is true, in float32, of every operation but the product along rows, and of the sum down columns.
func hasReducingLoop(args *kernels.ReduceArgs[*exec.Arg]) bool {
	return args.X.DType == dtype.F32 && (args.Op == kernels.ReduceSum || args.Inner == 1 && args.Op != kernels.ReduceProduct)
}

// reduceColumns is how many columns are summed together.
const reduceColumns = 512

// reduceUnits counts the bands of up to reduceColumns results.
func reduceUnits(args *kernels.ReduceArgs[*exec.Arg]) int {
	return args.Out.Len / args.Inner * ceilDiv(args.Inner, reduceColumns)
}

func (*reduce) Split(c *exec.Call, _ int) int {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	return c.SplitEvenly(reduceUnits(&args), 2*grain/(max(args.Length, 16)*min(args.Inner, reduceColumns)))
}

func (t *reduce) Run(_ *workers.Worker, c *exec.Call, piece int) {
	args := kernels.ReduceArgsOf(c.Args, exec.Bits)
	out, inner := exec.Slice[float32](args.Out), args.Inner
	runs, bands := ceilDiv(args.Size, args.Length), ceilDiv(inner, reduceColumns)
	first, last := c.Piece(reduceUnits(&args), piece)
	for unit := first; unit < last; unit++ {
		result, column := unit/bands, unit%bands*reduceColumns
		begin := result % runs * args.Length
		terms := min(args.Length, args.Size-begin)
		x := exec.Slice[float32](args.X)[(result/runs*args.Size+begin)*inner+column:]
		if inner == 1 {
			out[result] = t.along(args.Op, x[:terms])
			continue
		}
		sums := out[result*inner+column:][:min(reduceColumns, inner-column)]
		copy(sums, x)
		for row := 1; row < terms; row++ {
			t.set.Add(sums, sums, x[row*inner:][:len(sums)])
		}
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
	return t.set.Sum(x)
}

// argReduce is kernels.ArgReduce for contiguous rows of float32.
type argReduce struct{ set *simd.Set }

func newArgReduce(set *simd.Set, element dtype.DType) exec.Runner {
	if element != dtype.F32 {
		return nil
	}
	return &argReduce{set}
}

func (*argReduce) takes(c *exec.Call) bool {
	return kernels.ArgReduceArgsOf(c.Args, exec.Bits).Inner == 1
}

func (*argReduce) Split(c *exec.Call, _ int) int {
	args := kernels.ArgReduceArgsOf(c.Args, exec.Bits)
	return c.SplitEvenly(args.Out.Len, rowsPerPiece(args.Size))
}

func (t *argReduce) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := kernels.ArgReduceArgsOf(c.Args, exec.Bits)
	out := exec.Slice[int64](args.Out)
	begin, end := c.Piece(len(out), piece)
	for index := begin; index < end; index++ {
		r := row{set: t.set, worker: w, index: index}
		x := r.of(args.X, args.Size)
		if args.Largest {
			out[index] = int64(r.find(x, r.peak(x)))
		} else {
			out[index] = int64(r.find(x, r.trough(x)))
		}
	}
}

// find returns where x first has a value or a NaN. It has one of those.
func (r row) find(x []float32, value float32) int {
	for begin := 0; ; begin += grain {
		for i, v := range x[begin:min(begin+grain, len(x))] {
			if v == value || kernel.IsNaN(v) {
				return begin + i
			}
		}
		r.worker.Yield()
	}
}
