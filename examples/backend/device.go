package backend

import (
	"fmt"
	"sync"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

const (
	capacity         = 1 << 30 // bytes of device and pinned memory together
	addressAlignment = 512     // what [driver.Memory] asks for
)

// device may be called from many goroutines at once.
type device struct {
	mu          sync.Mutex
	used        int
	lastAddress uint64
}

func (*device) Properties() driver.Properties {
	return driver.Properties{Name: "Inline device", Vendor: "Example", TotalMemory: capacity, ComputeUnits: 1, DTypes: dtype.All()}
}

func (d *device) MemoryInfo() (free, total int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return capacity - d.used, capacity, nil
}

func (d *device) Alloc(size int) (driver.Memory, error) { return d.AllocPinned(size) }

func (d *device) AllocPinned(size int) (driver.PinnedMemory, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if free := capacity - d.used; size > free {
		return nil, fmt.Errorf("%w: %d bytes wanted, %d free", driver.ErrOutOfMemory, size, free)
	}
	m := &memory{address: d.lastAddress + addressAlignment, bytes: alignedBytes(size)}
	d.lastAddress = m.address + uint64(size)/addressAlignment*addressAlignment
	d.used += size
	return m, nil
}

func (d *device) Free(m driver.Memory) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.used -= len(m.(*memory).bytes)
	return nil
}

func (*device) NewQueue(int) (driver.Queue, error) { return &queue{}, nil }

func (*device) NewEvent(bool) (driver.Event, error) { return &event{}, nil }

func (*device) Load(k *kernel.Kernel, _ string) (driver.Program, error) { return program{k}, nil }

// program needs no preparing, since the queue runs the kernel's Go loop. A device with a compiler would
// build what [driver.Generate] prints.
type program struct{ kernel *kernel.Kernel }

func (p program) Kernel() *kernel.Kernel { return p.kernel }
