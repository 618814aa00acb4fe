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
