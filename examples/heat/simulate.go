package main

import (
	"context"
	"errors"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// rate is the share of the difference that flows to each neighbour in a step. Above 0.25 it is unstable.
const rate = 0.2

// simulate returns the plate's temperatures at the start and after each run of steps.
//
// One stream computes while another carries the last frame to the host. There are no events: accel makes each wait
// for the other only where they touch the same memory.
func simulate(ctx context.Context, dev *accel.Device, size, frames, steps int) (history [][]float32, err error) {
	compute := dev.DefaultStream().WithContext(ctx)
	transfer, err := dev.NewStream(accel.StreamOptions{})
	if err != nil {
		return nil, err
	}
	defer transfer.Close()

	err = tensor.Do(compute, func(t *tensor.Scope) {
		now := t.Empty(dtype.F32, size, size)
		next := t.Empty(dtype.F32, size, size)
		frame := t.Empty(dtype.F32, size, size)
		t.Fail(launchIgnite(t, now.Shape(), tensor.As[float32](now)))
		for len(history) < frames && t.Err() == nil {
			t.Copy(frame, now)
			for step := 0; step < steps && len(history) < frames-1; step++ {
				t.Fail(launchDiffuse(t, groupsAcross(size)*groupsAcross(size), tensor.As[float32](next), tensor.As[float32](now), size, rate))
				now, next = next, now
			}
			// This waits for the copy above, and not for the steps after it.
			cells, err := tensor.Read[float32](ctx, transfer, frame)
			history = append(history, cells)
			t.Fail(err)
		}
	})
	return history, errors.Join(err, compute.Synchronize(ctx))
}
