package drivertest

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

var productCases = []testCase{
	{"tensor/matmul", forNumbers(func(c *comparison) {
		sizes := [][4]int{{1, 1, 1, 1}, {1, 7, 10, 5}, {3, 13, 33, 17}, {1, 50, 70, 40}, {1, 5, 48, 530}, {2, 9, 270, 3}, {1, 1, 65, 64}, {1, 32, 1, 129}}
		for i, size := range sizes {
			batches, m, n, k := size[0], size[1], size[2], size[3]
			a := c.whole(batches, m, k)
			b := c.whole(batches, k, n)
			c.exactly("MatMul of whole numbers", c.MatMul(a.Tensor, b.Tensor), valuesOf(matMul(a, b)))
			if !c.element.IsFloat() {
				continue
			}
			a = c.random(batches, m, k)
			b = c.random(batches, k, n)
			c.within("MatMul", c.MatMul(a.Tensor, b.Tensor), matMul(a, b))
			if i%2 == 0 {
				a = c.random(batches, k, m)
				a = a.view(a.T())
			}
			b = c.random(1, n, k+3)
			b = b.view(b.Slice(2, 0, k).T().Expand(batches, k, n))
			c.within("MatMul of views", c.MatMul(a.Tensor, b.Tensor), matMul(a, b))
		}
	})},

	{"tensor/mixed-matmul", forHalves(func(c *comparison) {
		wide := c.as(dtype.F32)
		for _, size := range [][4]int{{1, 1, 67, 130}, {2, 35, 40, 33}} {
			batches, m, n, k := size[0], size[1], size[2], size[3]
			for _, types := range [][2]*comparison{{wide, c}, {c, wide}, {c, c}} {
				a, b := types[0].random(batches, m, k), types[1].random(batches, n, k)
				b = b.view(b.T())
				out := c.Into(c.Empty(dtype.F32, batches, m, n)).MatMul(a.Tensor, b.Tensor)
				c.within("MatMul of "+a.String()+" and "+b.String(), out, matMul(a, b))
			}
		}
	})},

	{"tensor/conv1d", forFloats(func(c *comparison) {
		for _, shape := range []convolution{
			{batches: 1, inputs: 1, outputs: 1, length: 1, taps: 1},
			{batches: 2, inputs: 3, outputs: 5, length: 70, taps: 3, padding: 1, biased: true},
			{batches: 1, inputs: 2, outputs: 3, length: 41, taps: 4, stride: 3, padding: 5, dilation: 2, groups: 2},
			{batches: 3, inputs: 1, outputs: 1, length: 33, taps: 5, padding: 4, groups: 6, biased: true},
			{batches: 1, inputs: 17, outputs: 33, length: 9, taps: 9},
		} {
			shape.check(c)
		}
	})},
}

func valuesOf(estimates []estimate) []float64 {
	return mapped(estimates, func(e estimate) float64 { return e.value })
}

func matMul(a, b operand) (want []estimate) {
	for at := range positions(a.Dim(0), a.Dim(1), b.Dim(2)) {
		batch, row, col := at[0], at[1], at[2]
		want = append(want, sum(a.Dim(2), func(i int) estimate { return a.term(batch, row, i).times(b.term(batch, i, col)) }))
	}
	return want
}

// convolution counts the inputs and outputs of one group. A stride, dilation or groups of 0 means 1.
type convolution struct {
	batches, inputs, outputs, length, taps int
	stride, padding, dilation, groups      int
	biased                                 bool
}

func (v convolution) check(c *comparison) {
	stride, dilation, groups := max(v.stride, 1), max(v.dilation, 1), max(v.groups, 1)
	x := c.random(v.batches, groups*v.inputs, v.length)
	weight := c.random(groups*v.outputs, v.inputs, v.taps)
	var bias operand
	if v.biased {
		bias = c.random(groups * v.outputs)
	}
	steps := (v.length+2*v.padding-dilation*(v.taps-1)-1)/stride + 1
	var want []estimate
	for at := range positions(v.batches, groups*v.outputs, steps) {
		batch, output, step := at[0], at[1], at[2]
		var terms []estimate
		for input := range v.inputs {
			for tap := range v.taps {
				if position := step*stride + tap*dilation - v.padding; position >= 0 && position < v.length {
					terms = append(terms, x.term(batch, output/v.outputs*v.inputs+input, position).times(weight.term(output, input, tap)))
				}
			}
		}
		if v.biased {
			terms = append(terms, bias.term(output))
		}
		want = append(want, sumOf(terms))
	}
	options := tensor.ConvOptions{Stride: v.stride, Padding: v.padding, Dilation: v.dilation, Groups: v.groups}
	c.within("Conv1D", c.Conv1D(x.Tensor, weight.Tensor, bias.Tensor, options), want)
}
