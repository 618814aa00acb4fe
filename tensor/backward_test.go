package tensor_test

import (
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// Each backward operation gives the slope of its forward one, found by central differences.
func TestBackwardOperations(t *testing.T) {
	type T = *tensor.Tensor
	do(t, func(s *tensor.Scope) {
		s.UseGenerator(accel.NewGenerator(3))
		random := func(shape ...int) T { return s.Normal(s.Empty(dtype.F64, shape...), 0, 1) }
		matrix, vector, other, labels := random(3, 4), random(4), random(3, 4), tensor.Upload(s, []int32{3, 0, 1})
		for name, c := range map[string]struct {
			at       T
			forward  func(x T) T
			backward func(grad, x T) T
		}{
			"ReLU":         {matrix, s.ReLU, s.ReLUBackward},
			"SiLU":         {matrix, s.SiLU, s.SiLUBackward},
			"GELU":         {matrix, s.GELU, s.GELUBackward},
			"GELUTanh":     {matrix, s.GELUTanh, s.GELUTanhBackward},
			"Softplus":     {matrix, s.Softplus, s.SoftplusBackward},
			"Sigmoid":      {matrix, s.Sigmoid, func(g, x T) T { return s.SigmoidBackward(g, s.Sigmoid(x)) }},
			"Tanh":         {matrix, s.Tanh, func(g, x T) T { return s.TanhBackward(g, s.Tanh(x)) }},
			"LeakyReLU":    {matrix, func(x T) T { return s.LeakyReLU(x, 0.1) }, func(g, x T) T { return s.LeakyReLUBackward(g, x, 0.1) }},
			"Softmax":      {matrix, func(x T) T { return s.Softmax(x, 0) }, func(g, x T) T { return s.SoftmaxBackward(g, s.Softmax(x, 0), 0) }},
			"LogSoftmax":   {matrix, func(x T) T { return s.LogSoftmax(x, 1) }, func(g, x T) T { return s.LogSoftmaxBackward(g, s.LogSoftmax(x, 1), 1) }},
			"CrossEntropy": {matrix, func(x T) T { return s.CrossEntropy(x, labels) }, func(g, x T) T { return s.CrossEntropyBackward(g, x, labels) }},
			"MSE":          {matrix, func(x T) T { return s.MSE(x, other) }, func(g, x T) T { return s.MSEBackward(g, x, other) }},
			"LayerNorm":    {matrix, func(x T) T { return s.LayerNorm(x, vector, nil, 1e-3) }, func(g, x T) T { return s.LayerNormBackward(g, x, vector, 1e-3) }},
			"its weight":   {vector, func(w T) T { return s.LayerNorm(matrix, w, nil, 1e-3) }, func(g, _ T) T { return s.LayerNormWeightBackward(g, matrix, 1e-3) }},
			"its bias":     {vector, func(b T) T { return s.LayerNorm(matrix, nil, b, 1e-3) }, func(g, _ T) T { return s.LayerNormBiasBackward(g) }},
		} {
			const h = 1e-6
			grad := random(c.forward(c.at).Shape()...)
			loss := func(i int, nudge float64) float64 {
				moved := values(t, s, c.at)
				moved[i] += nudge
				return values(t, s, s.Sum(s.Mul(grad, c.forward(tensor.Upload(s, moved, c.at.Shape()...)))))[0]
			}
			for i, got := range values(t, s, c.backward(grad, c.at)) {
				if slope := (loss(i, h) - loss(i, -h)) / (2 * h); !(math.Abs(got-slope) < 1e-7) {
					t.Errorf("%s, element %d: got %v, want %v", name, i, got, slope)
				}
			}
		}
	})
}
