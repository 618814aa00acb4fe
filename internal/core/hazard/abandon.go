package hazard

import "errors"

// ErrAbandoned is the fault of an operation that [Queue.Abandon] has dropped or cut short.
var ErrAbandoned = errors.New("its stream abandoned it")

// AbandoningQueue is a driver's queue that can drop work which it has taken.
type AbandoningQueue interface {
	// TagTransfers gives a tag, as a launch has, to the copies and fills that are queued next.
	TagTransfers(tag uint64)

	// Abandon drops what is left of the launches, copies and fills whose tags are from first to last, and reports a
	// fault for each of those that it keeps from finishing. Waits, recordings and calls of the host stay. It does not block.
	Abandon(first, last uint64, cause error)
}

// CanAbandon reports whether the driver's queue is an [AbandoningQueue].
func (q *Queue) CanAbandon() bool { return q.abandoning != nil }

// Abandon gives up the unfinished operations from first to last, on a queue that can. Each becomes a fault. One
// that runs on the host is still called, and learns of the fault from [Queue.InputFault].
func (q *Queue) Abandon(first, last uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	oldest := q.retired.Load() + 1
	first = max(first, oldest)
	if first > last {
		return
	}
	for seq := first; seq <= last; seq++ {
		q.log.at(int(seq - oldest)).abandoned = true
	}
	q.abandoning.Abandon(first, last, ErrAbandoned)
}
