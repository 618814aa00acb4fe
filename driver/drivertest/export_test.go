package drivertest

import (
	"context"

	"github.com/accel/accel"
	"github.com/accel/accel/kernel"
)

// CheckCase runs one case. Its result has no status if there is none of that name.
func CheckCase(ctx context.Context, dev *accel.Device, name string) Result {
	for _, c := range casesFor(dev) {
		if c.name == name {
			return c.check(ctx, dev)
		}
	}
	return Result{}
}

// CheckKernel runs the part of the case kernel/built-in that is for one kernel.
func CheckKernel(ctx context.Context, dev *accel.Device, k *kernel.Kernel) Result {
	run := func(t *trial) { checkElements(t, k, t.flushesSubnormals()) }
	return testCase{k.String(), run}.check(ctx, dev)
}
