package bench

import (
	"math"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

const (
	large  = 64 << 20 // elements
	medium = 16 << 20
)

// All lists every benchmark.
var All = []Benchmark{
	{"matmul/f32/256", "GFLOP/s", matMul(dtype.F32, 256)},
	{"matmul/f32/1024", "GFLOP/s", matMul(dtype.F32, 1024)},
	{"matmul/f32/2048", "GFLOP/s", matMul(dtype.F32, 2048)},
	{"matmul/bf16/2048", "GFLOP/s", matMul(dtype.BF16, 2048)},
	{"add/into", "GB/s", func(t *setup) (func(), float64) {
		a := uniform(t, large)
		b := uniform(t, large)
		c := t.Zeros(dtype.F32, large)
		return func() { t.Into(c).Add(a, b) }, 12 * large / 1e9
	}},
	{"add/fresh", "GB/s", func(t *setup) (func(), float64) {
		a := uniform(t, large)
		b := uniform(t, large)
		return func() { t.Free(t.Add(a, b)) }, 12 * large / 1e9
	}},
	{"sum", "GB/s", func(t *setup) (func(), float64) {
		x := uniform(t, large)
		return func() { t.Free(t.Sum(x)) }, 4 * large / 1e9
	}},
	{"cast/bf16", "GB/s", func(t *setup) (func(), float64) {
		x := uniform(t, large)
		y := t.Zeros(dtype.BF16, large)
		return func() { t.Copy(y, x) }, 6 * large / 1e9
	}},
	{"softmax", "GB/s", func(t *setup) (func(), float64) {
		x := normal(t, dtype.F32, 16384, 1024)
		y := t.Zeros(dtype.F32, 16384, 1024)
		return func() { t.Into(y).Softmax(x, -1) }, 8 * float64(x.Len()) / 1e9
	}},
	{"rand", "Gsamples/s", func(t *setup) (func(), float64) {
		x := t.Zeros(dtype.F32, medium)
		return func() { t.Uniform(x, 0, 1) }, medium / 1e9
	}},
	{"randn", "Gsamples/s", func(t *setup) (func(), float64) {
		x := t.Zeros(dtype.F32, medium)
		return func() { t.Normal(x, 0, 1) }, medium / 1e9
	}},
	{"adamw", "Gparams/s", func(t *setup) (func(), float64) {
		params := []*tensor.Tensor{normal(t, dtype.F32, medium)}
		grads := []*tensor.Tensor{normal(t, dtype.F32, medium)}
		optimizer := adamW(t, params, 1e-3)
		return func() { optimizer.Step(t.Scope, grads) }, medium / 1e9
	}},
	{"launch", "Mops/s", func(t *setup) (func(), float64) {
		const launches = 1000
		a := uniform(t, 1)
		b := uniform(t, 1)
		return func() {
			for range launches {
				t.Into(a).Add(a, b)
			}
			t.Fail(t.Stream().Synchronize(t.ctx))
		}, launches / 1e6
	}},
	{"alloc", "Mops/s", func(t *setup) (func(), float64) {
		return func() {
			x, err := tensor.Empty(t.Stream(), dtype.U8, 4096)
			t.Fail(err)
			x.Free()
		}, 1e-6
	}},
	{"mlp/1", "steps/s", trainingStep(1, 784, 512, 512, 10)},
	{"mlp/32", "steps/s", trainingStep(32, 784, 512, 512, 10)},
	{"mlp/256", "steps/s", trainingStep(256, 784, 512, 512, 10)},
	{"digits", "steps/s", trainingStep(64, 64, 256, 256, 10)},
}

func uniform(t *setup, shape ...int) *tensor.Tensor {
	return t.Uniform(t.Empty(dtype.F32, shape...), 0, 1)
}

func normal(t *setup, element dtype.DType, shape ...int) *tensor.Tensor {
	return t.Normal(t.Empty(element, shape...), 0, 1)
}

func matMul(element dtype.DType, n int) func(*setup) (func(), float64) {
	return func(t *setup) (func(), float64) {
		a := normal(t, element, n, n)
		b := normal(t, element, n, n)
		c := t.Zeros(element, n, n)
		return func() { t.Into(c).MatMul(a, b) }, 2 * math.Pow(float64(n), 3) / 1e9
	}
}

func adamW(t *setup, params []*tensor.Tensor, lr float64) *optim.Optimizer {
	optimizer, err := optim.New(t.Stream(), params, optim.AdamW(lr))
	t.Fail(err)
	t.optimizer = optimizer
	return optimizer
}

// trainingStep is the forward pass, the loss, the backward pass and AdamW, for a network of
// linear layers with ReLU between them, replayed as a fused graph.
func trainingStep(batch int, widths ...int) func(*setup) (func(), float64) {
	return func(t *setup) (func(), float64) {
		var params []*tensor.Tensor // each layer's weights and then its bias
		for i, inputs := range widths[:len(widths)-1] {
			bound := 1 / math.Sqrt(float64(inputs))
			params = append(params,
				t.Uniform(t.Empty(dtype.F32, inputs, widths[i+1]), -bound, bound),
				t.Uniform(t.Empty(dtype.F32, widths[i+1]), -bound, bound))
		}
		// A tiny rate keeps the one batch from being learnt, which would make the state subnormal.
		optimizer := adamW(t, params, 1e-8)
		x := normal(t, dtype.F32, batch, widths[0])
		labels := t.Integers(t.Empty(dtype.I64, batch), 0, int64(widths[len(widths)-1]))
		loss := t.Empty(dtype.F32)
		t.graph = t.Capture(accel.GraphOptions{Fuse: true}, func(t *tensor.Scope) { optimizer.Step(t, gradients(t, params, x, labels, loss)) })
		return func() { t.Replay(t.graph) }, 1
	}
}

func gradients(t *tensor.Scope, params []*tensor.Tensor, x, labels, loss *tensor.Tensor) []*tensor.Tensor {
	var inputs []*tensor.Tensor
	for layer := range slices.Chunk(params, 2) {
		if len(inputs) > 0 {
			x = t.ReLU(x)
		}
		inputs = append(inputs, x)
		x = t.Add(t.MatMul(x, layer[0]), layer[1])
	}
	t.Into(loss).CrossEntropy(x, labels)

	grads := make([]*tensor.Tensor, len(params))
	grad := t.CrossEntropyBackward(tensor.Scalar(1), x, labels)
	for i, input := range slices.Backward(inputs) {
		grads[2*i] = t.MatMul(input.T(), grad)
		grads[2*i+1] = t.Sum(grad, 0)
		if i > 0 {
			grad = t.ReLUBackward(t.MatMul(grad, params[2*i].T()), input)
		}
	}
	return grads
}
