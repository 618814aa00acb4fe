package devicecode

import (
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/kernel"
)

// The size of the array of [driver.FaultRecord] that a queue has on its device.
const (
	Records     = 512
	RecordBytes = Records * recordSize

	recordSize = 32
)

const _ = -uint(recordSize - unsafe.Sizeof(driver.FaultRecord{}))

// FaultLedger gives each of a queue's fallible launches a record, and finds their faults in copies of the
// records. An R is what the backend needs for one such copy; it starts as the zero value and is reused.
//
// Before each launch the backend calls Read if IsFull, queues zeros over the records if NeedsZeros, and
// calls Assign. Before each event it calls Read.
type FaultLedger[R any] struct {
	ticket   uint32
	faulted  uint64   // the latest tag that Collect returned
	launches []launch // since the last Read, by record
	inFlight []*batch[R]
	spare    []*batch[R]
}

type launch struct {
	kernel *kernel.Kernel
	tag    uint64
}

type batch[R any] struct {
	resources  R
	records    []driver.FaultRecord
	launches   []launch
	lastTicket uint32
}

// IsFull reports whether no record is left. That includes the point at which tickets start again.
func (l *FaultLedger[R]) IsFull() bool { return len(l.launches) == Records || l.NeedsZeros() }

// NeedsZeros reports whether the records may hold tickets that are about to be given out.
func (l *FaultLedger[R]) NeedsZeros() bool { return l.ticket == 0 || l.ticket == 1<<32-1 }

// Assign returns the record and the ticket of the launch with that tag.
func (l *FaultLedger[R]) Assign(k *kernel.Kernel, tag uint64) (record int, ticket uint32) {
	l.ticket, l.launches = max(l.ticket+1, 1), append(l.launches, launch{k, tag})
	return len(l.launches) - 1, l.ticket
}

// Read has queue a copy of the records' first size bytes, unless none is in use. That returns where they will
// arrive.
func (l *FaultLedger[R]) Read(queue func(resources *R, size int) ([]driver.FaultRecord, error)) (err error) {
	if len(l.launches) == 0 {
		return nil
	}
	if len(l.spare) == 0 {
		l.spare = append(l.spare, &batch[R]{})
	}
	b := l.spare[len(l.spare)-1]
	if b.records, err = queue(&b.resources, len(l.launches)*recordSize); err != nil {
		return err
	}
	b.launches, l.launches, b.lastTicket = l.launches, b.launches[:0], l.ticket
	l.spare, l.inFlight = l.spare[:len(l.spare)-1], append(l.inFlight, b)
	return nil
}

// Collect returns the faults in the copies that have arrived, at most one for each tag.
func (l *FaultLedger[R]) Collect(arrived func(resources *R) bool) (faults []driver.Fault) {
	done := 0
	for _, b := range l.inFlight {
		if !arrived(&b.resources) {
			break
		}
		firstTicket := b.lastTicket - uint32(len(b.launches)-1)
		for i, one := range b.launches {
			if b.records[i].Ticket == firstTicket+uint32(i) && one.tag != l.faulted {
				faults, l.faulted = append(faults, driver.Fault{Tag: one.tag, Kernel: one.kernel, Err: b.records[i].Err()}), one.tag
			}
		}
		done++
	}
	l.spare = append(l.spare, l.inFlight[:done]...)
	l.inFlight = l.inFlight[:copy(l.inFlight, l.inFlight[done:])]
	return faults
}
