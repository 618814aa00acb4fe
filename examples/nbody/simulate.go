package main

import (
	"context"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// simulate releases the bodies from rest, and returns their positions after each step. It waits for the device.
//
// One stream finds a step's accelerations while the other is still copying the frame before. There are no
// events: accel orders the streams by the memory that they touch.
func simulate(ctx context.Context, dev *accel.Device, start []float32) ([]float32, error) {
	compute, err := dev.NewStream(accel.StreamOptions{})
	if err != nil {
		return nil, err
	}
	defer compute.Close()
	output, err := dev.NewStream(accel.StreamOptions{})
	if err != nil {
		return nil, err
	}
	defer output.Close()

	var frames *tensor.Tensor
	err = tensor.Do(compute, func(t *tensor.Scope) {
		shape := []int{bodies, 2}
		position := tensor.Upload(t, start, shape...)
		x := tensor.As[float32](position)
		v := tensor.As[float32](t.Zeros(dtype.F32, shape...))
		a := tensor.As[float32](t.Empty(dtype.F32, shape...))
		frames = t.Keep(t.Empty(dtype.F32, steps, bodies, 2))
		for step := range steps {
			t.Fail(LaunchAccelerate(t, bodies/groupSize, a, x))
			t.Fail(LaunchAdvance(t, shape, v, a, timeStep))
			t.Fail(LaunchAdvance(t, shape, x, v, timeStep))
			t.On(output, func(t *tensor.Scope) { t.Copy(frames.Select(0, step), position) })
		}
	})
	if err != nil {
		return nil, err
	}
	defer frames.Free()
	return tensor.Read[float32](ctx, output, frames)
}
