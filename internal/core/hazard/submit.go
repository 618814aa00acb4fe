package hazard

import (
	"context"
	"errors"

	"github.com/accel/accel/driver"
)

// Origin says who asked for an operation. Only strict mode pays for one.
type Origin struct {
	Op, Stream, Site string

	follows *vectorClock
}

// Op is an operation to submit.
type Op struct {
	Name     string
	Accesses []Access // none empty; Submit reorders them
	Origin   *Origin  // set in strict mode
	Claim    *Claim   // that the caller has on some of the accesses, or nil

	Referenced bool // the caller has called Ref on each memory, which may therefore have been closed
	HasRoom    bool // the caller has just called WaitForRoom
	MayStall   bool // the work may wait for something that the program has yet to do
	Quiet      bool // its fault spoils what it writes, but is not the queue's to report
}

// PartlyQueued is the error of an enqueue that failed after it had queued something. The operation then
// counts as one that faulted.
type PartlyQueued struct{ Err error }

func (e *PartlyQueued) Error() string { return e.Err.Error() }
func (e *PartlyQueued) Unwrap() error { return e.Err }

// Submit orders the operation after all that it conflicts with, records it, and has enqueue put it on the
// driver's queue. It returns how many waits it inserted.
//
// Enqueue runs under the queue's lock alone. The operation is recorded in its memories first, and whoever finds
// that record needs the queue's lock to wait for it, so the steps appear as one.
//
// Submit blocks while the queue has too much in flight, while a claim is ahead of it, and while this queue, or one that the operation must wait
// for, is in a call of its driver.
func (q *Queue) Submit(ctx context.Context, op *Op, enqueue func(target driver.Queue, seq uint64) error) (waits int, err error) {
	if !op.HasRoom {
		if err := q.WaitForRoom(ctx); err != nil {
			return 0, err
		}
	}
	q.lock(op)
	if !q.isAloneLocked(op) {
		waits, err = q.order(ctx, op)
		if err != nil {
			return waits, err
		}
	}
	seq, err := q.issueAndUnlock(op, enqueue)
	if seq >= q.nextPoll.Load() {
		q.poll(seq)
	}
	return waits, err
}

// isAloneLocked reports the usual case: the memories are open, and nothing but this queue is using them.
func (q *Queue) isAloneLocked(op *Op) bool {
	for i := range op.Accesses {
		m := op.Accesses[i].Memory
		if len(m.reservationsLocked()) > 0 || !op.Referenced && m.closed.Load() {
			return false
		}
		for j := range m.records {
			if m.records[j].Queue != q {
				return false
			}
		}
	}
	return q.lost == nil
}

// issueAndUnlock numbers, records and enqueues an operation that is ordered after its conflicts. It is called
// with the locks that [Queue.lock] takes.
func (q *Queue) issueAndUnlock(op *Op, enqueue func(driver.Queue, uint64) error) (uint64, error) {
	q.issued++
	if op.MayStall {
		q.lastStall.Store(q.issued)
	}
	logged := q.log.push()
	logged.name, logged.origin, logged.quiet = op.Name, op.Origin, op.Quiet
	if op.Origin != nil {
		op.Origin.follows = q.follows.Load()
	}
	q.displaced = q.displaced[:0]
	for i := range op.Accesses {
		q.recordLocked(&op.Accesses[i], op.Origin)
	}
	mayRelease := unlockMemories(op.Accesses)
	withdrawn := false
	defer func() { // enqueue may end the goroutine
		if !withdrawn {
			q.logAccessesLocked(logged, op.Accesses)
		}
		q.mu.Unlock()
		if mayRelease || withdrawn {
			releaseClosed(op.Accesses)
		}
	}()

	if q.abandoning != nil {
		q.abandoning.TagTransfers(q.issued)
	}
	err := enqueue(q.driverQueue, q.issued)
	if err == nil {
		return q.issued, nil
	}
	if partly, ok := errors.AsType[*PartlyQueued](err); ok {
		q.addFaultLocked(driver.Fault{Tag: q.issued, Err: partly.Err})
	} else {
		q.withdrawLocked(op)
		withdrawn = true
	}
	return q.issued, err
}

func (q *Queue) logAccessesLocked(e *entry, accesses []Access) {
	e.accesses = len(accesses)
	for i := range accesses {
		*q.accesses.push() = accesses[i]
	}
}
