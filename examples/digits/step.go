package main

import (
	"maps"

	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

// stepFunc trains on one batch, which is the indices of some training digits.
type stepFunc func(t *tensor.Scope, batch *tensor.Tensor)

// trainer is all that a training step touches.
type trainer struct {
	ranks          *comm.Group // of one, unless a launcher started the program
	net            *network
	allGrads       *tensor.Tensor   // end to end, so that one call exchanges them
	grads          []*tensor.Tensor // views of that
	optimizer      *optim.Optimizer
	scaler         *optim.Scaler // which does nothing unless precision is F16
	precision      dtype.DType   // of the matrix products
	images, labels *tensor.Tensor
	totalLoss      *tensor.Tensor // over the digits of this epoch
}

func newTrainer(t *tensor.Scope, ranks *comm.Group, training digits, precision dtype.DType) *trainer {
	tr := &trainer{ranks: ranks, net: newNetwork(t), precision: precision, totalLoss: t.Zeros(dtype.F32)}
	tr.images, tr.labels = upload(t, training)
	if t.Err() != nil {
		return tr
	}

	var flat []*tensor.Tensor
	for _, p := range tr.net.parameters() {
		flat = append(flat, p.Reshape(-1))
	}
	tr.allGrads = t.Concat(0, flat...)
	rest := tr.allGrads
	for _, p := range tr.net.parameters() {
		tr.grads = append(tr.grads, rest.Slice(0, 0, p.Len()).Reshape(p.Shape()...))
		rest = rest.Slice(0, p.Len(), rest.Len())
	}

	var err error
	tr.optimizer, err = optim.New(t.Stream(), tr.net.parameters(), optim.AdamW(learningRate))
	t.Fail(err)

	scaling := optim.Scaling()
	scaling.Disabled = precision != dtype.F16 // BF16 has the range of F32
	tr.scaler, err = optim.NewScaler(t.Stream(), scaling)
	t.Fail(err)
	return tr
}

func (tr *trainer) free() {
	tr.optimizer.Free()
	tr.scaler.Free()
}

// localStep is all of a step that needs no other rank. For a rank that is alone, that is the whole of it.
func (tr *trainer) localStep(t *tensor.Scope, batch *tensor.Tensor) {
	backward := func(t *tensor.Scope) {
		x := t.IndexSelect(tr.images, 0, batch)
		labels := t.IndexSelect(tr.labels, 0, batch)
		loss, grads := tr.net.gradients(t, x, labels, tr.scaler.Scale())
		for i, grad := range grads {
			t.Copy(tr.grads[i], grad) // in full precision, like the weights
		}
		t.Into(tr.totalLoss).Add(tr.totalLoss, t.Mul(loss, tensor.Scalar(batch.Len())))
	}
	if tr.precision == dtype.F32 {
		backward(t)
	} else {
		t.Autocast(tr.precision, backward)
	}
	if tr.ranks.Size() == 1 {
		tr.update(t)
	}
}

func (tr *trainer) update(t *tensor.Scope) {
	tr.scaler.Step(t, tr.optimizer, tr.grads)
	tr.scaler.Update(t)
}

// state names the tensors that one epoch hands to the next.
func (tr *trainer) state() map[string]*tensor.Tensor {
	n := tr.net
	state := map[string]*tensor.Tensor{"w1": n.w1, "b1": n.b1, "w2": n.w2, "b2": n.b2, "w3": n.w3, "b3": n.b3}
	maps.Copy(state, tr.optimizer.Tensors())
	maps.Copy(state, tr.scaler.Tensors())
	return state
}
