package ops

import (
	"math/bits"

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

func (p Planner) temporaryRanking(element dtype.DType, count int) (r ranking, err error) {
	if r.values, err = p.temporary(element, count); err == nil {
		r.indices, err = p.temporary(dtype.I64, count)
	}
	return r, err
}

func (r *ranking) free() {
	r.values.Buffer.Free()
	r.indices.Buffer.Free()
}

// Sort queues one. On a processor an item sorts a whole row. On a GPU a group sorts a tile of one, or else an item sorts a short
// run, and further launches merge those.
func (p Planner) Sort(d Sort) error {
	result, inTiles := ranking{d.Values, d.Indices}, p.sortsTiles(d.X.DType)
	run := 16
	if inTiles {
		run = kernels.SortTile
	}
	all := ranking{d.X, d.Indices.first(0)}
	if inTiles && d.Width <= run {
		return p.sortTiles(&result, &all, d.Rows, d.Width, d.Descending)
	}
	spare, err := p.temporaryRanking(d.X.DType, d.X.count())
	defer spare.free()
	if err != nil {
		return err
	}
	if p.Limits.SerialGroups || d.Width <= run {
		return p.sortRuns(&d, &result, &spare, d.Width)
	}

	runs, err := p.temporaryRanking(d.X.DType, d.X.count())
	defer runs.free()
	switch {
	case err != nil:
	case inTiles:
		err = p.sortTiles(&runs, &all, d.Rows, run, d.Descending)
	default:
		err = p.sortRuns(&d, &runs, &spare, run)
	}
	if err != nil {
		return err
	}
	for ; 2*run < d.Width; run *= 2 {
		if err := p.mergeRuns(&d, &spare, &runs, run); err != nil {
			return err
		}
		runs, spare = spare, runs
	}
	return p.mergeRuns(&d, &result, &runs, run)
}

func (p Planner) sortsTiles(element dtype.DType) bool {
	return p.takesTiles(kernels.SortTile * (element.Size() + dtype.I32.Size()))
}

// sortTiles keeps so many of each tile of a row. The places that it gives are the indices that it is given, unless those are empty.
func (p Planner) sortTiles(to, from *ranking, rows Rows, keep int, descending bool) error {
	run := min(1<<bits.Len(uint(rows.Width-1)), kernels.SortTile)
	args := kernels.SortTilesArgs[accel.Arg]{
		Values: to.values.arg(), Indices: to.indices.arg(), X: from.values.arg(), Origins: from.indices.arg(),
		Rows: rows.Count, Width: rows.Width, Run: run, Keep: keep, Descending: descending,
	}
	list := args.List(value)
	return p.launch(kernels.SortTilesKernel.For(from.values.DType), ceilDiv(rows.Count*ceilDiv(rows.Width, run), kernels.SortTile/run), list[:])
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
	return k > 32 && !p.sortsTiles(dtype.F64) // with which a TopK is never slower
}
