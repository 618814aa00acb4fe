package drivertest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/tensor"
)

// The cases here compare operations at awkward sizes with plain loops in float64.
var tensorCases = []testCase{
	{"tensor/layouts", forFloats(func(c *comparison) {
		for _, size := range [][2]int{{1, 1}, {3, 5}, {70, 130}, {1100, 3}} {
			rows, cols := size[0], size[1]
			a, as := c.random(cols, rows)
			b, bs := c.random(cols)
			dst, want := c.random(rows, 2*cols)
			c.Into(dst.SliceStep(1, 1, 2*cols, 2)).Sub(c.Add(a.T(), b), tensor.Scalar(1))
			turned := make([]float64, rows*cols)
			for i := range turned {
				turned[i] = as[i%cols*rows+i/cols]
				want[2*i+1] = turned[i] + bs[i%cols] - 1
			}
			c.near("a transposed copy", c.Clone(a.T()), turned, 0)
			c.near("strided arithmetic", dst, want, 2)
		}
	})},

	{"tensor/matmul", forFloats(func(c *comparison) {
		for i, size := range [][4]int{{1, 1, 1, 1}, {1, 7, 10, 5}, {3, 13, 33, 17}, {1, 50, 70, 40}, {1, 5, 48, 530}, {2, 9, 270, 3}} {
			batches, m, n, k := size[0], size[1], size[2], size[3]
			a, as := c.random(batches, m, k)
			b, bs := c.random(batches, k, n)
			want := make([]float64, batches*m*n)
			for at := range want {
				for term := range k {
					want[at] += as[at/n*k+term] * bs[(at/(m*n)*k+term)*n+at%n]
				}
			}
			c.near("MatMul", c.MatMul(a, b), want, math.Sqrt(float64(k))*2)
			if i%2 == 0 {
				a = c.Clone(a.T()).T()
			}
			c.near("MatMul of transposes", c.MatMul(a, c.Clone(b.T()).T()), want, math.Sqrt(float64(k))*2)
		}
	})},

	{"tensor/reductions", forFloats(func(c *comparison) {
		for _, size := range [][3]int{{1, 1, 1}, {5, 10, 1}, {3, 1000, 1}, {1, 40001, 1}, {2, 600, 7}, {1, 3, 1030}} {
			outer, n, inner := size[0], size[1], size[2]
			x, xs := c.random(outer, n, inner)
			var means, norms, peaks, lows, places []float64
			for at := range outer * inner {
				line, sum, squares := make([]float64, n), 0.0, 0.0
				for i := range line {
					line[i] = xs[(at/inner*n+i)*inner+at%inner]
					sum, squares = sum+line[i], squares+line[i]*line[i]
				}
				means, norms = append(means, sum/float64(n)), append(norms, math.Sqrt(squares))
				peaks, lows = append(peaks, slices.Max(line)), append(lows, slices.Min(line))
				places = append(places, float64(slices.Index(line, peaks[at])))
			}
			c.near("Mean", c.Mean(x, 1), means, 1)
			c.near("Norm", c.Norm(x, 1), norms, 4)
			c.near("Max", c.Max(x, 1), peaks, 0)
			c.near("Min", c.Min(x, 1), lows, 0)
			c.near("ArgMax", c.ArgMax(x, 1), places, 0)
		}
	})},

	{"tensor/softmax-and-cross-entropy", forRows(func(c *comparison, rows, width int) {
		x, xs := c.random(rows, width)
		grad, grads := c.random(rows, width)
		labels, loss := make([]int64, rows), 0.0
		var chances, logs, dLogits []float64
		for row := range rows {
			labels[row] = int64(row * 7 % width)
			line, sum := xs[row*width:][:width], 0.0
			for _, v := range line {
				sum += math.Exp(v)
			}
			for i, v := range line {
				chance, truth := math.Exp(v)/sum, 0.0
				if i == int(labels[row]) {
					truth, loss = 1, loss-math.Log(chance)/float64(rows)
				}
				chances, logs, dLogits = append(chances, chance), append(logs, math.Log(chance)), append(dLogits, chance-truth)
			}
		}
		y, logY, classes := c.Softmax(x, -1), c.LogSoftmax(x, -1), tensor.Upload(c.Scope, labels)
		c.near("Softmax", y, chances, 1)
		c.near("LogSoftmax", logY, logs, 1)
		c.near("CrossEntropy", c.CrossEntropy(x, classes), []float64{loss}, 1)
		c.near("CrossEntropyBackward", c.CrossEntropyBackward(tensor.Scalar(rows), x, classes), dLogits, 1)

		dx, dLog := make([]float64, len(xs)), make([]float64, len(xs))
		for row := range rows {
			dot, sum := 0.0, 0.0
			for i := row * width; i < (row+1)*width; i++ {
				dot, sum = dot+grads[i]*chances[i], sum+grads[i]
			}
			for i := row * width; i < (row+1)*width; i++ {
				dx[i], dLog[i] = chances[i]*(grads[i]-dot), grads[i]-chances[i]*sum
			}
		}
		c.near("SoftmaxBackward", c.SoftmaxBackward(grad, y, -1), dx, 2)
		c.near("LogSoftmaxBackward", c.LogSoftmaxBackward(grad, logY, -1), dLog, 4)
	})},

	{"tensor/layer-norm", forRows(func(c *comparison, rows, width int) {
		const epsilon = 0.01
		x, xs := c.random(rows, width)
		grad, grads := c.random(rows, width)
		weight, weights := c.random(width)
		bias, biases := c.random(width)
		var ys, dxs []float64
		for row := range rows {
			line, incoming := xs[row*width:][:width], grads[row*width:][:width]
			mean := average(width, func(i int) float64 { return line[i] })
			scale := 1 / math.Sqrt(average(width, func(i int) float64 { return (line[i] - mean) * (line[i] - mean) })+epsilon)
			level := average(width, func(i int) float64 { return incoming[i] * weights[i] })
			slope := average(width, func(i int) float64 { return incoming[i] * weights[i] * (line[i] - mean) * scale })
			for i, v := range line {
				ys = append(ys, (v-mean)*scale*weights[i]+biases[i])
				dxs = append(dxs, scale*(incoming[i]*weights[i]-level-(v-mean)*scale*slope))
			}
		}
		c.near("LayerNorm", c.LayerNorm(x, weight, bias, epsilon), ys, 2)
		c.near("LayerNormBackward", c.LayerNormBackward(grad, x, weight, epsilon), dxs, 4)
	})},

	{"tensor/indexing", forFloats(func(c *comparison) {
		x, xs := c.random(2, 5, 3)
		index := []int64{4, 0, 4, 2, 1, 1}
		var selected, gathered []float64
		for i := range 2 * 6 * 3 {
			selected = append(selected, xs[i/18*15+int(index[i/3%6])*3+i%3])
		}
		for i, pick := range index {
			gathered = append(gathered, xs[i/3*15+int(pick)*3+i%3])
		}
		picks := tensor.Upload(c.Scope, index)
		c.near("IndexSelect", c.IndexSelect(x, 1, picks), selected, 0)
		c.near("Gather", c.Gather(x, 1, picks.Reshape(2, 1, 3)), gathered, 0)
	})},
}

