// Package bench is "accel bench": it times work through the public API, on random data,
// until the device has finished it.
package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

// Benchmark is one named measurement.
type Benchmark struct {
	Name, Unit string

	// prepare makes the data. It returns one round of the work, and how
	// many units that does.
	prepare func(*setup) (round func(), units float64)
}

// setup holds what a benchmark makes, until it is over.
type setup struct {
	*tensor.Scope
	ctx       context.Context
	optimizer *optim.Optimizer
	graph     *accel.Graph
}

func (s *setup) free() {
	s.graph.Close()
	s.optimizer.Free()
}

// Result is the median rate of a benchmark.
type Result struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

// Select returns the benchmarks with the given names, or all for none. A name such as
// "matmul" stands for all that continue it after a slash.
func Select(names []string) ([]Benchmark, error) {
	if len(names) == 0 {
		return All, nil
	}
	var chosen []Benchmark
	for _, name := range names {
		before := len(chosen)
		for _, b := range All {
			if strings.HasPrefix(b.Name+"/", strings.TrimSuffix(name, "/")+"/") {
				chosen = append(chosen, b)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("no benchmark is named %q; there are %s", name, strings.Join(Names(), ", "))
		}
	}
	return chosen, nil
}

// Names returns those of all the benchmarks.
func Names() []string {
	var names []string
	for _, b := range All {
		names = append(names, b.Name)
	}
	return names
}

// A sample is as many rounds as fill sampleTime, and then a wait for the device.
const (
	sampleTime = 2 * time.Millisecond
	totalTime  = 400 * time.Millisecond
	minSamples = 5
)

// Run measures the benchmark, and gives its memory back afterwards.
func (b Benchmark) Run(ctx context.Context, dev *accel.Device) (Result, error) {
	result := Result{Name: b.Name, Unit: b.Unit}
	s := dev.DefaultStream().WithContext(ctx)
	err := tensor.Do(s, func(t *tensor.Scope) {
		held := &setup{Scope: t, ctx: ctx}
		defer held.free()
		round, units := b.prepare(held)
		secondsEach := func(rounds int) float64 {
			start := time.Now()
			for range rounds {
				round()
			}
			t.Fail(s.Synchronize(ctx))
			t.Fail(ctx.Err())
			return time.Since(start).Seconds() / float64(rounds)
		}
		secondsEach(2) // warms up
		rounds := 1
		for t.Err() == nil && secondsEach(rounds)*float64(2*rounds) < sampleTime.Seconds() {
			rounds *= 2
		}
		var samples []float64
		for start := time.Now(); len(samples) < minSamples || t.Err() == nil && time.Since(start) < totalTime; {
			samples = append(samples, secondsEach(rounds))
		}
		slices.Sort(samples)
		result.Value = units / ((samples[(len(samples)-1)/2] + samples[len(samples)/2]) / 2)
	})
	if err == nil {
		err = dev.EmptyCache(ctx)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", b.Name, err)
	}
	return result, nil
}
