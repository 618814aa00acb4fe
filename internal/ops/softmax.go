package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// Rows sees a contiguous array of floats as Count rows of Width elements. Count is 0 if Width is.
type Rows struct{ Count, Width int }

// Softmax is that of each row of X, or its logarithm.
type Softmax struct {
	Out, X Array
	Rows
	Logarithm bool
}

// Softmax queues one.
func (p Planner) Softmax(d Softmax) error {
	if p.takesLongRows(d.Width) {
		return p.longSoftmax(&d)
	}
	args := kernels.SoftmaxArgs[accel.Arg]{Out: d.Out.arg(), X: d.X.arg(), Width: d.Width, Logarithm: d.Logarithm}
	list := args.List(value)
	return p.launch(kernels.SoftmaxKernel.For(d.Out.DType), d.Count, list[:])
}

// ColumnSoftmax is a [Softmax] along the middle of an axis.
type ColumnSoftmax struct {
	Out, X Array
	Axis
	Logarithm bool
}

// TakesColumns reports whether a [ColumnSoftmax] is better than one of rows between two transpositions.
func (p Planner) TakesColumns(axis Axis) bool {
	const vector = 8
	switch {
	case p.Limits.GroupSize < kernels.ColumnItems || axis.Inner < vector:
		return false
	case p.class() == gpuClass:
		return axis.Outer*axis.Inner >= p.busyItems()/32
	}
	return true
}

// ColumnSoftmax queues one.
func (p Planner) ColumnSoftmax(d ColumnSoftmax) error {
	band := kernels.ColumnItems
	if p.class() == hostClass { // a few tall columns are shared among threads, in whole vectors
		const groups, vector = 4, 16
		band = min(band, ceilDiv(ceilDiv(d.Inner, ceilDiv(groups, max(d.Outer, 1))), vector)*vector)
	}
	args := kernels.SoftmaxColumnsArgs[accel.Arg]{Out: d.Out.arg(), X: d.X.arg(), Size: d.Size, Inner: d.Inner, Band: band, Logarithm: d.Logarithm}
	list := args.List(value)
	return p.launch(kernels.SoftmaxColumnsKernel.For(d.Out.DType), d.Outer*ceilDiv(d.Inner, band), list[:])
}

// SoftmaxBackward is the gradient of the input of a [Softmax] whose output was Y.
type SoftmaxBackward struct {
	Out, Grad, Y Array
	Rows
	Logarithm bool
}

// SoftmaxBackward queues one.
func (p Planner) SoftmaxBackward(d SoftmaxBackward) error {
	args := kernels.SoftmaxBackwardArgs[accel.Arg]{Out: d.Out.arg(), Grad: d.Grad.arg(), Y: d.Y.arg(), Width: d.Width, Logarithm: d.Logarithm}
	list := args.List(value)
	return p.launch(kernels.SoftmaxBackwardKernel.For(d.Out.DType), d.Count, list[:])
}

// MaskedSoftmax is a [Softmax] of X, seen as [batches, Heads, HeadRows, Width], under a mask such as [Attention]
// takes. A row that has no score left gives zeros.
type MaskedSoftmax struct {
	Out, X Array
	Mask   Stack
	Rows
	Heads, HeadRows int
}

// MaskedSoftmax queues one.
func (p Planner) MaskedSoftmax(d MaskedSoftmax) error {
	args := kernels.MaskedSoftmaxArgs[accel.Arg]{
		Out: d.Out.arg(), X: d.X.arg(), Heads: d.Heads, Rows: d.HeadRows, Width: d.Width,
		MaskBatch: d.Mask.Batch, MaskHead: d.Mask.Head, MaskRow: d.Mask.Row,
	}
	args.Keep, args.Bias = maskArgs(&d.Mask, &d.X)
	list := args.List(value)
	return p.launch(kernels.MaskedSoftmaxKernel.For(d.Out.DType), d.Count, list[:])
}

// CrossEntropy is the loss of each row of logits. A label that is out of range is a fault.
type CrossEntropy struct {
	Losses Array // one a row, of the type that the logits are computed in
	Logits Array
	Labels Array // one a row, of I64
	Rows
}

// CrossEntropy queues one.
func (p Planner) CrossEntropy(d CrossEntropy) error {
	if p.takesLongRows(d.Width) {
		return p.longCrossEntropy(&d)
	}
	args := kernels.CrossEntropyArgs[accel.Arg]{Losses: d.Losses.arg(), Logits: d.Logits.arg(), Labels: d.Labels.arg(), Width: d.Width}
	list := args.List(value)
	return p.launch(kernels.CrossEntropyKernel.For(d.Logits.DType), d.Count, list[:])
}

// CrossEntropyBackward is the gradient of the logits, given that of the mean of the losses of a [CrossEntropy].
type CrossEntropyBackward struct {
	Out, Logits Array
	Grad        Array // one element, of the type that the logits are computed in
	Labels      Array // one a row, of I64
	Rows
}

// CrossEntropyBackward queues one.
func (p Planner) CrossEntropyBackward(d CrossEntropyBackward) error {
	if p.takesLongRows(d.Width) {
		return p.longCrossEntropyBackward(&d)
	}
	args := kernels.CrossEntropyBackwardArgs[accel.Arg]{
		Out: d.Out.arg(), Grad: d.Grad.arg(), Logits: d.Logits.arg(), Labels: d.Labels.arg(), Width: d.Width,
	}
	list := args.List(value)
	return p.launch(kernels.CrossEntropyBackwardKernel.For(d.Out.DType), d.Count, list[:])
}
