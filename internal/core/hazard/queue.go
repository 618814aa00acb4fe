// Package hazard keeps streams from racing, and follows faults through the data
// that they spoil.
//
// Each operation on a [Queue] has a sequence number. A [Memory] remembers which
// operations last touched which of its bytes, and a queue remembers how far it
// follows each other one. When an operation conflicts with one that it does not
// follow, a wait is put before it.
//
// Locks are taken in this order: memories, by address; the retirement lock; a
// queue. Only the holder of the retirement lock holds two queues at once. None is
// held while waiting for a device.
package hazard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/driver"
)

const (
	// MaxInFlight is about how many operations a queue lets its producers run
	// ahead of the device.
	MaxInFlight = 4096

	// markEvery is how often a queue leaves a mark and looks for finished work.
	markEvery = 512
)

// Queue is a driver's queue, with what is known of the work on it.
type Queue struct {
	device      driver.Device
	deviceIndex int    // the device's index
	id          uint64 // which no other queue has
	describe    func(op, site string, cause error) error

	retired  atomic.Uint64 // finished, and its faults accounted for
	observed atomic.Uint64 // the program has waited for it; never above retired
	follows  atomic.Pointer[vectorClock]
	nextPoll atomic.Uint64
	full     atomic.Bool
	reported atomic.Pointer[reportedFault] // by Spoil, and not yet collected

	mu          sync.Mutex
	driverQueue driver.Queue
	issued      uint64
	marks       fifo[*mark]
	spare       []*mark
	log         fifo[entry] // operations retired+1 to issued
	accesses    fifo[Access]
	faults      []driver.Fault // of operations not yet retired
	lost        error

	unreported error
	ignoreUpTo uint64 // faults up to here are nobody's to report
}

var lastQueueID atomic.Uint64

// NewQueue takes over a queue of the device with that index. Its faults become
// errors through describe, which must not call back.
func NewQueue(device driver.Device, index int, queue driver.Queue, describe func(op, site string, cause error) error) *Queue {
	q := &Queue{device: device, deviceIndex: index, id: lastQueueID.Add(1), driverQueue: queue, describe: describe}
	q.follows.Store(&vectorClock{})
	q.nextPoll.Store(markEvery)
	return q
}

// mark is an event recorded just after an operation.
type mark struct {
	Point
	event driver.Event
	refs  int // the queue's list, and callers using the event; guarded by its mu
}

func (q *Queue) markLocked() error {
	if n := q.marks.size; n > 0 && (*q.marks.at(n - 1)).seq == q.issued {
		return nil
	}
	if len(q.spare) == 0 {
		event, err := q.device.NewEvent(false)
		if err != nil {
			return err
		}
		q.spare = append(q.spare, &mark{event: event})
	}
	m := q.spare[len(q.spare)-1]
	if err := q.driverQueue.Record(m.event); err != nil {
		return err
	}
	q.spare = q.spare[:len(q.spare)-1]
	m.Point, m.refs = q.nowLocked(), 1
	*q.marks.push() = m
	return nil
}

// acquireMark returns the first mark at or after seq, recording one if there is none,
// or nil if seq has been retired. The caller must let go of it.
func (q *Queue) acquireMark(seq uint64) (*mark, error) {
	m, err := q.findMark(seq)
	if q.retireIfLost(err) {
		return nil, nil
	}
	return m, err
}

func (q *Queue) findMark(seq uint64) (*mark, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.retired.Load() >= seq {
		return nil, nil
	}
	for i := 0; ; i++ {
		if i == q.marks.size {
			if err := q.markLocked(); err != nil {
				return nil, err
			}
		}
		if m := *q.marks.at(i); m.seq >= seq {
			m.refs++
			return m, nil
		}
	}
}

func (q *Queue) releaseMark(m *mark) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.releaseMarkLocked(m)
}

func (q *Queue) releaseMarkLocked(m *mark) {
	if m.refs--; m.refs == 0 {
		q.spare = append(q.spare, m)
	}
}

// retireIf retires seq if check, given an event that covers it, finds it finished.
func (q *Queue) retireIf(seq uint64, check func(driver.Event) (bool, error)) (bool, error) {
	if q.retired.Load() >= seq {
		return true, nil
	}
	m, err := q.acquireMark(seq)
	if m == nil {
		return err == nil, err
	}
	finished, err := check(m.event)
	seq = m.seq
	q.releaseMark(m)
	switch {
	case q.retireIfLost(err):
		return true, nil
	case finished && err == nil:
		q.retire(seq)
		return true, nil
	}
	return false, err
}

// Query reports whether operation seq has finished. On a lost device all have.
func (q *Queue) Query(seq uint64) (bool, error) { return q.retireIf(seq, driver.Event.Query) }

// Finished is Query for a caller that will ask again, or wait, if it fails.
func (q *Queue) Finished(seq uint64) bool {
	finished, _ := q.Query(seq)
	return finished
}

// Wait blocks until operation seq has finished.
func (q *Queue) Wait(ctx context.Context, seq uint64) error {
	_, err := q.retireIf(seq, func(e driver.Event) (bool, error) { return true, e.Wait(ctx) })
	return err
}

// Retired reports, without asking the driver, whether seq is known to be over.
func (q *Queue) Retired(seq uint64) bool { return q.retired.Load() >= seq }

// Now returns the point after all that has been submitted.
func (q *Queue) Now() Point {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.nowLocked()
}

func (q *Queue) nowLocked() Point { return Point{q, q.issued, q.follows.Load()} }

// WithDriverQueue lends the queue to f, which may only record events on it.
func (q *Queue) WithDriverQueue(f func(driver.Queue)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	f(q.driverQueue)
}

// Mark is Now with an event recorded at once, so that waiting for the point does
// not wait for work submitted later.
func (q *Queue) Mark() (Point, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.retired.Load() == q.issued {
		return q.nowLocked(), q.lost
	}
	return q.nowLocked(), q.markLocked()
}

// WaitForRoom waits while the queue has too much in flight.
func (q *Queue) WaitForRoom(ctx context.Context) error {
	if !q.full.Load() {
		return nil
	}
	if seq := q.Now().seq; seq > MaxInFlight/2 {
		if err := q.Wait(ctx, seq-MaxInFlight/2); err != nil {
			return err
		}
	}
	q.full.Store(false)
	return nil
}

// poll follows each operation, with no lock held. Now and then it leaves a mark
// and retires what has finished, which bounds the log.
func (q *Queue) poll(seq uint64) {
	if seq < q.nextPoll.Load() {
		return
	}
	q.nextPoll.Store(seq + markEvery)
	_, _ = q.Mark() // without a mark here, a later wait records its own
	for next := q.retired.Load() + 1; next <= seq && q.Finished(next); {
		next = q.retired.Load() + 1
	}
	if seq >= q.retired.Load()+MaxInFlight {
		q.full.Store(true)
	}
}

// Fault returns the loss of the device, or else the first fault on the queue that
// it has not yet returned.
func (q *Queue) Fault() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.collectFaultsLocked()
	err := q.unreported
	q.unreported = nil
	if q.lost != nil {
		return q.lost
	}
	return err
}

// IgnoreFaults keeps Fault from returning the faults of work submitted so far.
func (q *Queue) IgnoreFaults() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unreported, q.ignoreUpTo = nil, q.issued
}

func (q *Queue) retireIfLost(err error) bool {
	if err == nil || !errors.Is(err, driver.ErrDeviceLost) {
		return false
	}
	q.mu.Lock()
	q.lost = err
	last := q.issued
	q.mu.Unlock()
	q.retire(last)
	return true
}
