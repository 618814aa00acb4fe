package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// TopK finds the K largest or smallest elements of each row of X, in order. X is of a type that is computed as it is
// stored. NaN is above every number, and the earlier of two equals comes first.
type TopK struct {
	Values  Array // K a row
	Indices Array // K a row, of I64
	X       Array
	Rows
	K       int // at most the width
	Largest bool
}

// TopK queues one.
func (p Planner) TopK(d TopK) error {
	switch {
	case d.K == 0 || !p.sortsTiles(d.X.DType):
	case d.K <= kernels.SortTile/2 || d.Width <= kernels.SortTile:
		return p.topOfTiles(&d, &ranking{d.X, d.Indices.first(0)}, d.Width)
	case kernels.MergeRunsKernel.For(d.X.DType) != nil:
		return p.topOfSorted(&d)
	}
	args := kernels.TopKArgs[accel.Arg]{
		Values: d.Values.arg(), Indices: d.Indices.arg(), X: d.X.arg(), Width: d.Width, K: d.K, Largest: d.Largest,
	}
	groups := d.Count
	if d.K == 0 {
		groups = 0
	}
	list := args.List(value)
	return p.launch(kernels.TopKKernel.For(d.X.DType), groups, list[:])
}

// topOfTiles keeps the first K of each tile of some candidates, until those of a row fit in one.
func (p Planner) topOfTiles(d *TopK, candidates *ranking, width int) error {
	rows := Rows{d.Count, width}
	if width <= kernels.SortTile {
		return p.sortTiles(&ranking{d.Values, d.Indices}, candidates, rows, d.K, d.Largest)
	}
	left := kernels.KeptWidth(width, kernels.SortTile, d.K)
	kept, err := p.temporaryRanking(d.X.DType, d.Count*left)
	defer kept.free()
	if err != nil {
		return err
	}
	if err := p.sortTiles(&kept, candidates, rows, d.K, d.Largest); err != nil {
		return err
	}
	return p.topOfTiles(d, &kept, left)
}

func (p Planner) topOfSorted(d *TopK) error {
	sorted, err := p.temporaryRanking(d.X.DType, d.X.count())
	defer sorted.free()
	if err != nil {
		return err
	}
	if err := p.Sort(Sort{Values: sorted.values, Indices: sorted.indices, X: d.X, Rows: d.Rows, Descending: d.Largest}); err != nil {
		return err
	}
	shape, strides := []int{d.Count, d.K}, []int{d.Width, 1}
	if err := p.copy(d.Values.reshaped(shape...), sorted.values.view(0, shape, strides)); err != nil {
		return err
	}
	return p.copy(d.Indices.reshaped(shape...), sorted.indices.view(0, shape, strides))
}
