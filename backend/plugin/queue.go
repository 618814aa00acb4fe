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
	handle uintptr
	faults *launching.FaultLog

	// What the plugin is given by address lies here, on the heap.
	run      cLaunch
	args     launching.Arguments
	pointers []uint64
}

func (d *device) NewQueue(priority int) (driver.Queue, error) {
	q := &queue{device: d}
	// Now, since by the first launch the allocator's cache may have all the memory.
	records, err := q.AllocRecords()
	if err != nil {
		return nil, err
	}
	q.handle, err = d.get(&d.createQueue, priority)
	if err != nil {
		_ = d.Free(records) // the first failure is the one to tell
		return nil, err
	}
	q.faults = launching.NewFaultLog(d, q, records)
	return q, nil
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

func (q *queue) launchOne(k *kernel.Kernel, v *variant, call *driver.Call, tag uint64) error {
	args := &q.args
	if err := args.Pack(k, v.Entry, call, q.faults, tag); err != nil {
		return err
	}
	q.pointers = q.pointers[:0]
	for _, array := range args.Arrays {
		q.pointers = append(q.pointers, launching.Address(array))
	}
	q.run = cLaunch{unsafe.SliceData(q.pointers), &args.Words[0], int64(args.Groups), int32(len(q.pointers)), int32(len(args.Words))}
	return q.do(&q.launch, q.handle, v.handle, uintptr(unsafe.Pointer(&q.run)))
}

// AllocRecords implements [launching.FaultQueue].
func (q *queue) AllocRecords() (driver.Memory, error) { return q.Alloc(launching.RecordBytes) }

// CopyAndRecord implements [launching.FaultQueue].
func (q *queue) CopyAndRecord(dst, src driver.Span, arrival driver.Event) error {
	if err := q.Copy(dst, src); err != nil {
		return err
	}
	return q.record(arrival.(*event))
}

func (q *queue) Faults() ([]driver.Fault, error) {
	faults := q.faults.Collect()
	return faults, q.loss.Err()
}

func (q *queue) Record(e driver.Event) error {
	if err := q.faults.Flush(); err != nil {
		return err
	}
	return q.record(e.(*event))
}

func (q *queue) record(e *event) error {
	e.Detach()
	if e.Handle == 0 {
		handle, err := q.get(&q.createEvent, int(flag(e.timing)))
		if err != nil {
			return err
		}
		e.Handle = handle
	}
	return q.do(&q.recordEvent, q.handle, e.Handle)
}

func (q *queue) Wait(awaited driver.Event) error {
	e := awaited.(*event)
	if e.device != q.device && e.device.loss.Err() != nil {
		return nil
	}
	return q.do(&q.waitEvent, q.handle, e.Handle)
}

type event struct {
	launching.Event
	device *device
	timing bool
}

func (d *device) NewEvent(timing bool) (driver.Event, error) {
	return &event{Event: launching.Event{Calls: d, Spins: true}, device: d, timing: timing}, nil
}

func (d *device) AwaitEvent(handle uintptr) error   { return d.do(&d.synchronizeEvent, handle) }
func (d *device) DestroyEvent(handle uintptr) error { return d.do(&d.destroyEvent, handle) }

func (d *device) QueryEvent(handle uintptr) (bool, error) {
	status := int32(d.queryEvent.raw(handle))
	if status == statusNotReady {
		return false, nil
	}
	return status == statusOK, d.loss.Note(d.failure(&d.queryEvent, status))
}

func (e *event) Since(start driver.Event) (elapsed time.Duration, err error) {
	d := e.device
	err = d.loss.Note(d.call(&d.timeEvents, start.(*event).Handle, e.Handle, uintptr(unsafe.Pointer(&elapsed))))
	return elapsed, err
}
