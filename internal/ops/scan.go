package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// CumSum gives the running sums along an axis of X, which is F32, F64 or I64, and not empty.
type CumSum struct {
	Out, X Array
	Axis
}

// CumSum queues one. A long axis is taken in runs, each of which starts from the running sum of the runs' own sums.
func (p Planner) CumSum(d CumSum) error {
	run := p.scanRun(&d)
	if d.Size <= run {
		return p.scanRuns(&d, d.X.empty(d.X.DType), d.Size)
	}
	runs := Axis{Outer: d.Outer, Size: ceilDiv(d.Size, run), Inner: d.Inner}
	sums, err := p.temporary(d.X.DType, runs.Outer*runs.Size*runs.Inner)
	if err != nil {
		return err
	}
	defer sums.Buffer.Free()
	totals, err := p.temporary(d.X.DType, sums.count())
	if err != nil {
		return err
	}
	defer totals.Buffer.Free()
	if err := p.reduceRuns(&Reduction{X: d.X, Axis: d.Axis, Reducer: Sum}, &sums, run); err != nil {
		return err
	}
	if err := p.CumSum(CumSum{Out: totals, X: sums, Axis: runs}); err != nil {
		return err
	}
	return p.scanRuns(&d, totals.arg(), run)
}

// scanRun returns the most elements that one item, or one group of a GPU, adds up.
func (p Planner) scanRun(d *CumSum) int {
	switch {
	case d.Inner != 1:
		return 256
	case p.class() == gpuClass:
		return min(p.longRun(d.Outer, d.Size), 64<<10)
	case d.X.DType.IsInteger():
		return 64 << 10 // no precision is at stake, so runs only let threads share a row
	}
	return 4096
}

func (p Planner) scanRuns(d *CumSum, totals accel.Arg, run int) error {
	const cacheLine = 32 // elements, up to which neighbouring items may as well read different ones
	if d.Inner == 1 && p.class() == gpuClass && run > cacheLine {
		args := kernels.LongScanArgs[accel.Arg]{Out: d.Out.arg(), X: d.X.arg(), Totals: totals, Size: d.Size, Length: run}
		list := args.List(value)
		return p.launch(kernels.LongScanKernel.For(d.X.DType), d.Outer*ceilDiv(d.Size, run), list[:])
	}
	args := kernels.ScanRunsArgs[accel.Arg]{Out: d.Out.arg(), X: d.X.arg(), Totals: totals, Size: d.Size, Length: run, Inner: d.Inner}
	list := args.List(value)
	return p.launch(kernels.ScanRunsKernel.For(d.X.DType), d.Outer*ceilDiv(d.Size, run)*d.Inner, list[:])
}
