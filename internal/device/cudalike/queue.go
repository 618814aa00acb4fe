package cudalike

import (
	"errors"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
)

// stagingSize is that of the device memory through which a queue copies from host to host, and fills the host's.
const stagingSize = 1 << 20

type queue struct {
	stream
	faults  *launching.FaultLog
	staging *memory // once it is needed
	relays  map[*device]*relay
}

func (d *device) NewQueue(priority int) (driver.Queue, error) {
	q := &queue{stream: stream{device: d}}
	// Now, since by the first launch the allocator's cache may have all the memory.
	records, err := q.AllocRecords()
	if err != nil {
		return nil, err
	}
	if err := d.withContext(func() error { return q.create(priority) }); err != nil {
		_ = d.Free(records) // the first failure is the one to tell
		return nil, err
	}
	q.faults = launching.NewFaultLog(d, q, records)
	return q, nil
}

// QueueDepth implements hazard.BoundedQueue.
func (q *queue) QueueDepth() int { return q.device.api.QueueDepth }

// needStaging allocates the staging memory, unless the queue has it. The context is current.
func (q *queue) needStaging() error {
	if q.staging != nil {
		return nil
	}
	m := &memory{device: q.device, size: stagingSize}
	if err := m.allocate(); err != nil {
		return err
	}
	q.staging = m
	return nil
}

func isHostToHost(dst, src driver.Span) bool {
	return memoryOf(dst.Memory).pinned && memoryOf(src.Memory).pinned
}

func (q *queue) Copy(dst, src driver.Span) error {
	if q.device.api.CopiesOnOwner && !isHostToHost(dst, src) {
		if copier := copierOf(dst, src); copier != q.device {
			return q.copyOn(copier, dst, src)
		}
	}
	return q.device.withContext(func() error {
		if !isHostToHost(dst, src) {
			return q.copy(dst, src)
		}
		// A driver would do this copy on the calling thread, after waiting for the stream.
		api := q.device.api
		err := q.needStaging()
		for done := 0; done < src.Size && err == nil; done += stagingSize {
			size := uintptr(min(stagingSize, src.Size-done))
			if err = api.Copy(q.staging.address, addressOf(src)+uintptr(done), size, q.handle); err == nil {
				err = api.Copy(addressOf(dst)+uintptr(done), q.staging.address, size, q.handle)
			}
		}
		return err
	})
}

func (q *queue) Fill(dst driver.Span, pattern uint64, width int) error {
	return q.device.withContext(func() error {
		if !memoryOf(dst.Memory).pinned {
			return q.fill(addressOf(dst), uintptr(dst.Size), pattern, width)
		}
		// Not every driver fills the host's memory.
		err := q.needStaging()
		if err == nil {
			err = q.fill(q.staging.address, uintptr(min(stagingSize, dst.Size)), pattern, width)
		}
		for done := 0; done < dst.Size && err == nil; done += stagingSize {
			err = q.device.api.Copy(addressOf(dst)+uintptr(done), q.staging.address, uintptr(min(stagingSize, dst.Size-done)), q.handle)
		}
		return err
	})
}

func (q *queue) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	return q.device.withContext(func() error { return q.launch(p, calls, q.faults, tag) })
}

func (q *queue) CallNative(enqueue func(driver.NativeHandles) error) error {
	return q.device.withContext(func() error { return enqueue(q.device.handles(q.handle)) })
}

func (q *queue) Record(target driver.Event) error {
	return q.device.withContext(func() error {
		if err := q.faults.Flush(); err != nil {
			return err
		}
		return target.(*event).record(q.handle)
	})
}

func (q *queue) Wait(awaited driver.Event) error {
	d, e := q.device, awaited.(*event)
	if e.device != d && e.device.loss.Err() != nil {
		return nil
	}
	if e.device != d && (d.card.IsIsolated || e.device.card.IsIsolated) { // only the host can wait, so the call does
		if err := e.device.AwaitEvent(e.Handle); !errors.Is(err, driver.ErrDeviceLost) {
			return err
		}
		return nil
	}
	return d.withContext(func() error { return d.api.StreamWait.DoQuick(q.handle, e.Handle, 0) })
}

func (q *queue) Faults() ([]driver.Fault, error) {
	faults := q.faults.Collect()
	return faults, q.device.loss.Err()
}

// AllocRecords implements [launching.FaultQueue].
func (q *queue) AllocRecords() (driver.Memory, error) { return q.device.Alloc(launching.RecordBytes) }

// CopyAndRecord implements [launching.FaultQueue]. The context is current.
func (q *queue) CopyAndRecord(dst, src driver.Span, arrival driver.Event) error {
	if err := q.device.api.Copy(addressOf(dst), addressOf(src), uintptr(src.Size), q.handle); err != nil {
		return err
	}
	return arrival.(*event).record(q.handle)
}
