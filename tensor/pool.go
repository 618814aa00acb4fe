package tensor

import (
	"cmp"

	"github.com/accel/accel/internal/ops"
)

// MaxPoolOptions are the options of [Ops.MaxPool2D]. Each pair is for the height and the width.
type MaxPoolOptions struct {
	Stride   [2]int // between the starts of neighbouring windows; zero means the window's size
	Padding  [2]int // at each end, and at most half the window's size
	Dilation [2]int // between the elements of a window; zero means 1
	Ceil     bool   // rounds the number of steps up, so that the last window may reach beyond the padding
}

// MaxPool2D returns the largest element of each window of floats, as torch.max_pool2d does. NaN wins, and the padding never does.
//
//	x       [batch, channels, height, width], or without the batch
//	result  [batch, channels, steps down, steps across]
func (o Ops) MaxPool2D(x *Tensor, size [2]int, options MaxPoolOptions) *Tensor {
	return o.pool("MaxPool2D", ops.PoolMax, x, size, options)
}

// AvgPoolOptions are the options of [Ops.AvgPool2D]. The first three are those of [MaxPoolOptions].
type AvgPoolOptions struct {
	Stride, Padding [2]int
	Ceil            bool
	ExcludePadding  bool // from the mean, in which it otherwise counts as zeros
}

// AvgPool2D is like [Ops.MaxPool2D], and returns the mean of each window as torch.nn.functional.avg_pool2d does. For that of each
// whole image, use t.Mean(x, -2, -1).
func (o Ops) AvgPool2D(x *Tensor, size [2]int, options AvgPoolOptions) *Tensor {
	mode := ops.PoolMean
	if options.ExcludePadding {
		mode = ops.PoolMeanOfElements
	}
	return o.pool("AvgPool2D", mode, x, size, MaxPoolOptions{Stride: options.Stride, Padding: options.Padding, Ceil: options.Ceil})
}

func (o Ops) pool(op string, mode ops.PoolMode, x *Tensor, size [2]int, options MaxPoolOptions) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		t.requireFloats(x.dtype)
		if len(x.shape) != 3 && len(x.shape) != 4 || x.Dim(-2)*x.Dim(-1) == 0 {
			return t.failf("x must be [batch channels height width] or [channels height width], with a pixel, not %s", x.describe())
		}
		var slides [2]ops.Slide
		for i, taps := range size {
			stride, padding, dilation := options.Stride[i], options.Padding[i], options.Dilation[i]
			switch {
			case taps < 1 || taps > windowLimit:
				return t.failf("each side of the window %v must be from 1 to %d", size, windowLimit)
			case !areWindowSizes(stride, padding, dilation):
				return t.failf("the stride %v, padding %v and dilation %v must be from 0 to %d", options.Stride, options.Padding, options.Dilation, windowLimit)
			case padding > taps/2:
				return t.failf("the padding %v is more than half of the window %v", options.Padding, size)
			}
			slides[i] = t.slide(x, i-2, window{taps: taps, stride: cmp.Or(stride, taps), padding: padding, dilation: dilation, overhangs: options.Ceil})
		}
		shape := []int{x.shape[0], x.Dim(-3), slides[0].Steps, slides[1].Steps}[4-len(x.shape):]
		planes := t.Contiguous(x)
		return o.produce(x.dtype, shape, contiguous, func(out *Tensor) error {
			return t.planner().Pooling(ops.Pooling{Out: out.array(), X: planes.array(), Mode: mode, Down: slides[0], Across: slides[1]})
		})
	}, x)
}
