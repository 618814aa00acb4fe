package main

import (
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

// Until the ink reaches a face none is lost, and each step adds 0.2 to its variance along each axis.
func TestInkSpreadsAsARandomWalk(t *testing.T) {
	const size, steps = 21, 8
	cells := Must(spread(t.Context(), Must(accel.OpenDevice("cpu")).DefaultStream(), size, steps))
	moments := make([]float32, 4)
	for i, ink := range cells {
		moments[0] += ink
		for axis, at := range []int{i / size / size, i / size % size, i % size} {
			moments[1+axis] += ink * float32((at-size/2)*(at-size/2))
		}
	}
	Near(t, moments, []float32{1, 0.2 * steps, 0.2 * steps, 0.2 * steps}, 1e-4, 0, "the total and the variances")
}
