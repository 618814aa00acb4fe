package cudalike

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
)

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

	mu      sync.Mutex          // never held while a page is unmapped, which may block
	access  []accessDescription // of the device, and of its peers that are open
	handles map[uintptr]uintptr // by address
}

func accessOf(d *device) accessDescription {
	return accessDescription{location{deviceLocation, int32(d.card.Ordinal)}, readWrite}
}

// PagesOnlyIfAsked implements alloc.ReluctantPager.
func (d *device) PagesOnlyIfAsked() bool { return d.api.PagesOnlyIfAsked }

// grantPages lets a peer reach the pages that are mapped, and all later ones.
func (d *device) grantPages(peer *device) error {
	t, access := &d.pages, accessOf(peer)
	t.mu.Lock()
	defer t.mu.Unlock()
	for address := range t.handles {
		if err := d.withContext(func() error { return d.api.Virtual.SetAccess.Do(address, t.size, uintptr(unsafe.Pointer(&access)), 1) }); err != nil {
			return fmt.Errorf("letting device %d reach the memory of device %d: %w", peer.card.Ordinal, d.card.Ordinal, err)
		}
	}
	if !slices.Contains(t.access, access) {
		t.access = append(t.access, access)
	}
	return nil
}

func (d *device) PageSize() int {
	if !d.card.HasVirtualMemory {
		return 0
	}
	t := &d.pages
	t.properties = allocationProperties{kind: pinnedAllocation, location: location{deviceLocation, int32(d.card.Ordinal)}}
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
			err = d.setAccess(first, end)
		}
		if err != nil {
			return errors.Join(err, d.unmapPages(first, end))
		}
		return nil
	})
}

func (d *device) setAccess(first, end uintptr) error {
	t := &d.pages
	t.mu.Lock()
	defer t.mu.Unlock()
	return d.api.Virtual.SetAccess.Do(first, end-first, uintptr(unsafe.Pointer(&t.access[0])), uintptr(len(t.access)))
}

func (t *pageTable) put(address, handle uintptr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.handles[address] = handle
}

func (t *pageTable) take(address uintptr) (handle uintptr, isMapped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	handle, isMapped = t.handles[address]
	delete(t.handles, address)
	return handle, isMapped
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
	t.put(address, handle)
	return nil
}

func (d *device) Unmap(pages driver.Span) error {
	first := addressOf(pages)
	return d.withContext(func() error { return d.unmapPages(first, first+uintptr(pages.Size)) })
}

func (d *device) unmapPages(first, end uintptr) error {
	api, t := &d.api.Virtual, &d.pages
	for address := first; address < end; address += t.size {
		handle, isMapped := t.take(address)
		if !isMapped { // an earlier call got this far before it failed
			continue
		}
		if err := api.Unmap.DoQuick(address, t.size); err != nil {
			t.put(address, handle)
			return err
		}
		if err := api.Release.DoQuick(handle); err != nil {
			return err
		}
	}
	return nil
}
