package ops

import (
	"github.com/accel/accel"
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

// ScatterAdd queues one.
func (p Planner) ScatterAdd(d ScatterAdd) error {
	args := kernels.ScatterAddArgs[accel.Arg]{
		Out: d.Out.arg(), Src: d.Src.arg(), Index: d.Index.arg(), Size: d.Size, Picks: d.Picks, Inner: d.Inner, Shared: d.Shared,
	}
	list := args.List(value)
	return p.launch(kernels.ScatterAddKernel.For(d.Out.DType), kernels.ItemGroups(d.Outer*d.Inner), list[:])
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
