package main

import (
	"context"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

const (
	batchSize    = 64
	learningRate = 1e-3
)

// train fits a network and tests it. The scope frees every tensor and keeps the first
// error, so nothing in between has to.
func train(ctx context.Context, ranks *comm.Group, training, testing digits, o options, progress func(epoch int, loss float64), finished func()) (result, error) {
	dev := ranks.Device()
	s, err := dev.NewStream(accel.StreamOptions{})
	if err != nil {
		return result{}, err
	}
	defer s.Close()

	r := result{Device: dev.String()}
	err = tensor.Do(s.WithContext(ctx), func(t *tensor.Scope) {
		tr := newTrainer(t, ranks, training, o.precision)
		defer tr.free()
		local := tr.localStep
		if o.graph {
			graphs := newGraphs(t, local)
			defer graphs.close()
			local = graphs.step
		}
		step := tr.across(local)

		saved := newCheckpoint(o, ranks, training, tr.state())
		done := saved.resume(t)
		start, steps := time.Now(), 0
		for done.epochs < o.epochs {
			t.Do(func(t *tensor.Scope) {
				steps += trainEpoch(t, tr, step)
				ranks.AllReduce(t, tr.totalLoss, comm.Sum)
				done = milestone{done.epochs + 1, value(ctx, t, tr.totalLoss) / float64(training.len())}
				saved.save(ctx, t, done)
			})
			if t.Err() != nil {
				return
			}
			progress(done.epochs, done.loss)
		}
		r.Loss = done.loss
		r.StepsPerSecond = float64(steps) / max(time.Since(start), 1).Seconds()
		tr.checkInStep(ctx, t)
		finished() // while the network still holds its memory
		r.Accuracy = value(ctx, t, countRight(t, tr.net, testing)) / float64(testing.len())
	})
	return r, err
}

// trainEpoch takes a step on each batch of a shuffle. It only queues work: the device runs
// one step while the next ones are being queued.
func trainEpoch(t *tensor.Scope, tr *trainer, step stepFunc) (steps int) {
	count := tr.labels.Len()
	order := t.Permutation(count)
	t.Copy(tr.totalLoss, tensor.Scalar(0))
	for begin := 0; begin < count; begin += batchSize {
		t.Do(func(t *tensor.Scope) { // the next step reuses this one's memory
			step(t, order.Slice(0, begin, min(begin+batchSize, count)))
		})
		steps++
	}
	return steps
}

// upload puts the digits on the device, with pixels from 0 to 1.
func upload(t *tensor.Scope, d digits) (images, labels *tensor.Tensor) {
	images = tensor.Upload(t, d.pixels, d.len(), pixels)
	return t.Into(images).Div(images, tensor.Scalar(brightest)), tensor.Upload(t, d.labels)
}

// countRight returns how many of the digits the network reads correctly.
func countRight(t *tensor.Scope, net *network, d digits) *tensor.Tensor {
	images, labels := upload(t, d)
	_, _, logits := net.forward(t, images)
	return t.Sum(t.Equal(t.ArgMax(logits, -1), labels))
}

// value waits for the device, and returns the one number in x.
func value(ctx context.Context, t *tensor.Scope, x *tensor.Tensor) float64 {
	number, err := tensor.Item[float32](ctx, t.Stream(), t.Cast(x, dtype.F32))
	t.Fail(err)
	return float64(number)
}
