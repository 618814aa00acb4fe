package cudalike

import (
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

// stagingSize is that of the device memory through which a queue copies from host to host, and fills the host's.
const stagingSize = 1 << 20

type queue struct {
	stream
	ledger           launching.FaultLedger[readback]
	records, staging *memory // once they are needed
}

// readback is a copy of fault records on its way to the host.
type readback struct {
	host    *memory
	arrival *event
}

func (d *device) NewQueue(priority int) (driver.Queue, error) {
	q := &queue{stream: stream{device: d}}
	return q, d.withContext(func() error {
		// Now, since by the first launch the allocator's cache may have all the memory.
		if err := d.allocOnce(&q.records, launching.RecordBytes, false); err != nil {
			return err
		}
		err := q.create(priority)
		if err != nil {
			_ = q.records.release() // the first failure is the one to tell
		}
		return err
	})
}

// QueueDepth implements hazard.BoundedQueue.
func (q *queue) QueueDepth() int { return q.device.api.QueueDepth }

// allocOnce allocates for the backend's own use, unless it has. The context is current.
func (d *device) allocOnce(place **memory, size int, pinned bool) error {
	if *place != nil {
		return nil
	}
	m := &memory{device: d, size: size, pinned: pinned}
	err := m.allocate()
	if err == nil {
		*place = m
	}
	return err
}

func isHostToHost(dst, src driver.Span) bool {
	return memoryOf(dst.Memory).pinned && memoryOf(src.Memory).pinned
}

func (q *queue) Copy(dst, src driver.Span) error {
	return q.device.withContext(func() error {
		if !isHostToHost(dst, src) {
			return q.copy(dst, src)
		}
		// A driver would do this copy on the calling thread, after waiting for the stream.
		api, err := q.device.api, q.device.allocOnce(&q.staging, stagingSize, false)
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
		err := q.device.allocOnce(&q.staging, stagingSize, false)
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
	return q.device.withContext(func() error { return q.launch(p, calls, q, tag) })
}

func (q *queue) CallNative(enqueue func(driver.NativeHandles) error) error {
	return q.device.withContext(func() error { return enqueue(q.device.handles(q.handle)) })
}

func (q *queue) Record(target driver.Event) error {
	return q.device.withContext(func() error {
		if err := q.readRecords(); err != nil {
			return err
		}
		return target.(*event).record(q.handle)
	})
}

func (q *queue) Wait(awaited driver.Event) error {
	d, e := q.device, awaited.(*event)
	if e.device != d && e.device.lost.Load() != nil {
		return nil
	}
	return d.withContext(func() error { return d.api.StreamWait.DoQuick(q.handle, e.Handle, 0) })
}

func (q *queue) placeFault(k *kernel.Kernel, tag uint64) (place faultPlace, err error) {
	if err = q.device.allocOnce(&q.records, launching.RecordBytes, false); err != nil {
		return place, err
	}
	place.records = q.records.address
	place.record, place.ticket, err = q.ledger.Next(k, tag, q.readRecords, func() error { return q.fill(place.records, launching.RecordBytes, 0, 4) })
	return place, err
}

func (q *queue) readRecords() error {
	return q.ledger.Read(func(r *readback, size int) ([]driver.FaultRecord, error) { return q.readBack(r, q.records, size) })
}

func (q *queue) readBack(r *readback, records *memory, size int) ([]driver.FaultRecord, error) {
	d := q.device
	if err := d.allocOnce(&r.host, launching.RecordBytes, true); err != nil {
		return nil, err
	}
	if r.arrival == nil {
		r.arrival = d.newEvent(d.api.UntimedEventFlags)
	}
	if err := d.api.Copy(r.host.address, records.address, uintptr(size), q.handle); err != nil {
		return nil, err
	}
	return unsafe.Slice((*driver.FaultRecord)(dl.Pointer(r.host.address)), launching.Records), r.arrival.record(q.handle)
}

func (q *queue) Faults() ([]driver.Fault, error) {
	return q.ledger.CollectOrLoss(func(r *readback) *launching.Event { return &r.arrival.Event }, &q.device.lost)
}
