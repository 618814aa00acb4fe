package drivertest

import (
	"math"
	"slices"

	"github.com/accel/accel/tensor"
)

var imageCases = []testCase{
	{"tensor/conv2d", forFloats(func(c *comparison) {
		for _, shape := range []convolution2D{
			{batches: 2, groups: 1, inputs: 3, outputs: 7, biased: true, down: slide{9, 3, 1, 1, 1}, across: slide{11, 3, 1, 1, 1}},
			{batches: 1, groups: 2, inputs: 2, outputs: 3, down: slide{8, 2, 3, 0, 2}, across: slide{21, 4, 2, 5, 3}},
			{batches: 2, groups: 3, inputs: 1, outputs: 1, biased: true, down: slide{7, 3, 2, 1, 1}, across: slide{37, 3, 2, 1, 1}},
			{batches: 3, groups: 1, inputs: 17, outputs: 9, down: slide{3, 1, 1, 0, 1}, across: slide{4, 1, 1, 0, 1}},
		} {
			shape.check(c)
		}
	})},

	{"tensor/pool2d", forFloats(func(c *comparison) {
		checkPooling(c, slide{9, 3, 2, 1, 1}, slide{37, 3, 2, 1, 1})
		checkPooling(c, slide{7, 2, 1, 0, 1}, slide{20, 5, 6, 2, 1})
		checkPooling(c, slide{11, 2, 3, 1, 3}, slide{12, 3, 1, 0, 2})
	})},

	{"tensor/batch-norm", forFloats(func(c *comparison) {
		const epsilon = 0.125
		x, mean, weight, bias := c.random(2, 3, 19), c.random(3), c.random(3), c.random(3)
		spread := c.whole(3)
		var want []estimate
		for at := range positions(2, 3, 19) {
			channel := at[1]
			deviation := exact(math.Abs(spread.at(channel))).plus(exact(epsilon)).sqrt()
			want = append(want, x.term(at...).minus(mean.term(channel)).times(weight.term(channel).over(deviation)).plus(bias.term(channel)))
		}
		c.within("BatchNorm", c.BatchNorm(x.Tensor, mean.Tensor, c.Abs(spread.Tensor), weight.Tensor, bias.Tensor, epsilon), want)
	})},
}

// slide is how a window moves along one axis.
type slide struct{ length, taps, stride, padding, dilation int }

func (s slide) steps() int { return (s.length+2*s.padding-s.dilation*(s.taps-1)-1)/s.stride + 1 }

// meets returns the position of a tap, and whether that is an element and not padding.
func (s slide) meets(step, tap int) (int, bool) {
	position := step*s.stride + tap*s.dilation - s.padding
	return position, position >= 0 && position < s.length
}

// convolution2D counts the inputs and outputs of one group.
type convolution2D struct {
	batches, groups, inputs, outputs int
	down, across                     slide
	biased                           bool
}

func (v convolution2D) check(c *comparison) {
	x := c.random(v.batches, v.groups*v.inputs, v.down.length, v.across.length)
	weight := c.random(v.groups*v.outputs, v.inputs, v.down.taps, v.across.taps)
	var bias operand
	if v.biased {
		bias = c.random(v.groups * v.outputs)
	}
	var want []estimate
	for at := range positions(v.batches, v.groups*v.outputs, v.down.steps(), v.across.steps()) {
		batch, output := at[0], at[1]
		var terms []estimate
		for tap := range positions(v.inputs, v.down.taps, v.across.taps) {
			row, hasRow := v.down.meets(at[2], tap[1])
			col, hasCol := v.across.meets(at[3], tap[2])
			if hasRow && hasCol {
				pixel := x.term(batch, output/v.outputs*v.inputs+tap[0], row, col)
				terms = append(terms, pixel.times(weight.term(output, tap[0], tap[1], tap[2])))
			}
		}
		if v.biased {
			terms = append(terms, bias.term(output))
		}
		want = append(want, sumOf(terms))
	}
	c.within("Conv2D", c.Conv2D(x.Tensor, weight.Tensor, bias.Tensor, tensor.Conv2DOptions{
		Stride:   [2]int{v.down.stride, v.across.stride},
		Padding:  [2]int{v.down.padding, v.across.padding},
		Dilation: [2]int{v.down.dilation, v.across.dilation},
		Groups:   v.groups,
	}), want)
}

// checkPooling takes the means too, unless there is a dilation.
func checkPooling(c *comparison, down, across slide) {
	x := c.random(3, down.length, across.length)
	var maxima []float64
	var means, meansOfElements []estimate
	for at := range positions(3, down.steps(), across.steps()) {
		var terms []estimate
		for tap := range positions(down.taps, across.taps) {
			row, hasRow := down.meets(at[1], tap[0])
			col, hasCol := across.meets(at[2], tap[1])
			if hasRow && hasCol {
				terms = append(terms, x.term(at[0], row, col))
			}
		}
		maxima = append(maxima, slices.Max(valuesOf(terms)))
		means = append(means, sumOf(terms).over(exact(float64(down.taps*across.taps))))
		meansOfElements = append(meansOfElements, sumOf(terms).over(exact(float64(len(terms)))))
	}

	size, dilation := [2]int{down.taps, across.taps}, [2]int{down.dilation, across.dilation}
	stride, padding := [2]int{down.stride, across.stride}, [2]int{down.padding, across.padding}
	c.exactly("MaxPool2D", c.MaxPool2D(x.Tensor, size, tensor.MaxPoolOptions{Stride: stride, Padding: padding, Dilation: dilation}), maxima)
	if dilation == [2]int{1, 1} {
		options := tensor.AvgPoolOptions{Stride: stride, Padding: padding}
		c.within("AvgPool2D", c.AvgPool2D(x.Tensor, size, options), means)
		options.ExcludePadding = true
		c.within("AvgPool2D without its padding", c.AvgPool2D(x.Tensor, size, options), meansOfElements)
	}
}
