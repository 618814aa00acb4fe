package main

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

const (
	hiddenUnits = 32
	keepChance  = 0.9 // of dropout
)

// parameters has a tensor for each of a classifier's two layers: its values, or their gradients.
type parameters struct{ weights, biases []*tensor.Tensor }

// newParameters draws the weights from the device's generator. They belong to t.
func newParameters(t *tensor.Scope) parameters {
	return parameters{
		weights: []*tensor.Tensor{
			t.Normal(t.Empty(dtype.F32, features, hiddenUnits), 0, 0.1),
			t.Normal(t.Empty(dtype.F32, hiddenUnits, classes), 0, 0.1),
		},
		biases: []*tensor.Tensor{t.Zeros(dtype.F32, hiddenUnits), t.Zeros(dtype.F32, classes)},
	}
}

// backward queues a forward and a backward pass in F16. It returns the loss, and the F32 gradients of the loss
// times scale, which all belong to t.
func (p parameters) backward(t *tensor.Scope, b batch, scale *tensor.Tensor) (loss *tensor.Tensor, grads parameters) {
	t.Autocast(dtype.F16, func(t *tensor.Scope) { // autocast
		mask := t.Div(t.Bernoulli(t.Empty(dtype.F32, batchSize, hiddenUnits), keepChance), tensor.Scalar(keepChance))
		hidden := t.Mul(t.ReLU(t.Add(t.MatMul(b.inputs, p.weights[0]), p.biases[0])), mask)
		logits := t.Add(t.MatMul(hidden, p.weights[1]), p.biases[1])
		loss = t.Keep(t.CrossEntropy(logits, b.labels))

		dLogits := t.CrossEntropyBackward(scale, logits, b.labels)
		dHidden := t.ReLUBackward(t.Mul(t.MatMul(dLogits, p.weights[1].T()), mask), hidden)
		grads.weights = []*tensor.Tensor{
			t.Keep(t.Cast(t.MatMul(b.inputs.T(), dHidden), dtype.F32)),
			t.Keep(t.Cast(t.MatMul(hidden.T(), dLogits), dtype.F32)),
		}
		grads.biases = []*tensor.Tensor{t.Keep(t.Sum(dHidden, 0)), t.Keep(t.Sum(dLogits, 0))}
	})
	return loss, grads
}
