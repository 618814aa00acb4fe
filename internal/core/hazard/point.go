package hazard

import (
	"cmp"
	"context"
	"slices"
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

// vectorClock holds the latest operations that are followed on each other queue, by id. It is
// immutable, and leaves out what the program has already waited for.
type vectorClock []followed

// followed has two positions, since a wait that passes through another device ends
// early if that is lost. Seq is what the program has ordered, and sure what holds even then.
type followed struct {
	Use
	sure uint64
}

func (c vectorClock) search(queue *Queue) (int, bool) {
	return slices.BinarySearchFunc(c, queue.id, func(f followed, id uint64) int { return cmp.Compare(f.Queue.id, id) })
}

func (c vectorClock) on(queue *Queue) followed {
	if i, found := c.search(queue); found {
		return c[i]
	}
	return followed{}
}

// joined returns the clock of self once it follows p.
func (c vectorClock) joined(self *Queue, p Point) *vectorClock {
	joined := make(vectorClock, 0, max(len(c), len(*p.follows))+1)
	add := func(f followed) {
		switch last := len(joined) - 1; {
		case f.Queue == self || f.Queue.observed.Load() >= f.Seq:
		case last >= 0 && joined[last].Queue == f.Queue:
			joined[last].Seq = max(joined[last].Seq, f.Seq)
			joined[last].sure = max(joined[last].sure, f.sure)
		default:
			joined = append(joined, f)
		}
	}
	merge := func(f followed) {
		for ; len(c) > 0 && c[0].Queue.id <= f.Queue.id; c = c[1:] {
			add(c[0])
		}
		add(f)
	}
	mergeAll := func(inherited vectorClock) {
		for _, f := range inherited {
			if p.queue.deviceIndex != self.deviceIndex {
				f.sure = 0
			}
			merge(f)
		}
	}
	at, _ := p.follows.search(p.queue)
	mergeAll((*p.follows)[:at])
	merge(followed{Use{p.queue, p.seq}, p.seq})
	mergeAll((*p.follows)[at:])
	for _, f := range c {
		add(f)
	}
	return &joined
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
	if p.follows != nil {
		for _, u := range *p.follows {
			raise(&u.Queue.observed, min(u.Seq, u.Queue.retired.Load()))
		}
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
