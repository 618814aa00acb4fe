package main

import (
	"context"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

const (
	batchSize    = 64
	learningRate = 1e-3
)

// train fits a new network and tests it. The scope frees every tensor and keeps the first
// error, so nothing in between has to.
func train(ctx context.Context, dev *accel.Device, training, testing digits, epochs int, progress func(epoch int, loss float64)) (result, error) {
	s, err := dev.NewStream(accel.StreamOptions{})
	if err != nil {
		return result{}, err
	}
	defer s.Close()

	r := result{Device: dev.String()}
	err = tensor.Do(s.WithContext(ctx), func(t *tensor.Scope) {
		net := newNetwork(t)
		optimizer, err := optim.New(s, net.parameters(), optim.AdamW(learningRate))
		t.Fail(err)
		defer optimizer.Free()

		images, labels := upload(t, training)
		start := time.Now()
		for epoch := 1; epoch <= epochs; epoch++ {
			t.Do(func(t *tensor.Scope) { r.Loss = value(ctx, t, trainEpoch(t, net, optimizer, images, labels)) })
			if t.Err() != nil {
				return
			}
			progress(epoch, r.Loss)
		}
		steps, err := optimizer.Steps(ctx, s)
		t.Fail(err)
		r.StepsPerSecond = float64(steps) / time.Since(start).Seconds()
		r.Accuracy = value(ctx, t, countRight(t, net, testing)) / float64(testing.len())
	})
	return r, err
}

// upload puts the digits on the device, with pixels from 0 to 1.
func upload(t *tensor.Scope, d digits) (images, labels *tensor.Tensor) {
	images = tensor.Upload(t, d.pixels, d.len(), pixels)
	return t.Into(images).Div(images, tensor.Scalar(brightest)), tensor.Upload(t, d.labels)
}

// trainEpoch takes a step on each batch of a shuffle, and returns the mean loss. It only
// queues work: the device runs one step while the next ones are being queued.
func trainEpoch(t *tensor.Scope, net *network, optimizer *optim.Optimizer, images, labels *tensor.Tensor) *tensor.Tensor {
	count := labels.Len()
	order, total := t.Permutation(count), t.Zeros(dtype.F32)
	for begin := 0; begin < count; begin += batchSize {
		t.Do(func(t *tensor.Scope) { // the next step reuses this one's memory
			batch := order.Slice(0, begin, min(begin+batchSize, count))
			loss, grads := net.gradients(t, t.IndexSelect(images, 0, batch), t.IndexSelect(labels, 0, batch))
			optimizer.Step(t, grads)
			t.Into(total).Add(total, t.Mul(loss, tensor.Scalar(batch.Len())))
		})
	}
	return t.Div(total, tensor.Scalar(count))
}

// countRight returns how many of the digits the network reads correctly.
func countRight(t *tensor.Scope, net *network, d digits) *tensor.Tensor {
	images, labels := upload(t, d)
	_, _, logits := net.forward(t, images)
	return t.Sum(t.Equal(t.ArgMax(logits, -1), labels))
}

// value waits for the device, and returns the one number in x.
func value(ctx context.Context, t *tensor.Scope, x *tensor.Tensor) float64 {
	number, err := tensor.Item[float64](ctx, t.Stream(), t.Cast(x, dtype.F64))
	t.Fail(err)
	return number
}
