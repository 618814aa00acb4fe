package cudalike

import (
	"errors"
	"sync"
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

// VirtualAPI is the part of a driver that maps pages. CUDA and HIP agree on its structs and constants.
type VirtualAPI struct {
	Granularity Function // *size, properties, option
	Reserve     Function // *address, size, alignment, address wanted, flags
	Unreserve   Function // address, size
	Create      Function // *handle, size, properties, flags
	Release     Function // handle
	Map         Function // address, size, offset, handle, flags
	Unmap       Function // address, size
	SetAccess   Function // address, size, descriptions, count
}

const (
	pinnedAllocation   = 1
	deviceLocation     = 1
	readWrite          = 3
	minimumGranularity = 0

	// leastPage bounds the number of handles on a driver that would map as little as 4 KiB.
	leastPage = 2 << 20
)

type location struct{ kind, ordinal int32 }

type allocationProperties struct {
	kind, handleTypes int32
	location          location
	_                 [2]uint64
}

type accessDescription struct {
	location location
	flags    int32
}

// pageTable has a handle for each mapped page, since a driver unmaps only whole ones.
type pageTable struct {
	size       uintptr
	properties allocationProperties
	access     []accessDescription
	handles    sync.Map // by address
}

func (d *device) PageSize() int {
	if !d.card.HasVirtualMemory {
		return 0
	}
	t := &d.pages
	t.properties = allocationProperties{kind: pinnedAllocation, location: location{deviceLocation, int32(d.card.Ordinal)}}
	for ordinal, isPeer := range d.peers {
		if isPeer || ordinal == d.card.Ordinal {
			t.access = append(t.access, accessDescription{location{deviceLocation, int32(ordinal)}, readWrite})
		}
	}
	err := d.withContext(func() (err error) {
		t.size, err = d.api.Virtual.Granularity.Get(uintptr(unsafe.Pointer(&t.properties)), minimumGranularity)
		return err
	})
	if err != nil || t.size == 0 || t.size&(t.size-1) != 0 {
		return 0
	}
	t.size = max(t.size, leastPage)
	return int(t.size)
}

func (d *device) Reserve(size int) (driver.Memory, error) {
	m := &memory{device: d, size: size}
	return m, d.withContext(func() (err error) {
		m.address, err = d.api.Virtual.Reserve.Get(uintptr(size), d.pages.size, 0, 0)
		return err
	})
}

func (d *device) Unreserve(m driver.Memory) error {
	return d.withContext(func() error { return d.api.Virtual.Unreserve.DoQuick(uintptr(m.Address()), uintptr(memoryOf(m).size)) })
}

func (d *device) Map(pages driver.Span) error {
	first, t := addressOf(pages), &d.pages
	return d.withContext(func() (err error) {
		end := first
		for ; end < first+uintptr(pages.Size); end += t.size {
			if err = d.mapPage(end); err != nil {
				break
			}
		}
		if err == nil {
			err = d.api.Virtual.SetAccess.Do(first, end-first, uintptr(unsafe.Pointer(&t.access[0])), uintptr(len(t.access)))
		}
		if err != nil {
			return errors.Join(err, d.unmapPages(first, end))
		}
		return nil
	})
}

func (d *device) mapPage(address uintptr) error {
	api, t := &d.api.Virtual, &d.pages
	handle, err := api.Create.Get(t.size, uintptr(unsafe.Pointer(&t.properties)), 0)
	if err != nil {
		return err
	}
	if err := api.Map.DoQuick(address, t.size, 0, handle, 0); err != nil {
		return errors.Join(err, api.Release.DoQuick(handle))
	}
	t.handles.Store(address, handle)
	return nil
}

func (d *device) Unmap(pages driver.Span) error {
	first := addressOf(pages)
	return d.withContext(func() error { return d.unmapPages(first, first+uintptr(pages.Size)) })
}

func (d *device) unmapPages(first, end uintptr) error {
	api, t := &d.api.Virtual, &d.pages
	for address := first; address < end; address += t.size {
		handle, isMapped := t.handles.Load(address)
		if !isMapped { // an earlier call got this far before it failed
			continue
		}
		if err := api.Unmap.DoQuick(address, t.size); err != nil {
			return err
		}
		t.handles.Delete(address)
		if err := api.Release.DoQuick(handle.(uintptr)); err != nil {
			return err
		}
	}
	return nil
}
