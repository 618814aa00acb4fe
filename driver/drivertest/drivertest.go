// Package drivertest is the conformance suite: a backend works if its devices pass. It tests
// through package accel, as a program would. "accel check" runs it on a user's hardware.
//
// It launches every built-in kernel family, and holds floats to the bounds in docs/kernels.md.
//
// No case depends on timing to pass. The suite expects nothing else to use the device's
// accelerator meanwhile, and resets its memory statistics. Later releases may add cases, but only for
// what package driver already asks.
package drivertest

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/accel/accel"
)

// Status is how a case ended.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped" // the device lacks something that the case needs
)

// Result is the outcome of one case.
type Result struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"` // why it failed or was skipped
}

type testCase struct {
	name string
	run  func(*trial)
}

// casesFor leaves out the cases of plans that the device is never given.
func casesFor(dev *accel.Device) []testCase {
	plans := slices.Clone(planCases)
	if dev.Limits().SharedMemory > 0 {
		plans = append(plans, stripsCase)
	}
	if hasGroupsOfGPU(dev) {
		plans = append(plans, gpuCases...)
	}
	return slices.Concat(deviceCases, streamCases, eventCases, bufferCases, memoryCases, policyCases,
		orderingCases, faultCases, kernelCases, languageCases, elementwiseCases, layoutCases, productCases, imageCases, reductionCases, rowCases,
		attentionCases, cacheCases, quantizedCases, indexCases, orderCases, plans, optimizerCases, randomCases, graphCases)
}

// caseTimeout ends the waits of a case whose device has hung.
const caseTimeout = 5 * time.Minute

// Check runs the cases one by one, until the caller stops or ctx ends.
func Check(ctx context.Context, dev *accel.Device) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for _, c := range casesFor(dev) {
			if ctx.Err() != nil || !yield(c.check(ctx, dev)) {
				return
			}
		}
	}
}

// Run runs each case as a subtest.
func Run(t *testing.T, dev *accel.Device) {
	t.Helper()
	for _, c := range casesFor(dev) {
		t.Run(c.name, func(t *testing.T) {
			switch result := c.check(t.Context(), dev); result.Status {
			case Failed:
				t.Fatal(result.Detail)
			case Skipped:
				t.Skip(result.Detail)
			}
		})
	}
}

func (c testCase) check(ctx context.Context, dev *accel.Device) (result Result) {
	ctx, cancel := context.WithTimeout(ctx, caseTimeout)
	defer cancel()
	t := &trial{ctx: ctx, dev: dev}
	defer func() {
		switch r := recover().(type) {
		case nil:
			result = Result{Status: Passed}
		case Result:
			result = r
		default:
			result = Result{Status: Failed, Detail: fmt.Sprint("panic: ", r)}
		}
		result.Name = c.name
		t.cleanUp()
	}()

	defer dev.SetStrict(dev.Strict())
	dev.SetStrict(false)
	held := dev.MemoryStats().AllocatedBytes.All.Current
	t.s = t.stream(dev)
	c.run(t)
	t.ok(dev.Synchronize(ctx))
	t.cleanUp()
	equal(t, "bytes allocated after the case", dev.MemoryStats().AllocatedBytes.All.Current, held)
	return result
}
