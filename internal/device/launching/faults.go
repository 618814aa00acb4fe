package launching

import (
	"sync/atomic"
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
// The backend calls Next before each fallible launch, and Read before each event.
type FaultLedger[R any] struct {
	ticket   uint32
	faulted  uint64   // the latest tag that Collect returned
	launches []launch // since the last Read, by record
	inFlight []*batch[R]
	spare    []*batch[R]

	graphLaunches []launch // room to reuse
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

// Next returns the record and the ticket of the launch with that tag. It calls read, which calls Read, if no record
// is left, and has zero queue zeros over the records if they may hold tickets that are about to be given out.
func (l *FaultLedger[R]) Next(k *kernel.Kernel, tag uint64, read, zero func() error) (record int, ticket uint32, err error) {
	startsAgain := l.ticket == 0 || l.ticket == 1<<32-1
	if startsAgain || len(l.launches) == Records {
		err = read()
	}
	if startsAgain && err == nil {
		err = zero()
	}
	if err != nil {
		return 0, 0, err
	}
	l.ticket, l.launches = max(l.ticket+1, 1), append(l.launches, launch{k, tag})
	return len(l.launches) - 1, l.ticket, nil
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

// ReadGraph is Read for the records of a graph that has just been queued. Those start as zeros at each of its
// launches, and the kernel at index i has record i and ticket i+1.
func (l *FaultLedger[R]) ReadGraph(kernels []*kernel.Kernel, tag uint64, queue func(resources *R, size int) ([]driver.FaultRecord, error)) error {
	own, ticket := l.launches, l.ticket
	l.launches, l.ticket = l.graphLaunches[:0], uint32(len(kernels))
	for _, k := range kernels {
		l.launches = append(l.launches, launch{k, tag})
	}
	err := l.Read(queue)
	l.launches, l.ticket, l.graphLaunches = own, ticket, l.launches
	return err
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

// CollectOrLoss is [driver.Queue.Faults] for copies that an [Event] follows, on a device that notes its loss.
func (l *FaultLedger[R]) CollectOrLoss(arrival func(resources *R) *Event, lost *atomic.Pointer[error]) ([]driver.Fault, error) {
	faults := l.Collect(func(resources *R) bool {
		arrived, _ := arrival(resources).Query() // a failure loses the device
		return arrived
	})
	if err := lost.Load(); err != nil {
		return faults, *err
	}
	return faults, nil
}
