package hazard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/accel/accel/driver"
)

// ErrRace is a conflict that strict mode does not mend.
var ErrRace = errors.New("race between streams")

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

	Referenced bool // the caller holds each memory, which may therefore have been closed
	HasRoom    bool // the caller has just called WaitForRoom
}

// PartlyQueued is the error of an enqueue that failed after it had queued something. The operation then
// counts as one that faulted.
type PartlyQueued struct{ Err error }

func (e *PartlyQueued) Error() string { return e.Err.Error() }
func (e *PartlyQueued) Unwrap() error { return e.Err }

// Submit orders the operation after all that it conflicts with, has enqueue put
// it on the queue, and records it, all as one step. It returns how many waits it
// inserted. It blocks only while the queue has too much in flight.
func (q *Queue) Submit(ctx context.Context, op Op, enqueue func(target driver.Queue, seq uint64) error) (waits int, err error) {
	if !op.HasRoom {
		if err := q.WaitForRoom(ctx); err != nil {
			return 0, err
		}
	}
	seq, waits, err := q.submit(&op, enqueue)
	if seq > 0 {
		q.poll(seq)
	}
	return waits, err
}

func (q *Queue) submit(op *Op, enqueue func(driver.Queue, uint64) error) (seq uint64, waits int, err error) {
	lockAll(op.Accesses)
	defer unlockAll(op.Accesses)
	shared := false
	for i := range op.Accesses {
		a := &op.Accesses[i]
		if op.Referenced {
			err = a.Memory.checkLoansLocked(a)
		} else {
			err = a.Memory.admitsLocked(a)
		}
		if err != nil {
			return 0, 0, err
		}
		for j := range a.Memory.records {
			shared = shared || a.Memory.records[j].Queue != q
		}
	}
	if shared {
		if waits, err = q.order(op); err != nil {
			return 0, waits, err
		}
	}
	if seq, err = q.issue(op, enqueue); seq == 0 {
		return 0, waits, err
	}
	for i := range op.Accesses {
		a := &op.Accesses[i]
		a.Memory.rememberLocked(a, Use{q, seq}, op.Origin)
	}
	return seq, waits, err
}

func (q *Queue) issue(op *Op, enqueue func(driver.Queue, uint64) error) (uint64, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lost != nil {
		return 0, q.lost
	}
	err := enqueue(q.driverQueue, q.issued+1)
	if err != nil {
		partly, ok := errors.AsType[*PartlyQueued](err)
		if !ok {
			return 0, err
		}
		q.faults = append(q.faults, driver.Fault{Tag: q.issued + 1, Err: partly.Err})
	}
	q.issued++
	e := q.log.push()
	e.name, e.origin, e.accesses = op.Name, op.Origin, len(op.Accesses)
	for i := range op.Accesses {
		*q.accesses.push() = op.Accesses[i]
	}
	if op.Origin != nil {
		op.Origin.follows = q.follows.Load()
	}
	return q.issued, err
}

// order inserts the waits that op needs. It looks for races first, since a wait
// might hide one.
func (q *Queue) order(op *Op) (waits int, err error) {
	for a, r := range q.unordered(op) {
		if op.Origin != nil && r.origin != nil && q.follows.Load().on(r.Queue).Seq < r.Seq {
			return 0, raceError(op.Origin, a, r)
		}
	}
	for _, r := range q.unordered(op) {
		m, err := r.Queue.acquireMark(r.Seq)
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

// unordered yields the conflicts of op with work that q is not sure to follow.
func (q *Queue) unordered(op *Op) func(func(*Access, *record) bool) {
	return func(yield func(*Access, *record) bool) {
		for i := range op.Accesses {
			a := &op.Accesses[i]
			for j := range a.Memory.records {
				r := &a.Memory.records[j]
				if r.Queue != q && r.conflicts(a) && !r.settled() && q.follows.Load().on(r.Queue).sure < r.Seq && !yield(a, r) {
					return
				}
			}
		}
	}
}

func raceError(origin *Origin, a *Access, r *record) error {
	verb := map[bool]string{false: "reads", true: "writes"}
	return fmt.Errorf("%w: %s on %s at %s %s bytes %d to %d, which %s on %s at %s %s, and nothing orders the two; call WaitStream or WaitEvent first",
		ErrRace, origin.Op, origin.Stream, origin.Site, verb[a.Mode&Write != 0], max(a.Begin, r.Begin), min(a.End, r.End),
		r.origin.Op, r.origin.Stream, r.origin.Site, verb[r.writes])
}

func lockOrder(a Access) uintptr { return uintptr(unsafe.Pointer(a.Memory)) }

func lockAll(accesses []Access) {
	if len(accesses) > 8 {
		slices.SortFunc(accesses, func(a, b Access) int { return cmp.Compare(lockOrder(a), lockOrder(b)) })
	}
	for i := range accesses {
		for j := i; j > 0 && lockOrder(accesses[j]) < lockOrder(accesses[j-1]); j-- {
			accesses[j], accesses[j-1] = accesses[j-1], accesses[j]
		}
	}
	for i := range accesses {
		if i == 0 || accesses[i].Memory != accesses[i-1].Memory {
			accesses[i].Memory.mu.Lock()
		}
	}
}

func unlockAll(accesses []Access) {
	closed := false
	for i := range accesses {
		if m := accesses[i].Memory; i == 0 || m != accesses[i-1].Memory {
			m.mu.Unlock()
			closed = closed || m.closed.Load()
		}
	}
	for i := 0; closed && i < len(accesses); i++ {
		if m := accesses[i].Memory; m.closed.Load() {
			m.tryRelease()
		}
	}
}
