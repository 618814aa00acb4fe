package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

// Reducer is how a [Reduction] combines elements.
type Reducer int

// The reducers. NaN wins a Max or a Min.
const (
	Sum        Reducer = kernels.ReduceSum
	SumSquares Reducer = kernels.ReduceSumSquares
	Prod       Reducer = kernels.ReduceProduct
	Max        Reducer = kernels.ReduceMax
	Min        Reducer = kernels.ReduceMin
)

// Reduction combines floats or integers along an axis that is not empty.
type Reduction struct {
	Out Array // [Outer, Inner], of the type that X is computed in, or of I64 if the planner [Planner.Lengthens]
	X   Array
	Axis
	Reducer Reducer
}

// Lengthens reports whether a sum or a product of that narrower integer type may have a result of I64.
func (p Planner) Lengthens(element dtype.DType) bool {
	return p.Limits.SerialGroups && kernels.ReduceAsLongKernel.For(element) != nil
}

// Reduction queues one. A long axis is reduced in runs, and then their results are.
func (p Planner) Reduction(d Reduction) error {
	run := p.reductionRun(d.Axis)
	if d.Size <= run {
		return p.reduceRuns(&d, &d.Out, d.Size)
	}
	runs := ceilDiv(d.Size, run)
	partials, err := p.temporary(d.Out.DType, d.Outer*runs*d.Inner)
	if err != nil {
		return err
	}
	defer partials.Buffer.Free()
	if err := p.reduceRuns(&d, &partials, run); err != nil {
		return err
	}
	d.X, d.Size = partials, runs
	if d.Reducer == SumSquares {
		d.Reducer = Sum
	}
	return p.Reduction(d)
}

// reductionRun returns the most elements that one launch combines into one.
func (p Planner) reductionRun(axis Axis) int {
	const (
		acrossRows = 256 // one item adds them, so a longer run would lose precision
		alongRow   = 16 << 10
		shortest   = 1 << 10
	)
	switch {
	case axis.Inner != 1:
		return acrossRows
	case p.class() == gpuClass && axis.Size > alongRow:
		// A group takes a run, and a few long rows would make too few groups.
		even := axis.Outer * axis.Size / (busyItems / kernels.ReduceItems)
		return min(max(even, shortest), alongRow)
	}
	return alongRow
}

// reduceRuns leaves in out the result of each run of d's axis.
func (p Planner) reduceRuns(d *Reduction, out *Array, run int) error {
	if out.DType != d.X.DType.Wide() {
		flat := accel.Strided(out.Buffer, out.DType, out.Offset, []int{out.count()}, unitStride)
		args := kernels.ReduceAsLongArgs[accel.Arg]{Result: flat, X: d.X.arg(), Op: int(d.Reducer), Size: d.Size, Length: run, Inner: d.Inner}
		list := args.List(value)
		return p.launch(kernels.ReduceAsLongKernel.For(d.X.DType), out.count(), list[:])
	}
	args := kernels.ReduceArgs[accel.Arg]{Out: out.arg(), X: d.X.arg(), Op: int(d.Reducer), Size: d.Size, Length: run, Inner: d.Inner}
	list := args.List(value)
	return p.launch(kernels.ReduceKernel.For(d.X.DType), kernels.ReduceGroups(out.count(), run, d.Inner), list[:])
}

// ArgReduction finds where the largest or smallest of some floats or integers first is, along an axis that is not
// empty. NaN wins.
type ArgReduction struct {
	Out Array // [Outer, Inner], of I64
	X   Array
	Axis
	Largest bool
}

// ArgReduction queues one.
func (p Planner) ArgReduction(d ArgReduction) error {
	args := kernels.ArgReduceArgs[accel.Arg]{Out: d.Out.arg(), X: d.X.arg(), Largest: d.Largest, Size: d.Size, Inner: d.Inner}
	list := args.List(value)
	return p.launch(kernels.ArgReduceKernel.For(d.X.DType), kernels.ReduceGroups(d.Outer*d.Inner, d.Size, d.Inner), list[:])
}
