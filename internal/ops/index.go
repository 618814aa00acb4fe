package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

// In this file indices are I64, and one that is out of range is a fault.

// Gather picks elements along an axis of X.
type Gather struct {
	Out, Index Array // of one shape, which is [Outer, Picks, Inner] in effect, and with any strides
	X          Array
	Axis
	Picks int
}

// Gather queues one.
func (p Planner) Gather(d Gather) error {
	args := kernels.GatherArgs[accel.Arg]{
		Result: d.Out.arg(), Index: d.Index.arg(), X: d.X.arg(), Size: d.Size, Picks: d.Picks, Inner: d.Inner,
	}
	list := args.List(value)
	return p.Stream.Launch(kernels.GatherKernel.For(d.Out.DType), d.Out.Shape, list[:]...)
}

// IndexSelect picks whole slices along an axis of X.
type IndexSelect struct {
	Out      Array // [Outer, indices, Inner] in effect, with any strides
	X, Index Array
	Axis
}

// IndexSelect queues one.
func (p Planner) IndexSelect(d IndexSelect) error {
	args := kernels.IndexSelectArgs[accel.Arg]{Result: d.Out.arg(), Index: d.Index.arg(), X: d.X.arg(), Size: d.Size, Inner: d.Inner}
	list := args.List(value)
	return p.Stream.Launch(kernels.IndexSelectKernel.For(d.Out.DType), d.Out.Shape, list[:]...)
}

// ScatterAdd adds Src into Out where Index says along Out's axis. Their type is one that is computed as it is
// stored. Terms that meet are added in the order of the index.
type ScatterAdd struct {
	Out   Array
	Src   Array // [Outer, Picks, Inner], none of them 0
	Index Array // like Src, or just [Picks] if it is Shared
	Axis
	Picks  int
	Shared bool
}

// ScatterAdd queues one. An item adds a whole line, unless the lines are long and too few to fill a GPU.
func (p Planner) ScatterAdd(d ScatterAdd) error {
	const longLine = 256
	if p.sortsTiles(dtype.I64) && d.Picks >= longLine && d.Outer*d.Inner < p.busyItems()/8 {
		return p.sortedScatterAdd(&d)
	}
	args := kernels.ScatterAddArgs[accel.Arg]{
		Out: d.Out.arg(), Src: d.Src.arg(), Index: d.Index.arg(), Size: d.Size, Picks: d.Picks, Inner: d.Inner, Shared: d.Shared,
	}
	list := args.List(value)
	return p.launch(kernels.ScatterAddKernel.For(d.Out.DType), kernels.ItemGroups(d.Outer*d.Inner), list[:])
}

// sortedScatterAdd sorts each line of the index, so that the terms that meet are neighbours and one item can add them in order.
func (p Planner) sortedScatterAdd(d *ScatterAdd) error {
	lines := d.Index
	if !d.Shared && d.Inner > 1 {
		turned, err := p.temporary(dtype.I64, d.Index.count())
		if err != nil {
			return err
		}
		defer turned.Buffer.Free()
		lines = turned.reshaped(d.Outer, d.Inner, d.Picks)
		if err := p.copy(lines, d.Index.view(0, lines.Shape, []int{d.Picks * d.Inner, 1, d.Inner})); err != nil {
			return err
		}
	}
	sorted, err := p.temporaryRanking(dtype.I64, lines.count())
	defer sorted.free()
	if err != nil {
		return err
	}
	if err := p.Sort(Sort{Values: sorted.values, Indices: sorted.indices, X: lines, Rows: Rows{lines.count() / d.Picks, d.Picks}}); err != nil {
		return err
	}
	args := kernels.SortedScatterAddArgs[accel.Arg]{
		Out: d.Out.arg(), Src: d.Src.arg(), Targets: sorted.values.arg(), Sources: sorted.indices.arg(),
		Size: d.Size, Picks: d.Picks, Inner: d.Inner, Shared: d.Shared,
	}
	list := args.List(value)
	return p.launch(kernels.SortedScatterAddKernel.For(d.Out.DType), d.Src.count(), list[:])
}

// PadMode says what a [Pad] adds.
type PadMode int

// The modes.
const (
	PadConstant  PadMode = kernels.PadConstant
	PadReflect   PadMode = kernels.PadReflect
	PadReplicate PadMode = kernels.PadReplicate
	PadCircular  PadMode = kernels.PadCircular
)

// Pad lengthens an axis of X, which is long enough for the mode.
type Pad struct {
	Out, X Array
	Axis
	Before, After int
	Mode          PadMode
	Constant      float64
}

// Pad queues one.
func (p Planner) Pad(d Pad) error {
	args := kernels.PadArgs[accel.Arg]{
		Result: d.Out.arg(), X: d.X.arg(), Constant: accel.Value(d.Constant),
		Size: d.Size, Inner: d.Inner, Before: d.Before, Padded: d.Before + d.Size + d.After, Mode: int(d.Mode),
	}
	list := args.List(value)
	return p.Stream.Launch(kernels.PadKernel.For(d.Out.DType), d.Out.Shape, list[:]...)
}
