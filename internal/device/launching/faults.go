package launching

import (
	"math"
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

// FaultPlace is where a launch is to report a fault.
type FaultPlace struct {
	Records driver.Memory
	Index   int
	Ticket  uint32
}

// FaultPlacer gives a place to each launch that can fault.
type FaultPlacer interface {
	PlaceFault(k *kernel.Kernel, tag uint64) (FaultPlace, error)
}

// FaultQueue is what a [FaultLog] needs of a backend's queue. It is called only from within the queue's own calls.
type FaultQueue interface {
	// AllocRecords returns [RecordBytes] of the device's memory, which are never freed.
	AllocRecords() (driver.Memory, error)

	// Fill is that of [driver.Queue].
	Fill(dst driver.Span, pattern uint64, width int) error

	// CopyAndRecord queues a copy from the device to pinned memory, and makes the event stand for it.
	CopyAndRecord(dst, src driver.Span, arrival driver.Event) error
}

// FaultLog gives each of a queue's fallible launches a record on the device, and finds their faults in copies of
// the records. The backend calls Flush before it records an event. Calls must not overlap.
type FaultLog struct {
	device driver.Device
	queue  FaultQueue

	records  driver.Memory // nil until it is needed
	ticket   uint32        // the latest that was given out
	launches []launch      // since the last Flush, by record
	faulted  uint64        // the latest tag that Collect returned

	inFlight, spare []*readback
}

type launch struct {
	kernel *kernel.Kernel
	tag    uint64
}

// readback is a copy of records on its way to the host.
type readback struct {
	host        driver.PinnedMemory
	arrival     driver.Event
	launches    []launch // by record
	firstTicket uint32
}

// NewFaultLog returns the log of a queue of the device. It allocates the records at the first fallible launch,
// unless they are given.
func NewFaultLog(device driver.Device, queue FaultQueue, records driver.Memory) *FaultLog {
	return &FaultLog{device: device, queue: queue, records: records}
}

// PlaceFault implements [FaultPlacer] for the launch that is about to be queued.
func (l *FaultLog) PlaceFault(k *kernel.Kernel, tag uint64) (FaultPlace, error) {
	var err error
	switch {
	case l.ticket == 0 || l.ticket == math.MaxUint32:
		err = l.restart()
	case len(l.launches) == Records:
		err = l.Flush()
	}
	if err != nil {
		return FaultPlace{}, err
	}
	l.ticket++
	l.launches = append(l.launches, launch{k, tag})
	return FaultPlace{l.records, len(l.launches) - 1, l.ticket}, nil
}

// restart zeroes the records, which may hold the tickets that are about to be given out.
func (l *FaultLog) restart() error {
	if l.records == nil {
		records, err := l.queue.AllocRecords()
		if err != nil {
			return err
		}
		l.records = records
	}
	if err := l.Flush(); err != nil {
		return err
	}
	l.ticket = 0
	return l.queue.Fill(driver.Span{Memory: l.records, Size: RecordBytes}, 0, 4)
}

// Flush queues a copy of the records that are in use, if any is.
func (l *FaultLog) Flush() error {
	if len(l.launches) == 0 {
		return nil
	}
	r, err := l.readBack(l.records, len(l.launches))
	if err != nil {
		return err
	}
	r.firstTicket = l.ticket - uint32(len(l.launches)-1)
	r.launches, l.launches = l.launches, r.launches
	return nil
}

// FlushGraph is Flush for the records of a graph that has just been queued. Those start as zeros at each of its
// launches, and the kernel at index i has record i and ticket i+1.
func (l *FaultLog) FlushGraph(records driver.Memory, kernels []*kernel.Kernel, tag uint64) error {
	if len(kernels) == 0 {
		return nil
	}
	r, err := l.readBack(records, len(kernels))
	if err != nil {
		return err
	}
	r.firstTicket = 1
	for _, k := range kernels {
		r.launches = append(r.launches, launch{k, tag})
	}
	return nil
}

// readBack queues a copy of the first records. The caller says which launches they are of.
func (l *FaultLog) readBack(records driver.Memory, count int) (*readback, error) {
	if len(l.spare) == 0 {
		if err := l.addSpare(); err != nil {
			return nil, err
		}
	}
	r := l.spare[len(l.spare)-1]
	size := count * recordSize
	if err := l.queue.CopyAndRecord(driver.Span{Memory: r.host, Size: size}, driver.Span{Memory: records, Size: size}, r.arrival); err != nil {
		return nil, err
	}
	l.spare = l.spare[:len(l.spare)-1]
	l.inFlight = append(l.inFlight, r)
	r.launches = r.launches[:0]
	return r, nil
}

func (l *FaultLog) addSpare() error {
	arrival, err := l.device.NewEvent(false)
	if err != nil {
		return err
	}
	host, err := l.device.AllocPinned(RecordBytes)
	if err != nil {
		_ = arrival.Close() // the first failure is the one to tell
		return err
	}
	l.spare = append(l.spare, &readback{host: host, arrival: arrival})
	return nil
}

// Collect returns the faults in the copies that have arrived, at most one for each tag. It never waits.
func (l *FaultLog) Collect() (faults []driver.Fault) {
	done := 0
	for _, r := range l.inFlight {
		if arrived, _ := r.arrival.Query(); !arrived { // a failure loses the device, which the backend reports
			break
		}
		records := unsafe.Slice((*driver.FaultRecord)(unsafe.Pointer(&r.host.Bytes()[0])), Records)
		for i, one := range r.launches {
			if records[i].Ticket == r.firstTicket+uint32(i) && one.tag != l.faulted {
				faults = append(faults, driver.Fault{Tag: one.tag, Kernel: one.kernel, Err: records[i].Err()})
				l.faulted = one.tag
			}
		}
		done++
	}
	l.spare = append(l.spare, l.inFlight[:done]...)
	l.inFlight = l.inFlight[:copy(l.inFlight, l.inFlight[done:])]
	return faults
}
