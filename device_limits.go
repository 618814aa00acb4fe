package accel

import (
	"fmt"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

// Limits are the bounds and features of a device's kernels: the items in a group, the bytes that they share, the size
// of a subgroup, and the atomics. See [driver.Limits] for the fields.
type Limits = driver.Limits

// Limits returns what the device's kernels may use, or the zero value if its driver does not tell.
func (d *Device) Limits() Limits { return d.orZero().limits }

func limitsOf(d driver.Device) (limits Limits, err error) {
	if reporter, ok := d.(driver.LimitReporter); ok {
		limits = reporter.Limits()
	}
	if limits != (Limits{}) && (limits.GroupSize < 1 || limits.SharedMemory < 0 || limits.SubgroupSize < 0) {
		return limits, fmt.Errorf("the driver tells the limits %+v, which need a GroupSize of at least 1 and no negative number", limits)
	}
	return limits, nil
}

// checkLimits refuses a kernel that needs more than the device has told of. Of a native one it knows only the group.
func (d *Device) checkLimits(k *kernel.Kernel) error {
	limits := d.limits
	switch {
	case limits == Limits{}:
		return nil
	case k.GroupSize() > limits.GroupSize:
		return invalid("%s can have at most %d items in a group on this device, not %d", k, limits.GroupSize, k.GroupSize())
	case k.Native() != nil || limits.SharedMemory == 0 && limits.Atomics32 && limits.Atomics64:
		return nil
	}
	fn, err := ir.Of(k)
	if err != nil {
		return err
	}
	bytes := fn.GroupBytes()
	shared := bytes.Shared
	if limits.SerialGroups && d.accelerator.Dialect() != kernel.OpenCLC { // its items are rounds of a loop, with no registers of their own
		shared += bytes.PerItem
	}
	if k.GroupSize() > 0 && limits.SharedMemory > 0 && shared > limits.SharedMemory {
		return invalid("%s can share at most %d bytes in a group on this device, not %d", k, limits.SharedMemory, shared)
	}
	for _, t := range fn.AtomicTypes() {
		if t.Size() == 4 && !limits.Atomics32 || t.Size() == 8 && !limits.Atomics64 {
			return invalid("%s has atomics on %s, which this device lacks", k, t.GoName())
		}
	}
	return nil
}
