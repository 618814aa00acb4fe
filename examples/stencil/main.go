// Stencil lets a drop of ink spread through a box, with a kernel that has an index in three dimensions.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/examples/stencil/kernels"
	"github.com/accel/accel/tensor"
)

func main() {
	device := flag.String("device", "", "the device, such as cpu or opencl:1 (default: the best one)")
	size := flag.Int("size", 96, "cells along each side")
	steps := flag.Int("steps", 100, "steps to take")
	flag.Parse()
	log.SetFlags(0)

	dev, err := accel.OpenDevice(*device)
	if err != nil {
		log.Fatal(err)
	}
	cells, err := spread(context.Background(), dev.DefaultStream(), *size, *steps)
	if err != nil {
		log.Fatal(err)
	}
	var total, most float32
	for _, ink := range cells {
		total += ink
		most = max(most, ink)
	}
	fmt.Printf("after %d steps on %s the box holds %.4f of the ink, and no cell more than %.3g\n", *steps, dev, total, most)
}

// spread starts with all the ink in the middle cell.
func spread(ctx context.Context, s *accel.Stream, size, steps int) (cells []float32, err error) {
	err = tensor.Do(s, func(t *tensor.Scope) {
		now, next := t.Zeros(dtype.F32, size, size, size), t.Empty(dtype.F32, size, size, size)
		t.Copy(now.Select(0, size/2).Select(0, size/2).Select(0, size/2), tensor.Scalar(1))
		weights := kernels.Weights{Centre: 0.4, Neighbour: 0.1}
		for range steps {
			t.Fail(kernels.LaunchDiffuse(t, now.Shape(), tensor.As[float32](next), tensor.As[float32](now), weights))
			now, next = next, now
		}
		cells, err = tensor.Read[float32](ctx, s, now)
		t.Fail(err)
	})
	return cells, err
}
