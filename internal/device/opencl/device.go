package opencl

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
)

type device struct {
	*Card
	context uintptr
	service uintptr // a queue for mapping pinned memory
	model   memoryModel
	extra   map[string]string

	total, maxAllocation int
	restrictedSize       int // the largest allocation that needs no flag, or 0 if no flag allows more
	alignment            int // of a sub-buffer, in bytes
	items                int // the most in a group of an elementwise kernel
	target               string
	flags                []string // for generated kernels
	options              string   // for every kernel

	held atomic.Int64
	loss launching.Loss
}

func open(c *Card, model string, extra map[string]string) (_ *device, err error) {
	defer dl.KeepSignals()()
	d := &device{
		Card: c, extra: extra, total: c.number(deviceMemorySize), maxAllocation: c.number(deviceMaxAllocation),
		alignment: max(c.number(deviceAlignmentBits)/8, 1), items: min(c.number(deviceMaxGroupSize), 256),
		target: fmt.Sprintf("%s (%x:%x), driver %s, %s", c.text(deviceName), c.number(deviceVendorID), c.number(deviceID),
			c.text(deviceDriverVersion), text(&cl.getPlatformInfo, c.platform, platformVersion)),
		flags: []string{"-w"},
	}
	if c.number(deviceFloatConfig)&correctlyRounded != 0 {
		d.flags = append(d.flags, "-cl-fp32-correctly-rounded-divide-sqrt")
	}
	d.liftAllocationLimit()
	properties, id := [...]uintptr{contextPlatform, c.platform, 0}, c.id
	if d.context, err = cl.createContext.create(uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&id)), 0, 0); err != nil {
		return nil, err
	}
	if d.model, extra["memory_model"], err = chooseModel(d, model); err == nil {
		d.service, err = cl.createQueue.create(d.context, d.id, 0)
	}
	if err != nil {
		cl.releaseContext.release(d.context)
		return nil, err
	}
	extra["max_allocation"] = strconv.Itoa(d.maxAllocation)
	extra["has_fp32_subnormals"] = strconv.FormatBool(c.number(deviceFloatConfig)&subnormals != 0)
	return d, nil
}

func (d *device) hasPriorities() bool { return d.has("cl_khr_priority_hints") && d.version.Major >= 2 }

func (d *device) Properties() driver.Properties {
	p := driver.Properties{
		Name: d.text(deviceName), Vendor: d.text(deviceVendor), UUID: d.uuid(), Capability: d.version,
		TotalMemory: d.total, ComputeUnits: d.number(deviceComputeUnits), Extra: d.extra,
		DTypes: slices.DeleteFunc(dtype.All(), func(t dtype.DType) bool { return t == dtype.F64 && !d.has("cl_khr_fp64") }),
	}
	if d.hasPriorities() {
		p.LowestPriority, p.HighestPriority = 1, -1
	}
	return p
}

// MemoryInfo counts other processes only on AMD's driver: OpenCL itself has no way to ask.
func (d *device) MemoryInfo() (free, total int, err error) {
	free = d.total - int(d.held.Load())
	if d.has("cl_amd_device_attribute_query") {
		if kibibytes := d.number(deviceFreeMemoryAMD); kibibytes > 0 {
			free = min(free, kibibytes<<10)
		}
	}
	return free, d.total, nil
}

// lose is for queued work that failed. OpenCL leaves its context undefined after that.
func (d *device) lose(cause error) error {
	_ = d.loss.Note(fmt.Errorf("%w: %w", driver.ErrDeviceLost, cause)) // an earlier loss is the one to tell
	return d.loss.Err()
}
