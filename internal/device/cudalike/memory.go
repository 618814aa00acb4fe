package cudalike

import (
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
)

// alignment is what [driver.Memory] promises. Drivers promise less, and mostly give as much.
const alignment = 512

type memory struct {
	device  *device
	address uintptr
	start   uintptr // as the driver gave it
	size    int
	pinned  bool
}

func (m *memory) Address() uint64 { return uint64(m.address) }

// pinnedMemory is a type of its own so that no device memory has Bytes.
type pinnedMemory struct{ memory }

func (m *pinnedMemory) Bytes() []byte { return unsafe.Slice((*byte)(dl.Pointer(m.address)), m.size) }

func memoryOf(m driver.Memory) *memory {
	if pinned, ok := m.(*pinnedMemory); ok {
		return &pinned.memory
	}
	return m.(*memory)
}

// addressOf returns 0 for a span with no memory.
func addressOf(s driver.Span) uintptr {
	if s.Memory == nil {
		return 0
	}
	return uintptr(s.Memory.Address()) + uintptr(s.Offset)
}

func (d *device) MemoryInfo() (free, total int, err error) {
	err = d.withContext(func() error {
		return d.api.MemoryInfo.Do(uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	})
	return min(free, d.card.TotalMemory), d.card.TotalMemory, err
}

func (d *device) Alloc(size int) (driver.Memory, error) {
	m := &memory{device: d, size: size}
	if err := d.withContext(m.allocate); err != nil {
		return nil, err
	}
	return m, nil
}

func (d *device) AllocPinned(size int) (driver.PinnedMemory, error) {
	m := &pinnedMemory{memory{device: d, size: size, pinned: true}}
	if err := d.withContext(m.allocate); err != nil {
		return nil, err
	}
	return m, nil
}

func (d *device) Free(m driver.Memory) error { return d.withContext(memoryOf(m).release) }

// allocate asks for spare bytes only after it has been given an address that needs them.
func (m *memory) allocate() (err error) {
	api := m.device.api
	alloc := &api.Alloc
	if m.pinned {
		alloc = &api.AllocHost
	}
	m.start, err = alloc.Get(uintptr(m.size), api.HostFlags)
	if err == nil && m.start%alignment != 0 {
		if err = m.release(); err == nil {
			m.start, err = alloc.Get(uintptr(m.size+alignment), api.HostFlags)
		}
	}
	m.address = (m.start + alignment - 1) &^ (alignment - 1)
	return err
}

func (m *memory) release() error {
	if m.pinned {
		return m.device.api.FreeHost.DoQuick(m.start)
	}
	return m.device.api.Free.DoQuick(m.start)
}
