package opencl

import (
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

// faultLog follows a queue's launches that can fault, with a record on the device for each. The records are
// copied to the host before every event, and when all are taken.
type faultLog struct {
	launching.FaultLedger[readback]
	records *memory
}

// readback is a copy of the records on its way to pinned memory.
type readback struct {
	host  *memory
	event uintptr
}

// nextRecord returns where a launch is to report its fault.
func (q *queue) nextRecord(k *kernel.Kernel, tag uint64) (record int, ticket uint32, err error) {
	log, model := &q.faults, q.device.model
	if log.records == nil {
		handle, err := model.alloc(launching.RecordBytes)
		if err != nil {
			return 0, 0, err
		}
		log.records = newMemory(handle, 0, launching.RecordBytes)
	}
	return log.Next(k, tag, q.readRecords, func() error {
		return model.fill(q, place{memory: log.records}, launching.RecordBytes, q.pass(0), 8)
	})
}

func (q *queue) readRecords() error {
	return q.faults.Read(func(r *readback, size int) ([]driver.FaultRecord, error) {
		if r.host == nil {
			host, err := q.device.AllocPinned(launching.RecordBytes)
			if err != nil {
				return nil, err
			}
			r.host = host.(*memory)
		}
		err := q.device.model.copy(q, place{memory: r.host}, place{memory: q.faults.records}, uintptr(size), q.pass(0))
		r.event = q.word
		return unsafe.Slice((*driver.FaultRecord)(dl.Pointer(r.host.host)), launching.Records), err
	})
}

func (q *queue) Faults() ([]driver.Fault, error) {
	faults := q.faults.Collect(func(r *readback) bool {
		arrived, _ := q.device.query(r.event) // a failure loses the device
		if arrived {
			cl.releaseEvent.release(r.event)
		}
		return arrived
	})
	if lost := q.device.lost.Load(); lost != nil {
		return faults, *lost
	}
	return faults, nil
}
