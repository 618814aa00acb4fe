package main

import (
	"math"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// network is three linear layers with a ReLU between each two. A batch has one digit in
// each row, so a layer is x*w + b.
type network struct {
	w1, b1, w2, b2, w3, b3 *tensor.Tensor
}

const hidden = 256

// newNetwork starts each layer as PyTorch's nn.Linear does. The scope owns the weights.
func newNetwork(t *tensor.Scope) *network {
	layer := func(inputs, outputs int) (w, b *tensor.Tensor) {
		bound := 1 / math.Sqrt(float64(inputs))
		w = t.Uniform(t.Empty(dtype.F32, inputs, outputs), -bound, bound)
		b = t.Uniform(t.Empty(dtype.F32, outputs), -bound, bound)
		return w, b
	}
	var n network
	n.w1, n.b1 = layer(pixels, hidden)
	n.w2, n.b2 = layer(hidden, hidden)
	n.w3, n.b3 = layer(hidden, classes)
	return &n
}

func (n *network) parameters() []*tensor.Tensor {
	return []*tensor.Tensor{n.w1, n.b1, n.w2, n.b2, n.w3, n.b3}
}

// forward also returns the hidden layers, which the backward pass needs.
func (n *network) forward(t *tensor.Scope, x *tensor.Tensor) (h1, h2, logits *tensor.Tensor) {
	h1 = t.ReLU(t.Add(t.MatMul(x, n.w1), n.b1))
	h2 = t.ReLU(t.Add(t.MatMul(h1, n.w2), n.b2))
	logits = t.Add(t.MatMul(h2, n.w3), n.b3)
	return h1, h2, logits
}

// gradients returns a batch's loss, and scale times its gradient for each of the parameters.
func (n *network) gradients(t *tensor.Scope, x, labels, scale *tensor.Tensor) (loss *tensor.Tensor, grads []*tensor.Tensor) {
	h1, h2, logits := n.forward(t, x)
	loss = t.CrossEntropy(logits, labels)

	// dN is the gradient at the output of layer N. It passes back through the transposed
	// weights, and then through the ReLU before them.
	d3 := t.CrossEntropyBackward(scale, logits, labels)
	d2 := t.ReLUBackward(t.MatMul(d3, n.w3.T()), h2)
	d1 := t.ReLUBackward(t.MatMul(d2, n.w2.T()), h1)

	return loss, []*tensor.Tensor{
		t.MatMul(x.T(), d1), t.Sum(d1, 0),
		t.MatMul(h1.T(), d2), t.Sum(d2, 0),
		t.MatMul(h2.T(), d3), t.Sum(d3, 0),
	}
}
