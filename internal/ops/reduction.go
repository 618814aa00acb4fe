package ops

import (
	"math"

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
		fewestRows = 16
	)
	switch {
	case axis.Inner != 1 && p.class() == gpuClass && axis.Size > acrossRows/2: // a few columns would make too few items
		return min(max(axis.Outer*axis.Size*axis.Inner/p.busyItems(), fewestRows), acrossRows)
	case axis.Inner != 1:
		return acrossRows
	case p.takesLongRows(axis.Size):
		return min(p.longRun(axis.Outer, axis.Size), 8*alongRow) // which its items share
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
	if d.Inner == 1 && d.Reducer != Prod && p.takesLongRows(run) {
		args := kernels.LongReduceArgs[accel.Arg]{Out: out.arg(), X: d.X.arg(), Op: int(d.Reducer), Size: d.Size, Length: run}
		list := args.List(value)
		return p.launch(kernels.LongReduceKernel.For(d.X.DType), out.count(), list[:])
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
	// With many columns, neighbouring items had better read neighbouring ones.
	if p.takesLongRows(d.Size) && (d.Inner == 1 || d.Outer*d.Inner < p.busyItems()/64) {
		return p.longArgReduction(&d)
	}
	args := kernels.ArgReduceArgs[accel.Arg]{Out: d.Out.arg(), X: d.X.arg(), Largest: d.Largest, Size: d.Size, Inner: d.Inner}
	list := args.List(value)
	return p.launch(kernels.ArgReduceKernel.For(d.X.DType), kernels.ReduceGroups(d.Outer*d.Inner, d.Size, d.Inner), list[:])
}

// longArgReduction finds the winner of each run, and then that of the winners.
func (p Planner) longArgReduction(d *ArgReduction) error {
	lines := d.Outer * d.Inner
	run := min(p.longRun(lines, d.Size), math.MaxInt32)
	all := ranking{d.X, d.Out.first(0)}
	result := ranking{Array{Buffer: d.X.Buffer, DType: d.X.DType.Wide(), Shape: noElements, Strides: noElements}, d.Out}
	if run >= d.Size {
		return p.argReduceRuns(d, &result, &all, d.Size, run)
	}
	runs := ceilDiv(d.Size, run)
	winners, err := p.temporaryRanking(d.X.DType.Wide(), lines*runs)
	defer winners.free()
	if err != nil {
		return err
	}
	if err := p.argReduceRuns(d, &winners, &all, d.Size, run); err != nil {
		return err
	}
	return p.argReduceRuns(d, &result, &winners, runs, runs)
}

func (p Planner) argReduceRuns(d *ArgReduction, to, from *ranking, size, run int) error {
	args := kernels.LongArgReduceArgs[accel.Arg]{
		Out: to.indices.arg(), Winners: to.values.arg(), X: from.values.arg(), Origins: from.indices.arg(),
		Largest: d.Largest, Size: size, Length: run, Inner: d.Inner,
	}
	list := args.List(value)
	return p.launch(kernels.LongArgReduceKernel.For(from.values.DType), to.indices.count(), list[:])
}
