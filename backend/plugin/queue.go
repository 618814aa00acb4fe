package plugin

import (
	"time"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

type queue struct {
	*device
	handle  uintptr
	ledger  launching.FaultLedger[readback]
	records driver.Span

	// What the plugin is given by address lies here, on the heap.
	run             cLaunch
	pointers, words []uint64
}

// readback is a copy of fault records on its way to the host.
type readback struct {
	host    driver.PinnedMemory
	arrival *event
}

func (d *device) NewQueue(priority int) (driver.Queue, error) {
	records, err := d.Alloc(launching.RecordBytes)
	if err != nil {
		return nil, err
	}
	q := &queue{device: d, records: driver.Span{Memory: records, Size: launching.RecordBytes}}
	if q.handle, err = d.get(&d.createQueue, priority); err != nil {
		_ = d.Free(records) // the first failure is the one to tell
	}
	return q, err
}

func (q *queue) Copy(dst, src driver.Span) error {
	return q.do(&q.copy, q.handle, addressOf(dst), uintptr(placeOf(dst.Memory)), addressOf(src), uintptr(placeOf(src.Memory)), uintptr(src.Size))
}

func (q *queue) Fill(dst driver.Span, pattern uint64, width int) error {
	return q.do(&q.fill, q.handle, addressOf(dst), uintptr(dst.Size), uintptr(pattern), uintptr(width))
}

func (q *queue) Launch(p driver.Program, calls []driver.Call, tag uint64) (err error) {
	program := p.(*launching.Variants[*variant])
	for i := 0; i < len(calls) && err == nil; i++ {
		err = q.launchOne(program.Kernel(), program.For(&calls[i]), &calls[i], tag)
	}
	return err
}

func (q *queue) launchOne(k *kernel.Kernel, v *variant, call *driver.Call, tag uint64) (err error) {
	q.pointers = q.pointers[:0]
	for i := range call.Args {
		switch arg := &call.Args[i]; {
		case arg.Memory != nil:
			q.pointers = append(q.pointers, arg.Memory.Address())
		case driver.IsArray(&k.Params()[i], arg):
			q.pointers = append(q.pointers, 0)
		}
	}
	var record int
	var ticket uint32
	if v.fallible {
		zero := func() error { return q.Fill(q.records, 0, 4) }
		if record, ticket, err = q.ledger.Next(k, tag, q.readRecords, zero); err != nil {
			return err
		}
		q.pointers = append(q.pointers, q.records.Memory.Address())
	}
	q.words = driver.AppendWords(q.words[:0], k, call, record, ticket)
	q.run = cLaunch{unsafe.SliceData(q.pointers), &q.words[0], int64(q.words[0]), int32(len(q.pointers)), int32(len(q.words))}
	if k.GroupSize() == 0 {
		q.run.groups = (q.run.groups + v.items - 1) / v.items
	}
	return q.do(&q.launch, q.handle, v.handle, uintptr(unsafe.Pointer(&q.run)))
}

func (q *queue) readRecords() error {
	return q.ledger.Read(func(r *readback, size int) ([]driver.FaultRecord, error) {
		if r.host == nil {
			host, err := q.AllocPinned(launching.RecordBytes)
			if err != nil {
				return nil, err
			}
			r.host, r.arrival = host, q.newEvent(false)
		}
		if err := q.Copy(driver.Span{Memory: r.host, Size: size}, driver.Span{Memory: q.records.Memory, Size: size}); err != nil {
			return nil, err
		}
		return unsafe.Slice((*driver.FaultRecord)(unsafe.Pointer(&r.host.Bytes()[0])), launching.Records), q.record(r.arrival)
	})
}

func (q *queue) Faults() ([]driver.Fault, error) {
	return q.ledger.CollectOrLoss(func(r *readback) *launching.Event { return &r.arrival.Event }, &q.lost)
}

func (q *queue) Record(e driver.Event) error {
	if err := q.readRecords(); err != nil {
		return err
	}
	return q.record(e.(*event))
}

func (q *queue) record(e *event) (err error) {
	if e.Detach(); e.Handle == 0 {
		if e.Handle, err = q.get(&q.createEvent, kernel.Select(e.timing, 1, 0)); err != nil {
			e.Handle = 0
			return err
		}
	}
	return q.do(&q.recordEvent, q.handle, e.Handle)
}

func (q *queue) Wait(awaited driver.Event) error {
	e := awaited.(*event)
	if e.device != q.device && e.device.lost.Load() != nil {
		return nil
	}
	return q.do(&q.waitEvent, q.handle, e.Handle)
}

type event struct {
	launching.Event
	device *device
	timing bool
}

func (d *device) newEvent(timing bool) *event { return &event{launching.Event{Calls: d}, d, timing} }

func (d *device) NewEvent(timing bool) (driver.Event, error) { return d.newEvent(timing), nil }

func (d *device) AwaitEvent(handle uintptr) error   { return d.do(&d.synchronizeEvent, handle) }
func (d *device) DestroyEvent(handle uintptr) error { return d.do(&d.destroyEvent, handle) }

func (d *device) QueryEvent(handle uintptr) (bool, error) {
	status := int32(d.queryEvent.raw(handle))
	if status == statusNotReady {
		return false, nil
	}
	return status == statusOK, d.note(d.failure(&d.queryEvent, status))
}

func (e *event) Since(start driver.Event) (elapsed time.Duration, err error) {
	d := e.device
	err = d.note(d.call(&d.timeEvents, start.(*event).Handle, e.Handle, uintptr(unsafe.Pointer(&elapsed))))
	return elapsed, err
}
