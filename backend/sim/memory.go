package sim

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/mem"
)

const pageSize = 2 << 20

var (
	_ driver.VirtualMemory  = opened{}
	_ driver.MemoryReporter = opened{}
)

// memory keeps its contents away from its address, which faults when touched.
type memory struct {
	owner    *Device
	contents *mem.Region
	facade   *mem.Region   // nil for pinned memory
	mapped   []atomic.Bool // by page; nil unless it was reserved
	freed    atomic.Bool
}

func (m *memory) isPinned() bool { return m.facade == nil }

func (m *memory) Address() uint64 {
	if m.isPinned() {
		return m.contents.Address()
	}
	return m.facade.Address()
}

// allPagesAre reports whether each page that a span touches is mapped, or each is not.
func (m *memory) allPagesAre(mapped bool, span driver.Span) bool {
	for page := span.Offset / pageSize; m.mapped != nil && page*pageSize < span.Offset+span.Size; page++ {
		if m.mapped[page].Load() != mapped {
			return false
		}
	}
	return true
}

func (m *memory) release() error {
	if m.isPinned() {
		return m.contents.Release()
	}
	return errors.Join(m.contents.Release(), m.facade.Release())
}

type pinned struct{ *memory }

func (p pinned) Bytes() []byte { return p.contents.Bytes() }

func memoryOf(m driver.Memory) *memory {
	if p, ok := m.(pinned); ok {
		return p.memory
	}
	return m.(*memory)
}

func poison(bytes []byte) {
	bytes[0] = 0xff
	for done := 1; done < len(bytes); done *= 2 {
		copy(bytes[done:], bytes[:done])
	}
}

func (d opened) MemoryInfo() (free, total int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return max(d.config.Capacity-d.used-d.occupied, 0), d.config.Capacity, d.lost
}

func (d opened) MemoryStats() map[string]int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return map[string]int64{"used_bytes.current": int64(d.used), "used_bytes.peak": int64(d.peak)}
}

func (d opened) ResetPeakMemoryStats() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.peak = d.used
}

// charge runs get, which asks the host for size bytes, if the device has room for them.
func (d opened) charge(size int, isPinned bool, get func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	used, room := &d.used, d.config.Capacity-d.occupied
	if isPinned {
		used, room = &d.pinned, d.config.Capacity
	}
	switch {
	case d.lost != nil:
		return d.lost
	case !isPinned && d.failsLocked(OutOfMemory):
		return injected(driver.ErrOutOfMemory)
	case size > room-*used:
		return driver.ErrOutOfMemory
	}
	if err := get(); err != nil {
		return fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	*used += size
	d.peak = max(d.peak, d.used)
	return nil
}

func (d opened) refund(size int, isPinned bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if isPinned {
		d.pinned -= size
	} else {
		d.used -= size
	}
}

func (d opened) newMemory(size int, isPinned bool, get func(int) (*mem.Region, error)) (*memory, error) {
	contents, err := get(size)
	if err != nil {
		return nil, err
	}
	m := &memory{owner: d.Device, contents: contents}
	if !isPinned {
		if m.facade, err = mem.Reserve(size); err != nil {
			return nil, errors.Join(err, contents.Release())
		}
	}
	return m, nil
}

func (d opened) Alloc(size int) (driver.Memory, error) { return d.alloc(size, false) }

func (d opened) AllocPinned(size int) (driver.PinnedMemory, error) {
	m, err := d.alloc(size, true)
	return pinned{m}, err
}

func (d opened) alloc(size int, isPinned bool) (m *memory, err error) {
	err = d.charge(size, isPinned, func() (err error) {
		m, err = d.newMemory(size, isPinned, mem.Map)
		return err
	})
	if err == nil {
		poison(m.contents.Bytes())
	}
	return m, err
}

func (d opened) Free(allocation driver.Memory) error {
	m := memoryOf(allocation)
	if m.owner != d.Device || m.mapped != nil || m.freed.Swap(true) {
		return errors.New("sim: freeing memory that this device has not allocated")
	}
	if err := m.release(); err != nil {
		m.freed.Store(false)
		return err
	}
	d.refund(len(m.contents.Bytes()), m.isPinned())
	return nil
}
