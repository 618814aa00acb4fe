package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// LayerNorm brings each row of X to mean 0 and variance 1, multiplies by Weight and adds Bias.
type LayerNorm struct {
	Out, X       Array
	Weight, Bias Array // each as long as a row, or absent
	Rows
	Epsilon float64 // added to the variance
}

// LayerNorm queues one.
func (p Planner) LayerNorm(d LayerNorm) error {
	if p.takesLongRows(d.Width) {
		return p.longNorm(&d, true)
	}
	args := kernels.LayerNormArgs[accel.Arg]{
		Out: d.Out.arg(), X: d.X.arg(), Weight: d.Weight.argOrEmpty(&d.X), Bias: d.Bias.argOrEmpty(&d.X),
		Width: d.Width, Epsilon: accel.Value(d.Epsilon),
	}
	list := args.List(value)
	return p.launch(kernels.LayerNormKernel.For(d.Out.DType), d.Count, list[:])
}

// LayerNormBackward is the gradient of the X of a [LayerNorm].
type LayerNormBackward struct {
	Out, X Array
	Grad   Array // of the normalised rows before weight and bias, in the type that X is computed in
	Rows
	Epsilon float64
}

// LayerNormBackward queues one.
func (p Planner) LayerNormBackward(d LayerNormBackward) error {
	args := kernels.LayerNormBackwardArgs[accel.Arg]{
		Out: d.Out.arg(), Grad: d.Grad.arg(), X: d.X.arg(), Width: d.Width, Epsilon: accel.Value(d.Epsilon),
	}
	list := args.List(value)
	return p.launch(kernels.LayerNormBackwardKernel.For(d.Out.DType), d.Count, list[:])
}

// RMSNorm divides each row of X by its root mean square, and multiplies by Weight.
type RMSNorm struct {
	Out, X Array
	Weight Array // as long as a row, or absent
	Rows
	Epsilon float64 // added to the mean square
}

// RMSNorm queues one.
func (p Planner) RMSNorm(d RMSNorm) error {
	if p.takesLongRows(d.Width) {
		return p.longNorm(&LayerNorm{Out: d.Out, X: d.X, Weight: d.Weight, Rows: d.Rows, Epsilon: d.Epsilon}, false)
	}
	args := kernels.RMSNormArgs[accel.Arg]{
		Out: d.Out.arg(), X: d.X.arg(), Weight: d.Weight.argOrEmpty(&d.X), Width: d.Width, Epsilon: accel.Value(d.Epsilon),
	}
	list := args.List(value)
	return p.launch(kernels.RMSNormKernel.For(d.Out.DType), d.Count, list[:])
}
