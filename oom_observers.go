package accel

import (
	"slices"
	"sync"
)

// observers are a device's functions to call when it runs out of memory.
type observers struct {
	mu   sync.Mutex
	list []*func(*OutOfMemoryError)
}

func (o *observers) all() []*func(*OutOfMemoryError) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.list)
}

// OnOutOfMemory has observe called whenever an allocation of device or pinned memory fails,
// until stop is. Observers run in the order in which they were added, on the goroutine that
// allocated, before it gets the error, which they must not change. No lock is held, so they
// may take a snapshot or free buffers.
func (d *Device) OnOutOfMemory(observe func(*OutOfMemoryError)) (stop func()) {
	if d.check() != nil || observe == nil {
		return func() {}
	}
	o := &d.observers
	o.mu.Lock()
	defer o.mu.Unlock()
	o.list = append(o.list, &observe)
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.list = slices.DeleteFunc(o.list, func(other *func(*OutOfMemoryError)) bool { return other == &observe })
	}
}
