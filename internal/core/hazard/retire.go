package hazard

import (
	"cmp"
	"slices"
	"sync"

	"github.com/accel/accel/driver"
)

// A fault is learnt of long after the operations that depend on it were queued.
// So each queue logs what its operations touch, and when they are known to have
// finished the log is gone through, in an order that respects every wait, to carry
// faults from what an operation read to what it wrote.

// spoilsMu guards every Memory.spoiled.
var spoilsMu sync.Mutex

// entry is an operation in a queue's log: work, or a wait for another queue.
type entry struct {
	name      string
	origin    *Origin
	accesses  int // how many of Queue.accesses are its own
	awaited   Use
	quiet     bool
	abandoned bool
}

func (e *entry) site() string {
	if e.origin == nil {
		return ""
	}
	return e.origin.Site
}

// spoil is a range that holds the result of a fault.
type spoil struct {
	Range
	gaps  uint32 // of the write that spoiled it
	fault error
}

// maxSpoils bounds those of one memory. Beyond it, sound bytes may be counted in.
const maxSpoils = 16

// retire accounts for the operations up to seq, which have finished, and for those that they waited for. It
// holds the lock of one queue at a time.
func (q *Queue) retire(seq uint64) {
	for !q.Retired(seq) {
		q.mu.Lock()
		awaited := q.retireLocked(seq)
		q.mu.Unlock()
		if awaited.Queue != nil {
			awaited.Queue.retire(awaited.Seq)
		}
	}
}

// tryRetire is retire, but gives up at a queue that is locked. It reports whether it got to seq.
func (q *Queue) tryRetire(seq uint64) bool {
	for !q.Retired(seq) {
		if !q.mu.TryLock() {
			return false
		}
		awaited := q.retireLocked(seq)
		q.mu.Unlock()
		if awaited.Queue != nil && !awaited.Queue.tryRetire(awaited.Seq) {
			return false
		}
	}
	return true
}

// retireLocked goes through the log up to seq. It stops at a wait for an operation that has not been retired, and
// returns that operation.
func (q *Queue) retireLocked(seq uint64) (awaited Use) {
	q.collectFaultsLocked()
	spoilsMu.Lock()
	defer spoilsMu.Unlock()
	retired := q.retired.Load()
	for ; retired < seq; retired++ {
		e := q.log.at(0)
		// A lost device has not done its waits, so they prove nothing.
		if other := e.awaited; other.Queue != nil && q.lost == nil && !other.Queue.Retired(other.Seq) {
			awaited = other
			break
		}
		q.retireEntryLocked(e, retired+1)
		q.log.drop()
	}
	q.retired.Store(retired)
	for q.marks.size > 0 && (*q.marks.at(0)).seq <= retired {
		q.releaseMarkLocked(*q.marks.at(0))
		q.marks.drop()
	}
	return awaited
}

// reportedFault is a link of a list.
type reportedFault struct {
	driver.Fault
	next *reportedFault
}

// Spoil makes a fault of an operation that has not been retired. It takes no lock.
func (q *Queue) Spoil(seq uint64, cause error) {
	if cause == nil {
		return
	}
	r := &reportedFault{Fault: driver.Fault{Tag: seq, Err: cause}}
	for {
		r.next = q.reported.Load()
		if q.reported.CompareAndSwap(r.next, r) {
			return
		}
	}
}

func (q *Queue) collectFaultsLocked() {
	for r := q.reported.Swap(nil); r != nil; r = r.next {
		q.addFaultLocked(r.Fault)
	}
	faults, err := q.driverQueue.Faults()
	for _, fault := range faults {
		q.addFaultLocked(fault)
	}
	if err != nil && q.lost == nil {
		q.lost = err
	}
}

// addFaultLocked keeps the first fault of each operation that has not been retired. Nearly all come in order.
func (q *Queue) addFaultLocked(fault driver.Fault) {
	byTag := func(f driver.Fault, tag uint64) int { return cmp.Compare(f.Tag, tag) }
	i, known := slices.BinarySearchFunc(q.faults, fault.Tag, byTag)
	if !known && !q.Retired(fault.Tag) {
		q.faults = slices.Insert(q.faults, i, fault)
	}
}

func (q *Queue) retireEntryLocked(e *entry, seq uint64) {
	var fault error
	if q.lost != nil || len(q.faults) > 0 {
		fault = q.takeFaultLocked(e, seq)
	}
	affected := fault != nil
	for i := range e.accesses {
		affected = affected || q.accesses.at(i).Memory.spoiled != nil
	}
	if affected {
		accesses := make([]Access, e.accesses)
		for i := range accesses {
			accesses[i] = *q.accesses.at(i)
		}
		_ = spread(accesses, fault) // whoever reads the result is told
	}
	for range e.accesses {
		q.accesses.drop()
	}
}

func (q *Queue) takeFaultLocked(e *entry, seq uint64) error {
	name, cause := e.name, q.lost
	if len(q.faults) > 0 && q.faults[0].Tag == seq {
		own := q.faults[0]
		q.faults = q.faults[1:]
		cause = own.Err
		if k := own.Kernel; k != nil && k.Name() != name {
			name = k.Name() + " in " + name
		}
	}
	if cause == nil || e.awaited.Queue != nil {
		return nil
	}
	fault := q.describe(name, e.site(), cause)
	if q.unreported == nil && seq > q.ignoreUpTo && !e.quiet {
		q.unreported = fault
	}
	return fault
}

// spread updates what an operation wrote, and returns the fault that it bears. A
// fault in what it read comes before its own, which is likely to be a result.
func spread(accesses []Access, own error) (fault error) {
	for _, a := range accesses {
		if a.Mode&Read != 0 && fault == nil {
			fault = a.Memory.faultIn(a.Range)
		}
	}
	if fault == nil {
		fault = own
	}
	for _, a := range accesses {
		if a.Mode&Write != 0 {
			a.Memory.overwrite(a, fault)
		}
	}
	return fault
}

func (m *Memory) faultIn(r Range) error {
	if m.spoiled != nil {
		for _, s := range *m.spoiled {
			if s.overlaps(r) {
				return s.fault
			}
		}
	}
	return nil
}

func (m *Memory) overwrite(a Access, fault error) {
	var left []spoil
	if m.spoiled != nil {
		for _, s := range *m.spoiled {
			// A write with gaps is known to mend only what one just like it spoiled.
			if !s.overlaps(a.Range) || a.Gaps != 0 && (s.Range != a.Range || s.gaps != a.Gaps) {
				left = append(left, s)
				continue
			}
			for _, rest := range []Range{{s.Begin, a.Begin}, {a.End, s.End}} {
				if rest.Begin < rest.End {
					left = append(left, spoil{Range: rest, fault: s.fault})
				}
			}
		}
	}
	if fault != nil {
		left = append(left, spoil{a.Range, a.Gaps, fault})
	}
	for len(left) > maxSpoils {
		left[1] = spoil{Range: left[0].hull(left[1].Range), fault: left[0].fault}
		left = left[1:]
	}
	m.spoiled = nil
	if len(left) > 0 {
		m.spoiled = new(left)
	}
}
