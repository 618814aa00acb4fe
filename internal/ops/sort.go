package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

// Sort orders each row of X, which is F32, F64, I32, I64 or U64, and not empty. NaN is above every number, and equal
// elements keep their order.
type Sort struct {
	Values  Array
	Indices Array // of I64
	X       Array
	Rows
	Descending bool
}

// ranking is values, each with where in its row it was.
type ranking struct{ values, indices Array }

func (p Planner) temporaryRanking(x *Array) (r ranking, err error) {
	if r.values, err = p.temporary(x.DType, x.count()); err == nil {
		r.indices, err = p.temporary(dtype.I64, x.count())
	}
	return r, err
}

func (r *ranking) free() {
	r.values.Buffer.Free()
	r.indices.Buffer.Free()
}

// Sort queues one. On a processor an item sorts a whole row. Elsewhere it sorts a short run, and further launches
// merge those.
func (p Planner) Sort(d Sort) error {
	const longestRun = 16
	result := ranking{d.Values, d.Indices}
	spare, err := p.temporaryRanking(&d.X)
	defer spare.free()
	if err != nil {
		return err
	}
	if p.Limits.SerialGroups || d.Width <= longestRun {
		return p.sortRuns(&d, &result, &spare, d.Width)
	}

	runs, err := p.temporaryRanking(&d.X)
	defer runs.free()
	if err != nil {
		return err
	}
	if err := p.sortRuns(&d, &runs, &spare, longestRun); err != nil {
		return err
	}
	run := longestRun
	for ; 2*run < d.Width; run *= 2 {
		if err := p.mergeRuns(&d, &spare, &runs, run); err != nil {
			return err
		}
		runs, spare = spare, runs
	}
	return p.mergeRuns(&d, &result, &runs, run)
}

func (p Planner) sortRuns(d *Sort, to, spare *ranking, run int) error {
	args := kernels.SortRunsArgs[accel.Arg]{
		Values: to.values.arg(), Indices: to.indices.arg(), SpareValues: spare.values.arg(), SpareIndices: spare.indices.arg(),
		X: d.X.arg(), Width: d.Width, Run: run, Descending: d.Descending,
	}
	list := args.List(value)
	return p.launch(kernels.SortRunsKernel.For(d.X.DType), d.Count*ceilDiv(d.Width, run), list[:])
}

func (p Planner) mergeRuns(d *Sort, to, from *ranking, run int) error {
	args := kernels.MergeRunsArgs[accel.Arg]{
		Values: to.values.arg(), Indices: to.indices.arg(), X: from.values.arg(), Places: from.indices.arg(),
		Width: d.Width, Run: run, Descending: d.Descending,
	}
	list := args.List(value)
	return p.launch(kernels.MergeRunsKernel.For(d.X.DType), d.Count*ceilDiv(d.Width, kernels.SortStrip), list[:])
}

// PrefersSort reports whether the first k elements of a row are found sooner by a [Sort] than by a [TopK], which
// takes a step for each.
func (p Planner) PrefersSort(k int) bool {
	if p.Limits.SerialGroups {
		return k > 1024
	}
	return k > 32
}
