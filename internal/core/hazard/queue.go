// Package hazard keeps streams from racing, and follows faults through the data
// that they spoil.
//
// Each operation on a [Queue] has a sequence number. A [Memory] remembers which
// operations last touched which of its bytes, and a queue remembers how far it
// follows each other one. When an operation conflicts with one that it does not
// follow, a wait is put before it.
//
// A queue's lock is the only one that is held across a call of a driver, which may
// block, and nobody holds two. Under it may be taken either the locks of memories,
// by address, or spoilsMu. So a blocked queue holds up only those who need its work.
package hazard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/driver"
)

// MaxInFlight is about how many operations a queue lets its producers run ahead of the device, unless the
// driver's queue is a [BoundedQueue].
const MaxInFlight = 4096

// pollsPerDepth is how often a queue polls while its depth in operations goes by.
const pollsPerDepth = 8

// BoundedQueue is a driver's queue whose calls block once it holds too much. Nothing can cancel that wait, and it
// holds the queue's lock, so producers are made to wait sooner.
type BoundedQueue interface {
	// QueueDepth returns how many operations are safe to have in flight, or 0 if there is no known bound.
	QueueDepth() int
}

// Queue is a driver's queue, with what is known of the work on it.
type Queue struct {
	device      driver.Device
	deviceIndex int
	depth       uint64 // about how many operations may be in flight
	id          uint64 // which no other queue has
	describe    func(op, site string, cause error) error
	abandoning  AbandoningQueue // the driver's queue, if it is one

	retired   atomic.Uint64 // finished, and its faults accounted for
	observed  atomic.Uint64 // the program has waited for it; never above retired
	follows   atomic.Pointer[vectorClock]
	nextPoll  atomic.Uint64
	full      atomic.Bool
	lastStall atomic.Uint64                 // the latest operation that may wait for the program
	reported  atomic.Pointer[reportedFault] // by Spoil, and not yet collected

	mu          sync.Mutex
	driverQueue driver.Queue
	issued      uint64
	refused     uint64            // of those, how many the driver did not take
	displaced   []displacedRecord // by the latest operation
	marks       fifo[*mark]
	spare       []*mark
	log         fifo[entry] // operations retired+1 to issued
	accesses    fifo[Access]
	faults      []driver.Fault // of operations not yet retired, in their order
	lost        error

	unreported error
	ignoreUpTo uint64 // faults up to here are nobody's to report
}

var lastQueueID atomic.Uint64

// NewQueue takes over a queue of the device with that index. Its faults become
// errors through describe, which must not call back.
func NewQueue(device driver.Device, index int, queue driver.Queue, describe func(op, site string, cause error) error) *Queue {
	q := &Queue{device: device, deviceIndex: index, id: lastQueueID.Add(1), driverQueue: queue, describe: describe}
	q.depth = MaxInFlight
	if bounded, ok := queue.(BoundedQueue); ok && bounded.QueueDepth() > 0 {
		q.depth = uint64(bounded.QueueDepth())
	}
	q.abandoning, _ = queue.(AbandoningQueue)
	q.nextPoll.Store(q.depth / pollsPerDepth)
	return q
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

// Finished is Query for a caller that holds a lock of its own, and will ask again or wait if the answer is no. It
// waits for no queue's lock: while another goroutine has this one's, an operation that is not retired counts as running.
func (q *Queue) Finished(seq uint64) bool {
	if q.Retired(seq) {
		return true
	}
	if !q.mu.TryLock() {
		return false
	}
	reached := q.queryLocked(seq)
	q.mu.Unlock()
	q.tryRetire(reached)
	return reached >= seq
}

// queryLocked returns an operation at or after seq that has finished, or 0.
func (q *Queue) queryLocked(seq uint64) (reached uint64) {
	m, err := q.findMarkLocked(seq)
	finished := false
	if m != nil {
		finished, err = m.event.Query()
	}
	switch {
	case errors.Is(err, driver.ErrDeviceLost):
		q.lost = err
		return q.issued
	case err != nil:
		return 0
	case m == nil:
		return seq
	case finished:
		return m.seq
	}
	return 0
}

// Activity returns how many operations have been queued, and whether any is unfinished.
func (q *Queue) Activity() (operations uint64, busy bool) {
	q.mu.Lock()
	issued, refused := q.issued, q.refused
	q.mu.Unlock()
	finished, _ := q.Query(issued) // the stream's own calls report a failure
	return issued - refused, !finished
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

// WaitForRoom waits while the queue has too much in flight.
func (q *Queue) WaitForRoom(ctx context.Context) error {
	if !q.full.Load() {
		return nil
	}
	if seq := q.Now().seq; seq > q.depth/2 {
		if err := q.Wait(ctx, seq-q.depth/2); err != nil {
			return err
		}
	}
	q.full.Store(false)
	return nil
}

// poll leaves a mark and retires what has finished, which bounds the log. It follows an operation that has
// reached nextPoll, with no lock held.
func (q *Queue) poll(seq uint64) {
	q.nextPoll.Store(seq + q.depth/pollsPerDepth)
	_, _ = q.Mark() // without a mark here, a later wait records its own
	for !q.Retired(seq) {
		if finished, _ := q.Query(q.retired.Load() + 1); !finished {
			break
		}
	}
	if seq >= q.retired.Load()+q.depth {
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

// IgnoreFaults keeps Fault from returning the faults of work submitted so far, and returns the last of that work.
func (q *Queue) IgnoreFaults() (seq uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unreported = nil
	q.ignoreUpTo = q.issued
	return q.issued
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
