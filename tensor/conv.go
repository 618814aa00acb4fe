package tensor

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/ops"
)

// ConvOptions are the options of [Ops.Conv1D]. A Stride, Dilation or Groups of zero means 1.
type ConvOptions struct {
	Stride   int // between the starts of neighbouring results
	Padding  int // zeros at each end; for other kinds, use [Ops.Pad] first
	Dilation int // between the elements that neighbouring taps meet
	Groups   int // each of so many groups of outputs sees only its own group of inputs
}

// Conv1D slides weight along the last axis of x without reversing it, as torch.conv1d does:
//
//	x       [batch, inputs, length], or without the batch
//	weight  [outputs, inputs/Groups, taps]
//	bias    [outputs], or nil for none
//	result  [batch, outputs, (length + 2*Padding - Dilation*(taps-1) - 1)/Stride + 1]
func (o Ops) Conv1D(x, weight, bias *Tensor, options ConvOptions) *Tensor {
	return o.runStored("Conv1D", func(t *Scope) *Tensor {
		t.autocast(lowPrecision, &x, &weight, &bias)
		t.requireFloats(t.commonType(x, weight))
		if !areWindowSizes(options.Stride, options.Padding, options.Dilation, options.Groups) {
			return t.failf("each of %+v must be from 0 to %d", options, windowLimit)
		}
		if len(x.shape) != 2 && len(x.shape) != 3 || len(weight.shape) != 3 || weight.Dim(2) == 0 {
			return t.failf("x must be [batch inputs length] or [inputs length], and the weight [outputs inputs taps] with a tap, not %s and %s",
				x.describe(), weight.describe())
		}
		groups := cmp.Or(options.Groups, 1)
		t.checkFilters(x, weight, bias, groups)
		along := t.slide(x, -1, window{taps: weight.Dim(2), stride: options.Stride, padding: options.Padding, dilation: options.Dilation})
		shape := []int{x.shape[0], weight.Dim(0), along.Steps}[3-len(x.shape):]
		signal, filters, offsets := t.Contiguous(x), t.Contiguous(weight), t.contiguousOrNil(bias)
		return o.produce(x.dtype, shape, contiguous, func(out *Tensor) error {
			return t.planner().Convolution(ops.Convolution{
				Out: out.array(), X: signal.array(), Weight: filters.array(), Bias: offsets.array(),
				Groups: groups, Inputs: weight.Dim(1), Outputs: weight.Dim(0) / groups,
				Length: along.Length, Steps: along.Steps, Taps: along.Taps, Stride: along.Stride, Padding: along.Padding, Dilation: along.Dilation,
			})
		})
	}, x, weight)
}

// Conv2DOptions are the options of [Ops.Conv2D]. They are those of [ConvOptions], with a pair for the height and the width.
type Conv2DOptions struct {
	Stride, Padding, Dilation [2]int
	Groups                    int
}

// Conv2D is [Ops.Conv1D] over the last two axes of x, as torch.conv2d is:
//
//	x       [batch, inputs, height, width], or without the batch
//	weight  [outputs, inputs/Groups, rows of taps, columns of taps]
//	bias    [outputs], or nil for none
//	result  [batch, outputs, steps down, steps across]
func (o Ops) Conv2D(x, weight, bias *Tensor, options Conv2DOptions) *Tensor {
	return o.runStored("Conv2D", func(t *Scope) *Tensor {
		t.autocast(lowPrecision, &x, &weight, &bias)
		t.requireFloats(t.commonType(x, weight))
		if len(x.shape) != 3 && len(x.shape) != 4 || len(weight.shape) != 4 || weight.Dim(2)*weight.Dim(3) == 0 {
			return t.failf("x must be [batch inputs height width] or [inputs height width], and the weight [outputs inputs rows columns] with a tap, not %s and %s",
				x.describe(), weight.describe())
		}
		var windows [2]window
		for i := range windows {
			if !areWindowSizes(options.Stride[i], options.Padding[i], options.Dilation[i], options.Groups) {
				return t.failf("each of %+v must be from 0 to %d", options, windowLimit)
			}
			windows[i] = window{taps: weight.Dim(2 + i), stride: options.Stride[i], padding: options.Padding[i], dilation: options.Dilation[i]}
		}
		groups := cmp.Or(options.Groups, 1)
		t.checkFilters(x, weight, bias, groups)
		down, across := t.slide(x, -2, windows[0]), t.slide(x, -1, windows[1])
		shape := []int{x.shape[0], weight.Dim(0), down.Steps, across.Steps}[4-len(x.shape):]
		images, filters, offsets := t.Contiguous(x), t.Contiguous(weight), t.contiguousOrNil(bias)
		return o.produce(x.dtype, shape, contiguous, func(out *Tensor) error {
			return t.planner().Convolution2D(ops.Convolution2D{
				Out: out.array(), X: images.array(), Weight: filters.array(), Bias: offsets.array(),
				Groups: groups, Inputs: weight.Dim(1), Outputs: weight.Dim(0) / groups, Down: down, Across: across,
			})
		})
	}, x, weight)
}

// checkFilters fails unless a convolution's weight and bias, which may be nil, suit the channels of x.
func (t *Scope) checkFilters(x, weight, bias *Tensor, groups int) {
	channels, outputs := x.Dim(1-len(weight.shape)), weight.Dim(0)
	if channels%groups != 0 || channels/groups != weight.Dim(1) || outputs%groups != 0 {
		t.failf("the weight %s does not suit the %d channels of %s in %d groups", weight.describe(), channels, x.describe(), groups)
	}
	if bias != nil && t.check(bias.checkStored()) && (bias.dtype != x.dtype || !slices.Equal(bias.shape, weight.shape[:1])) {
		t.failf("the bias must be %s[%d], not %s", x.dtype, outputs, bias.describe())
	}
}

func (t *Scope) contiguousOrNil(x *Tensor) *Tensor {
	if x == nil {
		return nil
	}
	return t.Contiguous(x)
}
