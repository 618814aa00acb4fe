package opencl

import (
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
)

// AllocRecords implements [launching.FaultQueue]. They are left out of the device's own count, which the
// allocator's cache may have used up.
func (q *queue) AllocRecords() (driver.Memory, error) {
	handle, err := q.device.model.alloc(launching.RecordBytes)
	if err != nil {
		return nil, err
	}
	return newMemory(handle, 0, launching.RecordBytes), nil
}

// CopyAndRecord implements [launching.FaultQueue] with the copy's own event, which spares a marker.
func (q *queue) CopyAndRecord(dst, src driver.Span, arrival driver.Event) error {
	if err := q.device.model.copy(q, placeOf(dst), placeOf(src), uintptr(src.Size), q.pass(0)); err != nil {
		return err
	}
	arrival.(*event).replace(q, q.word)
	return nil
}

func (q *queue) Faults() ([]driver.Fault, error) {
	faults := q.faults.Collect()
	return faults, q.device.loss.Err()
}
