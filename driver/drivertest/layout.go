package drivertest

import (
	"slices"

	"github.com/accel/accel/tensor"
)

var layoutCases = []testCase{
	{"tensor/layouts", forFloats(func(c *comparison) {
		for _, size := range [][2]int{{1, 1}, {3, 5}, {70, 130}, {1100, 3}} {
			rows, cols := size[0], size[1]
			a := c.random(cols, rows)
			b := c.random(cols)
			dst := c.random(rows, 2*cols)
			a = a.view(a.T())
			var turned, sums []float64
			for at := range positions(rows, cols) {
				turned = append(turned, a.at(at...))
				sums = append(sums, a.at(at...)+b.at(at[1]))
			}
			want := slices.Clone(dst.memory)
			for i, value := range c.stored(sums) {
				want[2*i+1] = value - 1
			}
			c.Into(dst.SliceStep(1, 1, 2*cols, 2)).Sub(c.Add(a.Tensor, b.Tensor), tensor.Scalar(1))
			c.exactly("a transposed copy", c.Clone(a.Tensor), turned)
			c.exactly("strided arithmetic", dst.Tensor, want)
		}
	})},
}
