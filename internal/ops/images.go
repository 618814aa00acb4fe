package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// Slide is how a window moves along one axis.
type Slide = kernels.Slide

// Convolution2D is a [Convolution] over the two axes of an image.
type Convolution2D struct {
	Out    Array // [batches, Groups*Outputs, Down.Steps, Across.Steps]
	X      Array // [batches, Groups*Inputs, Down.Length, Across.Length]
	Weight Array // [Groups*Outputs, Inputs, Down.Taps, Across.Taps]
	Bias   Array // [Groups*Outputs], or absent

	Groups, Inputs, Outputs int
	Down, Across            Slide
}

// Convolution2D queues one.
func (p Planner) Convolution2D(d Convolution2D) error {
	y, x := d.Down, d.Across
	args := kernels.Conv2DArgs[accel.Arg]{
		Out: d.Out.arg(), X: d.X.arg(), Weight: d.Weight.arg(), Bias: d.Bias.argOrEmpty(&d.X),
		Groups: d.Groups, Inputs: d.Inputs, Outputs: d.Outputs,
		Height: y.Length, StepsY: y.Steps, TapsY: y.Taps, StrideY: y.Stride, PaddingY: y.Padding, DilationY: y.Dilation,
		Width: x.Length, StepsX: x.Steps, TapsX: x.Taps, StrideX: x.Stride, PaddingX: x.Padding, DilationX: x.Dilation,
	}
	list := args.List(value)
	return p.launch(kernels.Conv2DKernel.For(d.Out.DType), kernels.ItemGroups(d.Out.count()), list[:])
}

// PoolMode is what a [Pooling] makes of a window.
type PoolMode int

// The modes.
const (
	PoolMax            PoolMode = kernels.PoolMax
	PoolMean           PoolMode = kernels.PoolMean           // in which the padding counts as zeros
	PoolMeanOfElements PoolMode = kernels.PoolMeanOfElements // in which it does not count
)

// Pooling reduces each window of each plane of floats to one. A mean has no dilation.
type Pooling struct {
	Out Array // [planes, Down.Steps, Across.Steps]
	X   Array // [planes, Down.Length, Across.Length]

	Mode         PoolMode
	Down, Across Slide
}

// Pooling queues one.
func (p Planner) Pooling(d Pooling) error {
	y, x := d.Down, d.Across
	args := kernels.Pool2DArgs[accel.Arg]{
		Out: d.Out.arg(), X: d.X.arg(), Mode: int(d.Mode),
		Height: y.Length, StepsY: y.Steps, TapsY: y.Taps, StrideY: y.Stride, PaddingY: y.Padding, DilationY: y.Dilation,
		Width: x.Length, StepsX: x.Steps, TapsX: x.Taps, StrideX: x.Stride, PaddingX: x.Padding, DilationX: x.Dilation,
	}
	list := args.List(value)
	return p.launch(kernels.Pool2DKernel.For(d.Out.DType), kernels.ItemGroups(d.Out.count()), list[:])
}

// BatchNorm is (X-Mean)/√(Variance+Epsilon)*Weight + Bias. Every array may have any strides, and any type that is
// computed in the same one as Out.
type BatchNorm struct {
	Out, X         Array
	Mean, Variance Array // which broadcast to X
	Weight, Bias   Array // likewise, or absent
	Epsilon        float64
}

// BatchNorm queues one.
func (p Planner) BatchNorm(d BatchNorm) error {
	args := kernels.BatchNormArgs[accel.Arg]{
		Result: d.Out.arg(), X: d.X.arg(), Mean: d.Mean.arg(), Variance: d.Variance.arg(),
		Weight: d.Weight.argOrValue(1), Bias: d.Bias.argOrValue(0), Epsilon: accel.Value(d.Epsilon),
	}
	list := args.List()
	return p.Stream.Launch(kernels.BatchNormKernel.For(d.Out.DType.Wide()), d.Out.Shape, list[:]...)
}

// argOrValue returns a number for an element parameter whose array is absent.
func (a *Array) argOrValue(number float64) accel.Arg {
	if a.Buffer == nil {
		return accel.Value(number)
	}
	return a.arg()
}
