package ops

import (
	"math"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

// IndexCopy copies whole slices of Src to where Index says along Out's axis. Of those that meet, the last wins.
type IndexCopy struct {
	Out   Array
	Src   Array // [Outer, indices, Inner], none of them 0
	Index Array // a vector of I64; one that is out of range is a fault
	Axis
}

// IndexCopy queues one. An item takes a whole line in order, unless that would leave a GPU idle.
func (p Planner) IndexCopy(d IndexCopy) error {
	const fewPicks = 16
	picks, lines := d.Index.count(), d.Outer*d.Inner
	if p.class() == hostClass || !p.Limits.Atomics32 || lines >= p.busyItems()/4 || picks <= fewPicks || picks > math.MaxInt32 {
		return p.copyRuns(&d, d.Src.empty(dtype.I32), picks)
	}
	last, err := p.temporary(dtype.I32, d.Size)
	if err != nil {
		return err
	}
	defer last.Buffer.Free()
	for _, reset := range []bool{true, false} {
		args := kernels.LastPickArgs[accel.Arg]{Index: d.Index.arg(), Last: last.arg(), Reset: reset}
		list := args.List(value)
		if err := p.launch(kernels.LastPickKernel, picks, list[:]); err != nil {
			return err
		}
	}
	return p.copyRuns(&d, last.arg(), 1)
}

func (p Planner) copyRuns(d *IndexCopy, last accel.Arg, run int) error {
	out, src := d.Out, d.Src
	out.DType = movedAs(out.DType)
	src.DType = out.DType
	args := kernels.IndexCopyArgs[accel.Arg]{
		Out: out.arg(), Src: src.arg(), Index: d.Index.arg(), Last: last, Size: d.Size, Inner: d.Inner, Run: run,
	}
	list := args.List(value)
	return p.launch(kernels.IndexCopyKernel.For(out.DType), d.Outer*ceilDiv(d.Index.count(), run)*d.Inner, list[:])
}

// movedAs returns a type of the same size that a device has if it has element.
func movedAs(element dtype.DType) dtype.DType {
	switch element.Size() {
	case 1:
		return dtype.U8
	case 4:
		return dtype.I32
	case 8:
		return dtype.I64
	}
	return kernels.Twin(element)
}
