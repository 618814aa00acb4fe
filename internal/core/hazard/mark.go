package hazard

import (
	"sort"

	"github.com/accel/accel/driver"
)

// mark is an event recorded just after an operation.
type mark struct {
	Point
	event driver.Event
	refs  int // the queue's list, and callers using the event; guarded by its mu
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
	m.Point = q.nowLocked()
	m.refs = 1
	*q.marks.push() = m
	return nil
}

// acquireMark returns the first mark at or after seq, recording one if there is none,
// or nil if seq has been retired. The caller must release it.
func (q *Queue) acquireMark(seq uint64) (*mark, error) {
	q.mu.Lock()
	m, err := q.findMarkLocked(seq)
	if m != nil {
		m.refs++
	}
	q.mu.Unlock()
	if q.retireIfLost(err) {
		return nil, nil
	}
	return m, err
}

func (q *Queue) findMarkLocked(seq uint64) (*mark, error) {
	if q.Retired(seq) {
		return nil, nil
	}
	if n := q.marks.size; n == 0 || (*q.marks.at(n - 1)).seq < seq {
		if err := q.markLocked(); err != nil {
			return nil, err
		}
	}
	first := sort.Search(q.marks.size-1, func(i int) bool { return (*q.marks.at(i)).seq >= seq })
	return *q.marks.at(first), nil
}

func (q *Queue) releaseMark(m *mark) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.releaseMarkLocked(m)
}

func (q *Queue) releaseMarkLocked(m *mark) {
	m.refs--
	if m.refs == 0 {
		m.follows = nil
		q.spare = append(q.spare, m)
	}
}
