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
		stride, dilation, groups := cmp.Or(options.Stride, 1), cmp.Or(options.Dilation, 1), cmp.Or(options.Groups, 1)
		outputs, inputs, taps, length := weight.Dim(0), weight.Dim(1), weight.Dim(2), x.Dim(-1)
		const limit = 1<<31 - 1 // keeps the arithmetic below from overflowing
		switch {
		case min(stride, dilation, groups, options.Padding) < 0 || max(stride, dilation, groups, options.Padding) > limit:
			return t.failf("each of %+v must be from 0 to %d", options, limit)
		case len(x.shape) != 2 && len(x.shape) != 3 || len(weight.shape) != 3 || taps == 0:
			return t.failf("x must be [batch inputs length] or [inputs length], and the weight [outputs inputs taps] with a tap, not %s and %s",
				x.describe(), weight.describe())
		case x.Dim(-2)%groups != 0 || x.Dim(-2)/groups != inputs || outputs%groups != 0:
			return t.failf("the weight %s does not suit the %d channels of %s in %d groups", weight.describe(), x.Dim(-2), x.describe(), groups)
		case length+2*options.Padding == 0 || taps-1 > (length+2*options.Padding-1)/dilation:
			return t.failf("%d taps, %d apart, do not fit in %s with a padding of %d", taps, dilation, x.describe(), options.Padding)
		}
		if bias != nil {
			if t.check(bias.checkStored()) && (bias.dtype != x.dtype || !slices.Equal(bias.shape, weight.shape[:1])) {
				t.failf("the bias must be %s[%d], not %s", x.dtype, outputs, bias.describe())
			}
			bias = t.Contiguous(bias)
		}
		steps := (length+2*options.Padding-dilation*(taps-1)-1)/stride + 1
		shape := []int{x.shape[0], outputs, steps}[3-len(x.shape):]
		signal, filters := t.Contiguous(x), t.Contiguous(weight)
		return o.produce(x.dtype, shape, contiguous, func(out *Tensor) error {
			return t.planner().Convolution(ops.Convolution{
				Out: out.array(), X: signal.array(), Weight: filters.array(), Bias: bias.array(),
				Groups: groups, Inputs: inputs, Outputs: outputs / groups, Length: length, Steps: steps, Taps: taps,
				Stride: stride, Padding: options.Padding, Dilation: dilation,
			})
		})
	}, x, weight)
}
