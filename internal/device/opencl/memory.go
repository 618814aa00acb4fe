package opencl

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
)

// memory is an allocation of either kind.
type memory struct {
	handle  uintptr // a buffer or a pointer, as the device's model has it
	host    uintptr // the first byte, if it is pinned
	size    int
	address uint64
}

// nextAddress makes addresses up. Buffers have none, and pointers need not be aligned as a driver.Memory's are.
var nextAddress atomic.Uint64

func newMemory(handle, host uintptr, size int) *memory {
	const unit = 2 << 20
	length := uint64(size/unit+1) * unit
	return &memory{handle, host, size, unit + nextAddress.Add(length) - length}
}

func (m *memory) Address() uint64 { return m.address }

func (m *memory) Bytes() []byte { return unsafe.Slice((*byte)(dl.Pointer(m.host)), m.size) }

// place is a byte of an allocation.
type place struct {
	*memory
	offset uintptr
}

func placeOf(span driver.Span) place { return place{span.Memory.(*memory), uintptr(span.Offset)} }

func (p place) isPinned() bool { return p.host != 0 }

// pointer is for pinned memory, and for the device's under a model that has pointers.
func (p place) pointer() uintptr {
	if p.isPinned() {
		return p.host + p.offset
	}
	return p.handle + p.offset
}

// memoryModel is one of OpenCL's three ways to hold memory. What takes an event or a pattern takes its address,
// and an event's may be 0.
type memoryModel interface {
	alloc(size uintptr) (handle uintptr, err error)
	free(handle uintptr) error
	pin(size uintptr) (handle, host uintptr, err error)
	unpin(handle, host uintptr) error

	copy(q *queue, dst, src place, size, event uintptr) error
	fill(q *queue, dst place, size, pattern, width uintptr) error

	// bind makes a whole allocation, or null, an argument of a kernel.
	bind(q *queue, kernel, index, handle uintptr) error

	// part returns a handle for bind, and for releasePart once the launch is queued.
	part(span driver.Span) (handle uintptr, err error)
	releasePart(handle uintptr)
}

// MemoryModels names the models, best first.
var MemoryModels = []string{"usm", "svm", "buffers"}

func chooseModel(d *device, wanted string) (model memoryModel, name string, err error) {
	for _, name := range MemoryModels {
		switch {
		case wanted != "" && name != wanted:
		case name == "usm" && d.has(usmExtension):
			if model := newUSM(d); model != nil {
				return model, name, nil
			}
		case name == "svm" && d.version.Major >= 2 && d.number(deviceSVMCapabilities)&svmCoarseGrain != 0 && cl.svmAlloc.Address != 0:
			return newSVM(d), name, nil
		case name == "buffers":
			return buffers{d}, name, nil
		}
	}
	return nil, "", fmt.Errorf("%s does not have the memory model %s", d.text(deviceName), wanted)
}

// Alloc keeps its own count, since many drivers promise any amount and fail at the first use.
func (d *device) Alloc(size int) (driver.Memory, error) {
	if d.held.Add(int64(size)) > int64(d.total) {
		d.held.Add(-int64(size))
		return nil, driver.ErrOutOfMemory
	}
	handle, err := d.model.alloc(uintptr(size))
	if err != nil {
		d.held.Add(-int64(size))
		return nil, d.explainAllocation(size, err)
	}
	return newMemory(handle, 0, size), nil
}

func (d *device) AllocPinned(size int) (driver.PinnedMemory, error) {
	handle, host, err := d.model.pin(uintptr(size))
	if err != nil {
		return nil, d.explainAllocation(size, err)
	}
	return newMemory(handle, host, size), nil
}

func (d *device) explainAllocation(size int, err error) error {
	switch {
	case size > d.maxAllocation:
		return fmt.Errorf("the driver allows at most %d bytes in one allocation, not %d: %w", d.maxAllocation, size, err)
	case hasStatus(err, statusNoDeviceMemory, statusOutOfResources, statusNoHostMemory):
		return fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	return err
}

func (d *device) Free(allocation driver.Memory) error {
	m := allocation.(*memory)
	if m.host != 0 {
		return d.model.unpin(m.handle, m.host)
	}
	err := d.model.free(m.handle)
	if err == nil {
		d.held.Add(-int64(m.size))
	}
	return err
}
