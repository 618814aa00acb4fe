package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

const generatorKey = "rng"

// state names every tensor that training changes. They stay the trainer's.
func (r *trainer) state() map[string]*tensor.Tensor {
	state := map[string]*tensor.Tensor{}
	for layer := range r.params.weights {
		state[fmt.Sprint("weight.", layer)] = r.params.weights[layer]
		state[fmt.Sprint("bias.", layer)] = r.params.biases[layer]
		state[fmt.Sprint("exp_avg.", layer)] = r.expAvg[layer]
		state[fmt.Sprint("exp_avg_sq.", layer)] = r.expAvgSq[layer]
	}
	for name, x := range r.adamW.Tensors() {
		state["optimizer."+name] = x
	}
	for name, x := range r.scaler.Tensors() {
		state["scaler."+name] = x
	}
	return state
}

// save waits for the steps queued so far, and writes a checkpoint.
func (r *trainer) save(ctx context.Context, path string) error {
	return safetensors.WriteFile(ctx, r.stream, path, safetensors.Contents{
		Tensors: r.state(),
		Bytes:   map[string][]byte{generatorKey: r.stream.Device().Generator().State()}, // get_rng_state
	})
}

// load restores a checkpoint in place, so that the graph stays valid, and waits for that.
func (r *trainer) load(ctx context.Context, path string) (err error) {
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for name, x := range r.state() {
		if err := file.ReadInto(r.stream, name, x); err != nil {
			return err
		}
	}
	generatorState, err := file.Bytes(generatorKey)
	if err != nil {
		return err
	}
	if err := r.stream.Device().Generator().SetState(generatorState); err != nil { // set_rng_state
		return err
	}
	r.stepsTaken, err = r.adamW.Steps(ctx, r.stream)
	return err
}
