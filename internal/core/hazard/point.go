package hazard

import (
	"context"
	"sync/atomic"
)

// Point is a position on a queue, with all that the work up to it follows.
type Point struct {
	queue   *Queue
	seq     uint64
	follows *vectorClock
}

// Use is an operation on a queue.
type Use struct {
	Queue *Queue
	Seq   uint64
}

// Observed reports whether the program has waited for the point.
func (p Point) Observed() bool { return p.queue.observed.Load() >= p.seq }

// Queue returns the queue that the point is on.
func (p Point) Queue() *Queue { return p.queue }

// Seq returns the point's sequence number on its queue.
func (p Point) Seq() uint64 { return p.seq }

// Query reports, for the program, whether the point has been reached.
func (p Point) Query() (bool, error) {
	finished, err := p.queue.Query(p.seq)
	if finished {
		p.observe()
	}
	return finished, err
}

// Wait blocks the program until the point has been reached.
func (p Point) Wait(ctx context.Context) error {
	err := p.queue.Wait(ctx, p.seq)
	if err == nil {
		p.observe()
	}
	return err
}

// Lost returns the error of the point's device, if it is known to be lost.
func (p Point) Lost() error {
	p.queue.mu.Lock()
	defer p.queue.mu.Unlock()
	return p.queue.lost
}

// observe notes that the program knows the point to have been reached. Strict
// mode goes by this and not by what happens to have finished, so that it finds a
// race on every run.
func (p Point) observe() {
	raise(&p.queue.observed, p.seq)
	if p.follows != nil && p.follows.observe() {
		p.queue.follows.CompareAndSwap(p.follows, nil) // so that an idle queue keeps none of it
	}
}

func raise(value *atomic.Uint64, to uint64) {
	for old := value.Load(); old < to && !value.CompareAndSwap(old, to); {
		old = value.Load()
	}
}

// Follow makes later work on q wait for p, which is on a queue of the same
// backend. It blocks only while q has too much in flight.
func (q *Queue) Follow(ctx context.Context, p Point) error {
	if p.queue == q {
		return nil
	}
	if err := q.WaitForRoom(ctx); err != nil {
		return err
	}
	m, err := p.queue.acquireMark(p.seq)
	if err != nil {
		return err
	}
	if m == nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.follows.Store(q.follows.Load().joined(q, p))
		return nil
	}
	seq, err := q.waitFor(m, p)
	if err == nil && seq >= q.nextPoll.Load() {
		q.poll(seq)
	}
	return err
}

// waitFor queues a wait for an acquired mark, which is at or after p, and releases it.
func (q *Queue) waitFor(m *mark, p Point) (seq uint64, err error) {
	defer m.queue.releaseMark(m)
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.driverQueue.Wait(m.event); err != nil {
		return 0, err
	}
	q.issued++
	if m.queue.MayStall() {
		q.lastStall.Store(q.issued)
	}
	q.log.push().awaited = Use{m.queue, m.seq}
	q.follows.Store(q.follows.Load().joined(q, p))
	return q.issued, nil
}
