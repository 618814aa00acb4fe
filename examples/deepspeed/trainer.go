package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/op"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

const learningRate = 3e-3

// trainer owns a model and all that trains it. The weights go through AdamW and the gradient scaler inside a
// graph. The biases, which have no decay, go through the op builder's FusedAdam after each replay.
type trainer struct {
	stream *accel.Stream
	params parameters

	adamW  *optim.Optimizer
	scaler *optim.Scaler

	fusedAdam        *op.Adam
	expAvg, expAvgSq []*tensor.Tensor
	stepsTaken       int64 // without those that the scaler skipped

	graph     *accel.Graph
	input     batch // what the graph reads
	loss      *tensor.Tensor
	biasGrads []*tensor.Tensor // unscaled
}

// newTrainer returns an untrained model on s, for the caller to close.
func newTrainer(s *accel.Stream) (*trainer, error) {
	fusedAdam, err := op.Load[*op.Adam](op.Lookup("FusedAdamBuilder"), s.Device()) // create_op_builder(...).load
	if err != nil {
		return nil, err
	}
	r := &trainer{stream: s, fusedAdam: fusedAdam}
	err = tensor.Do(s, func(t *tensor.Scope) {
		r.params = newParameters(t)
		for _, bias := range r.params.biases {
			r.expAvg = append(r.expAvg, t.Zeros(dtype.F32, bias.Shape()...))
			r.expAvgSq = append(r.expAvgSq, t.Zeros(dtype.F32, bias.Shape()...))
		}
		r.input = batch{t.Empty(dtype.F32, batchSize, features), t.Empty(dtype.I64, batchSize)}

		var adamWErr, scalerErr error
		r.adamW, adamWErr = optim.New(s, r.params.weights, optim.AdamW(learningRate))
		r.scaler, scalerErr = optim.NewScaler(s, optim.Scaling()) // GradScaler
		t.Fail(errors.Join(adamWErr, scalerErr))
		r.graph = t.Capture(accel.GraphOptions{Fuse: true}, r.record) // create_graph, capture_to_graph
		for _, x := range r.tensors() {
			t.Keep(x)
		}
	})
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// record queues the part of a step that the graph holds.
func (r *trainer) record(t *tensor.Scope) {
	loss, grads := r.params.backward(t, r.input, r.scaler.Scale())
	r.loss = t.Keep(loss)
	for _, grad := range grads.biases {
		r.biasGrads = append(r.biasGrads, t.Keep(t.Div(grad, r.scaler.Scale())))
	}
	r.scaler.Step(t, r.adamW, grads.weights)
	r.scaler.Update(t)
}

// train runs the epochs, waits for them, and returns the mean loss of the first and of the last.
func (r *trainer) train(ctx context.Context, data *loader) (first, last float32, err error) {
	start := accel.NewEvent(accel.EventOptions{Timing: true})
	end := accel.NewEvent(accel.EventOptions{Timing: true})
	defer start.Close()
	defer end.Close()

	var epochLosses []float32
	err = tensor.Do(r.stream, func(t *tensor.Scope) {
		losses := t.Empty(dtype.F32, epochs*batches)
		t.Fail(r.stream.Record(start)) // Event.record
		next := data.prefetch(t, 0)
		for step := range epochs * batches {
			t.Fail(r.stream.WaitStream(data.stream)) // wait_stream
			current := next
			next = data.prefetch(t, step+1)
			r.step(ctx, t, current)
			t.Copy(losses.Select(0, step), r.loss)
			t.Free(current.inputs)
			t.Free(current.labels)
		}
		t.Fail(r.stream.Record(end))
		var err error
		epochLosses, err = tensor.Read[float32](ctx, r.stream, t.Mean(losses.Reshape(epochs, batches), 1))
		t.Fail(err)
	})
	if err != nil {
		return 0, 0, err
	}
	elapsed, err := start.Elapsed(end) // Event.elapsed_time
	if err != nil {
		return 0, 0, err
	}
	fmt.Printf("losses %.4f in %v\n", epochLosses, elapsed)
	return epochLosses[0], epochLosses[epochs-1], nil
}

// step trains on one batch. It waits for the graph, to learn whether the scaler skipped the step.
func (r *trainer) step(ctx context.Context, t *tensor.Scope, b batch) {
	ctx, span := r.stream.StartRange(ctx, "step") // range_push
	defer span.End()                              // range_pop

	t.Copy(r.input.inputs, b.inputs)
	t.Copy(r.input.labels, b.labels)
	t.Replay(r.graph) // replay_graph
	taken, err := r.adamW.Steps(ctx, r.stream)
	t.Fail(err)
	if taken > r.stepsTaken {
		r.stepsTaken = taken
		settings := op.AdamStep{LR: learningRate, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8, Step: taken}
		r.fusedAdam.Step(t, settings, r.params.biases, r.biasGrads, r.expAvg, r.expAvgSq)
	}
}

// tensors lists those that the trainer has to free.
func (r *trainer) tensors() []*tensor.Tensor {
	return slices.Concat(r.params.weights, r.params.biases, r.expAvg, r.expAvgSq, r.biasGrads,
		[]*tensor.Tensor{r.input.inputs, r.input.labels, r.loss})
}

func (r *trainer) close() {
	r.graph.Close()
	r.scaler.Free()
	r.adamW.Free()
	for _, x := range r.tensors() {
		x.Free()
	}
}
