package stress

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// flaky is a simulated machine that refuses one call of a method: the one that finds no others left before it. With
// loses set, that call goes ahead on a machine that has just lost its first device.
type flaky struct {
	*sim.Backend
	method  string
	loses   bool
	before  atomic.Int64
	refused atomic.Bool
	opened  [2]atomic.Bool
	ranges  atomic.Int64 // of addresses, not given back
}

func (f *flaky) admit(call string) error {
	if call != f.method || f.before.Add(-1) != -1 {
		return nil
	}
	f.refused.Store(true)
	if f.loses {
		f.Device(0).Lose()
		return nil
	}
	return &driver.Error{Call: call, Code: 1, Err: sim.ErrInjected}
}

func do(f *flaky, name string, call func() error) error {
	if err := f.admit(name); err != nil {
		return err
	}
	return call()
}

func get[T any](f *flaky, name string, call func() (T, error)) (none T, err error) {
	if err := f.admit(name); err != nil {
		return none, err
	}
	return call()
}

func (f *flaky) Count() (int, error) { return get(f, "Count", f.Backend.Count) }
func (f *flaky) Init() error         { return do(f, "Init", f.Backend.Init) }

func (f *flaky) Open(index int) (driver.Device, error) {
	return get(f, "Open", func() (driver.Device, error) {
		if f.opened[index].Swap(true) {
			return nil, errors.New("the device has been opened before")
		}
		d := Must(f.Backend.Open(index))
		return flakyDevice{d, d.(driver.VirtualMemory), f}, nil
	})
}

type flakyDevice struct {
	driver.Device
	driver.VirtualMemory
	f *flaky
}

func (d flakyDevice) Alloc(size int) (driver.Memory, error) {
	return get(d.f, "Alloc", func() (driver.Memory, error) { return d.Device.Alloc(size) })
}

func (d flakyDevice) AllocPinned(size int) (driver.PinnedMemory, error) {
	return get(d.f, "AllocPinned", func() (driver.PinnedMemory, error) { return d.Device.AllocPinned(size) })
}

func (d flakyDevice) Reserve(size int) (driver.Memory, error) {
	return get(d.f, "Reserve", func() (driver.Memory, error) {
		m, err := d.VirtualMemory.Reserve(size)
		if err == nil {
			d.f.ranges.Add(1)
		}
		return m, err
	})
}

func (d flakyDevice) Map(pages driver.Span) error {
	return do(d.f, "Map", func() error { return d.VirtualMemory.Map(pages) })
}

func (d flakyDevice) Free(m driver.Memory) error {
	return do(d.f, "Free", func() error { return d.Device.Free(m) })
}

func (d flakyDevice) Unmap(pages driver.Span) error {
	return do(d.f, "Unmap", func() error { return d.VirtualMemory.Unmap(pages) })
}

func (d flakyDevice) Unreserve(m driver.Memory) error {
	return do(d.f, "Unreserve", func() error {
		d.f.ranges.Add(-1)
		return d.VirtualMemory.Unreserve(m)
	})
}

func (d flakyDevice) MemoryInfo() (free, total int, err error) {
	if err := d.f.admit("MemoryInfo"); err != nil {
		return 0, 0, err
	}
	return d.Device.MemoryInfo()
}

func (d flakyDevice) NewEvent(timing bool) (driver.Event, error) {
	return get(d.f, "NewEvent", func() (driver.Event, error) {
		e, err := d.Device.NewEvent(timing)
		return flakyEvent{e, d.f}, err
	})
}

func (d flakyDevice) Load(k *kernel.Kernel, backend string) (driver.Program, error) {
	return get(d.f, "Load", func() (driver.Program, error) { return d.Device.Load(k, backend) })
}

func (d flakyDevice) NewQueue(priority int) (driver.Queue, error) {
	return get(d.f, "NewQueue", func() (driver.Queue, error) {
		q, err := d.Device.NewQueue(priority)
		return flakyQueue{q, d.f}, err
	})
}

type flakyQueue struct {
	driver.Queue
	f *flaky
}

func (q flakyQueue) Copy(dst, src driver.Span) error {
	return do(q.f, "Copy", func() error { return q.Queue.Copy(dst, src) })
}

func (q flakyQueue) Fill(dst driver.Span, pattern uint64, width int) error {
	return do(q.f, "Fill", func() error { return q.Queue.Fill(dst, pattern, width) })
}

func (q flakyQueue) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	return do(q.f, "Launch", func() error { return q.Queue.Launch(p, calls, tag) })
}

func (q flakyQueue) Record(e driver.Event) error {
	return do(q.f, "Record", func() error { return q.Queue.Record(e.(flakyEvent).Event) })
}

func (q flakyQueue) Wait(e driver.Event) error {
	return do(q.f, "Wait", func() error { return q.Queue.Wait(e.(flakyEvent).Event) })
}

type flakyEvent struct {
	driver.Event
	f *flaky
}

func (e flakyEvent) Query() (bool, error) { return get(e.f, "Event.Query", e.Event.Query) }

func (e flakyEvent) Wait(ctx context.Context) error {
	return do(e.f, "Event.Wait", func() error { return e.Event.Wait(ctx) })
}

func (e flakyEvent) Since(start driver.Event) (time.Duration, error) {
	return get(e.f, "Event.Since", func() (time.Duration, error) { return e.Event.Since(start.(flakyEvent).Event) })
}
