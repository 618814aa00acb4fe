package queue

import "slices"

// abandonedRange is the tags of work that is not to run. A queue has several where it has passed from one stream to another.
type abandonedRange struct {
	first, last uint64
	cause       error
}

// TagTransfers implements hazard.AbandoningQueue.
func (q *Queue) TagTransfers(tag uint64) { q.transferring.tag = tag }

// Abandon implements hazard.AbandoningQueue. A command that is running starts no more of its pieces.
func (q *Queue) Abandon(first, last uint64, cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.active.Load() {
		return
	}
	isCovered := func(r abandonedRange) bool { return first <= r.first && r.last <= last }
	q.abandoned = append(slices.DeleteFunc(q.abandoned, isCovered), abandonedRange{first, last, cause})
	q.hasAbandoned.Store(true)
}

// abandonment returns why the task that is being executed should stop, or nil. It forgets the work before that task.
func (q *Queue) abandonment() error {
	tag := q.task.tag
	if !q.hasAbandoned.Load() || tag == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.abandoned = slices.DeleteFunc(q.abandoned, func(r abandonedRange) bool { return r.last < tag })
	q.hasAbandoned.Store(len(q.abandoned) > 0)
	for _, r := range q.abandoned {
		if r.first <= tag {
			return r.cause
		}
	}
	return nil
}