func average(n int, term func(int) float64) (mean float64) {
	for i := range n {
		mean += term(i) / float64(n)
	}
	return mean
}

// comparison is a scope that works in one floating-point type.
type comparison struct {
	*tensor.Scope
	trial   *trial
	element dtype.DType
	source  *rand.Rand
}

func forFloats(check func(*comparison)) func(*trial) {
	return func(t *trial) {
		for _, element := range t.dev.Properties().DTypes {
			if element.IsFloat() {
				t.do(func(s *tensor.Scope) { check(&comparison{s, t, element, rand.New(rand.NewPCG(4, 5))}) })
			}
		}
	}
}

func forRows(check func(c *comparison, rows, width int)) func(*trial) {
	return forFloats(func(c *comparison) {
		for _, size := range [][2]int{{1, 1}, {9, 10}, {3, 33}, {5, 1027}, {1, 16400}} {
			check(c, size[0], size[1])
		}
	})
}

// random returns a tensor of normal values, and those values as it stores them.
func (c *comparison) random(shape ...int) (*tensor.Tensor, []float64) {
	values := make([]float64, layout.Product(shape))
	for i := range values {
		values[i] = c.source.NormFloat64()
	}
	data, x := encode(c.element, values), c.Empty(c.element, shape...)
	c.trial.ok(tensor.WriteBytes(c.Stream(), x, data))
	return x, decode(c.element, data)
}

// near allows so many times the roundoff of the comparison's type.
func (c *comparison) near(op string, got *tensor.Tensor, want []float64, roundoffs float64) {
	data := must(tensor.ReadBytes(c.trial.ctx, c.Stream(), got))
	near(c.trial, fmt.Sprintf("%s giving %s", op, got), decode(got.DType(), data), want, roundoffs*roundoff(c.element))
}
