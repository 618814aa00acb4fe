// Nbody moves bodies under gravity with kernels of its own, on two streams, and fails unless every
// frame agrees with plain Go.
package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
)

const (
	bodies    = 4 * groupSize
	steps     = 40
	timeStep  = 0.005
	tolerance = 1e-5 // on a coordinate; they start between 0 and 1
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "nbody:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	dev, err := accel.OpenDevice("")
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	start := make([]float32, 2*bodies)
	for i := range start {
		start[i] = random.Float32()
	}
	got, err := simulate(ctx, dev, start)
	if err != nil {
		return err
	}
	var worst float64
	for i, want := range simulateInGo(start) {
		worst = max(worst, math.Abs(float64(got[i])-want))
	}
	if math.IsNaN(worst) || worst > tolerance {
		return fmt.Errorf("%v differs from plain Go by %g, more than %g", dev, worst, tolerance)
	}
	fmt.Printf("%d bodies, %d steps on %v: within %.1e of plain Go\n", bodies, steps, dev, worst)
	return nil
}
