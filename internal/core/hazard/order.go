package hazard

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrRace is a conflict that strict mode does not mend.
var ErrRace = errors.New("race between streams")

// order inserts the waits that op needs, or says why it is refused. It is called with the locks that [Queue.lock]
// takes, and holds them again on return unless it fails.
//
// A wait needs the lock of the other queue, which may be blocked in its driver, so it is inserted with no lock
// held. Other conflicts may come meanwhile. If one does, or op meets a claim, it makes a claim of its own before it
// waits; nothing can overtake it then, and so a writer is not starved by readers.
func (q *Queue) order(ctx context.Context, op *Op) (waits int, err error) {
	var room [8]Use
	var made *Claim
	claim := op.Claim
	for round := 0; ; round++ {
		unordered, err := q.findConflictsLocked(op, room[:0])
		rival := rivalLocked(op.Accesses, claim)
		if err == nil && rival == nil && len(unordered) == 0 {
			if made != nil {
				made.releaseLocked()
			}
			return waits, nil
		}
		if err == nil && claim == nil && (round > 0 || rival != nil) {
			made = claimLocked(slices.Clone(op.Accesses), false)
			claim = made
		}
		q.unlock(op)
		switch {
		case err != nil:
		case rival != nil:
			err = rival.wait(ctx)
		default:
			var inserted int
			inserted, err = q.insertWaits(unordered)
			waits += inserted
		}
		if err != nil {
			made.Release()
			return waits, err
		}
		q.lock(op)
	}
}

// checkAccessesLocked returns why the accesses cannot be made, however they are ordered.
func checkAccessesLocked(accesses []Access, referenced bool) error {
	for i := range accesses {
		a := &accesses[i]
		if !referenced && a.Memory.Closed() {
			return ErrFreed
		}
		if a.Memory.isLentLocked(a) {
			return ErrBusy
		}
	}
	return nil
}

// findConflictsLocked appends the unfinished operations that op conflicts with and that q is not sure to follow.
func (q *Queue) findConflictsLocked(op *Op, unordered []Use) ([]Use, error) {
	if err := checkAccessesLocked(op.Accesses, op.Referenced); err != nil {
		return nil, err
	}
	if q.lost != nil {
		return nil, q.lost
	}
	follows := q.follows.Load()
	for i := range op.Accesses {
		a := &op.Accesses[i]
		for j := range a.Memory.records {
			r := &a.Memory.records[j]
			if !r.writes && a.Mode&Write == 0 {
				break // the rest are reads too
			}
			if r.Queue == q || !r.conflicts(a) || r.settled() {
				continue
			}
			followed := follows.on(r.Queue)
			if op.Origin != nil && r.origin != nil && followed.Seq < r.Seq {
				return nil, raceError(op.Origin, a, r)
			}
			if followed.sure < r.Seq && !r.Queue.Retired(r.Seq) {
				unordered = append(unordered, r.Use)
			}
		}
	}
	return unordered, nil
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
