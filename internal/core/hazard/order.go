package hazard

import (
	"errors"
	"fmt"
)

// ErrRace is a conflict that strict mode does not mend.
var ErrRace = errors.New("race between streams")

// order inserts the waits that op needs, or says why it is refused. It is called with the locks that [Queue.lock]
// takes, and holds them again on return unless it fails.
//
// A wait needs the lock of the other queue, which may be blocked in its driver, so it is inserted with no lock
// held. Other conflicts may come meanwhile. If one does, op claims its ranges before it waits again; nothing can
// overtake it then, and so a writer is not starved by readers.
func (q *Queue) order(op *Op) (waits int, err error) {
	var room [8]Use
	overtaken := false
	for {
		unordered, rival, err := q.findConflictsLocked(op, room[:0])
		if err == nil && rival == nil && len(unordered) == 0 {
			return waits, nil
		}
		var inserted int
		switch {
		case err != nil:
			q.unlock(op)
		case rival != nil:
			q.unlock(op)
			<-rival
		case overtaken:
			inserted, err = q.orderUnderClaim(op, unordered)
			return waits + inserted, err
		default:
			q.unlock(op)
			inserted, err = q.insertWaits(unordered)
			overtaken = true
		}
		waits += inserted
		if err != nil {
			return waits, err
		}
		q.lock(op)
	}
}

// orderUnderClaim is the last round of order, and has its rules for locks.
func (q *Queue) orderUnderClaim(op *Op, unordered []Use) (waits int, err error) {
	done := make(claim)
	defer close(done)
	for _, a := range op.Accesses {
		a.Memory.reserveLocked(reservation{a, done})
	}
	q.unlock(op)
	waits, err = q.insertWaits(unordered)
	q.lock(op)
	for _, a := range op.Accesses {
		a.Memory.unreserveLocked(reservation{a, done})
	}
	if err == nil {
		err = q.checkLocked(op)
	}
	if err != nil {
		q.unlock(op)
	}
	return waits, err
}

// checkLocked returns why op cannot be submitted, however it is ordered.
func (q *Queue) checkLocked(op *Op) error {
	for i := range op.Accesses {
		a := &op.Accesses[i]
		if !op.Referenced && a.Memory.Closed() {
			return ErrFreed
		}
		if a.Memory.isLentLocked(a) {
			return ErrBusy
		}
	}
	return q.lost
}

// findConflictsLocked appends the unfinished operations that op conflicts with and that q is not sure to follow.
// If op must first let another operation be recorded, rival is that one's claim.
func (q *Queue) findConflictsLocked(op *Op, unordered []Use) (_ []Use, rival claim, err error) {
	if err := q.checkLocked(op); err != nil {
		return nil, nil, err
	}
	follows := q.follows.Load()
	for i := range op.Accesses {
		a := &op.Accesses[i]
		if rival == nil {
			rival = a.Memory.claimOnLocked(a)
		}
		for j := range a.Memory.records {
			r := &a.Memory.records[j]
			if r.Queue == q || !r.conflicts(a) || r.settled() {
				continue
			}
			followed := follows.on(r.Queue)
			if op.Origin != nil && r.origin != nil && followed.Seq < r.Seq {
				return nil, nil, raceError(op.Origin, a, r)
			}
			if followed.sure < r.Seq && !r.Queue.Retired(r.Seq) {
				unordered = append(unordered, r.Use)
			}
		}
	}
	return unordered, rival, nil
}

// insertWaits makes q wait for each operation, and returns how many waits that took. No lock may be held.
func (q *Queue) insertWaits(unordered []Use) (waits int, err error) {
	for _, use := range unordered {
		if q.follows.Load().on(use.Queue).sure >= use.Seq {
			continue // an earlier wait covers it
		}
		m, err := use.Queue.acquireMark(use.Seq)
		if m != nil {
			waits++
			_, err = q.waitFor(m, m.Point)
		}
		if err != nil {
			return waits, err
		}
	}
	return waits, nil
}

func raceError(origin *Origin, a *Access, r *record) error {
	verb := map[bool]string{false: "reads", true: "writes"}
	return fmt.Errorf("%w: %s on %s at %s %s bytes %d to %d, which %s on %s at %s %s, and nothing orders the two; call WaitStream or WaitEvent first",
		ErrRace, origin.Op, origin.Stream, origin.Site, verb[a.Mode&Write != 0], max(a.Begin, r.Begin), min(a.End, r.End),
		r.origin.Op, r.origin.Stream, r.origin.Site, verb[r.writes])
}
