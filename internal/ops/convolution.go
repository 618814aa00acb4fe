package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// Convolution slides filters along a signal of floats, without reversing them. Beyond its ends the signal is zero.
type Convolution struct {
	Out    Array // [batches, Groups*Outputs, Steps]
	X      Array // [batches, Groups*Inputs, Length]
	Weight Array // [Groups*Outputs, Inputs, Taps]
	Bias   Array // [Groups*Outputs], or absent

	Groups, Inputs, Outputs, Length, Steps, Taps int
	Stride, Padding, Dilation                    int
}

// Convolution queues one.
func (p Planner) Convolution(d Convolution) error {
	args := kernels.Conv1DArgs[accel.Arg]{
		Out: d.Out.arg(), X: d.X.arg(), Weight: d.Weight.arg(), Bias: d.Bias.argOrEmpty(&d.X),
		Groups: d.Groups, Inputs: d.Inputs, Outputs: d.Outputs, Length: d.Length, Steps: d.Steps, Taps: d.Taps,
		Stride: d.Stride, Padding: d.Padding, Dilation: d.Dilation,
	}
	list := args.List(value)
	return p.launch(kernels.Conv1DKernel.For(d.Out.DType), kernels.ItemGroups(d.Out.count()), list[:])
}
