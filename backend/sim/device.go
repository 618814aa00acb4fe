package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/hostexec"
	"github.com/accel/accel/internal/hostmem"
	"github.com/accel/accel/internal/hostqueue"
	"github.com/accel/accel/internal/workers"
	"github.com/accel/accel/kernel"
)

// opened is the driver's side of a [Device].
type opened struct{ *Device }

func (d opened) Properties() driver.Properties {
	return driver.Properties{
		Name:            "Simulated device",
		Vendor:          "accel",
		UUID:            fmt.Sprintf("00000000-0000-4000-8000-%012x", d.index),
		Capability:      driver.Capability{Major: 1},
		TotalMemory:     d.config.Capacity,
		ComputeUnits:    1,
		DTypes:          dtype.All(),
		LowestPriority:  workers.LowestPriority,
		HighestPriority: workers.HighestPriority,
	}
}

func (d opened) CanAccessPeer(int) bool { return !d.config.NoPeerAccess }

func (d opened) MemoryInfo() (free, total int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.config.Capacity - d.used[0], d.config.Capacity, d.lost
}

// memory keeps its contents away from its address, which faults when touched.
type memory struct {
	owner    *Device
	contents *hostmem.Region
	facade   *hostmem.Region // nil for pinned memory
	freed    atomic.Bool
}

func (m *memory) isPinned() bool { return m.facade == nil }

func (m *memory) Address() uint64 {
	return kernel.Select(m.isPinned(), m.contents, m.facade).Address()
}

type pinned struct{ *memory }

func (p pinned) Bytes() []byte { return p.contents.Bytes() }

func memoryOf(m driver.Memory) *memory {
	if p, ok := m.(pinned); ok {
		return p.memory
	}
	return m.(*memory)
}

func (d opened) Alloc(size int) (driver.Memory, error) { return d.alloc(size, false) }

func (d opened) AllocPinned(size int) (driver.PinnedMemory, error) {
	m, err := d.alloc(size, true)
	return pinned{m}, err
}

func (d opened) alloc(size int, isPinned bool) (*memory, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	used := &d.used[kernel.Select(isPinned, 1, 0)]
	switch {
	case d.lost != nil:
		return nil, d.lost
	case !isPinned && d.failsLocked(OutOfMemory):
		return nil, injected(driver.ErrOutOfMemory)
	case size > d.config.Capacity-*used:
		return nil, driver.ErrOutOfMemory
	}
	contents, err := hostmem.Map(size)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	m := &memory{owner: d.Device, contents: contents}
	if !isPinned {
		if m.facade, err = hostmem.Reserve(size); err != nil {
			return nil, errors.Join(driver.ErrOutOfMemory, err, contents.Release())
		}
	}
	poison := contents.Bytes()
	poison[0] = 0xff
	for done := 1; done < size; done *= 2 {
		copy(poison[done:], poison[:done])
	}
	*used += size
	return m, nil
}

func (d opened) Free(allocation driver.Memory) error {
	m := memoryOf(allocation)
	if m.owner != d.Device || m.freed.Swap(true) {
		return errors.New("sim: freeing memory that this device does not hold")
	}
	d.mu.Lock()
	d.used[kernel.Select(m.isPinned(), 1, 0)] -= len(m.contents.Bytes())
	d.mu.Unlock()
	if m.isPinned() {
		return m.contents.Release()
	}
	return errors.Join(m.contents.Release(), m.facade.Release())
}

func (d opened) NewQueue(priority int) (driver.Queue, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lost != nil {
		return nil, d.lost
	}
	q := hostqueue.New(priority, func(m driver.Memory) []byte { return memoryOf(m).contents.Bytes() })
	d.queues = append(d.queues, q)
	delays := rand.New(rand.NewPCG(d.config.Seed, uint64(d.index)<<32|uint64(len(d.queues))))
	return &queue{Queue: q, device: d.Device, delays: delays}, nil
}

func (d opened) NewEvent(timing bool) (driver.Event, error) { return hostqueue.NewEvent(timing), nil }

func (d opened) Load(k *kernel.Kernel, _ string) (driver.Program, error) {
	if native := k.Native(); native != nil {
		return nil, fmt.Errorf("the kernel is %s, and a simulated device runs only kernels written in Go", native.Dialect)
	}
	return hostexec.Portable(k, k.Run), nil
}
