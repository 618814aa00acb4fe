package main

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

const (
	batches   = 16
	batchSize = 32
	features  = 16
	classes   = 4
)

type batch struct{ inputs, labels *tensor.Tensor }

// loader owns a synthetic data set in pinned memory, and the stream that fetches it.
type loader struct {
	stream         *accel.Stream
	inputs, labels *tensor.Tensor // with the batch as the first axis
}

// newLoader returns a loader for the caller to close. A sample is noise, with its class's feature raised.
func newLoader(ctx context.Context, dev *accel.Device) (*loader, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	inputs := make([]float32, batches*batchSize*features)
	labels := make([]int64, batches*batchSize)
	for i := range inputs {
		inputs[i] = float32(random.NormFloat64())
	}
	for i := range labels {
		labels[i] = random.Int64N(classes)
		inputs[i*features+int(labels[i])] += 3
	}

	s, err := dev.NewStream(accel.StreamOptions{}) // Stream
	if err != nil {
		return nil, err
	}
	l := &loader{stream: s}
	var inputsErr, labelsErr error
	l.inputs, inputsErr = pin(ctx, s, inputs, batches, batchSize, features)
	l.labels, labelsErr = pin(ctx, s, labels, batches, batchSize)
	if err := errors.Join(inputsErr, labelsErr); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// pin returns a copy of data in pinned memory, for the caller to free.
func pin[T dtype.Element](ctx context.Context, s *accel.Stream, data []T, shape ...int) (*tensor.Tensor, error) {
	x, err := tensor.EmptyPinned(ctx, s.Device(), dtype.Of[T](), shape...) // pin_memory
	if err != nil {
		return nil, err
	}
	return x, tensor.Write(s, x, data)
}

// prefetch queues a step's copy to the device on the loader's stream, and does not wait. The batch belongs to t.
func (l *loader) prefetch(t *tensor.Scope, step int) (b batch) {
	t.On(l.stream, func(t *tensor.Scope) { // with stream(...): x.to(device, non_blocking=True)
		b.inputs = t.Keep(t.Clone(l.inputs.Select(0, step%batches)))
		b.labels = t.Keep(t.Clone(l.labels.Select(0, step%batches)))
	})
	return b
}

func (l *loader) close() {
	l.inputs.Free()
	l.labels.Free()
	l.stream.Close()
}
