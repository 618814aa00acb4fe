package queue

import (
	"github.com/accel/accel/internal/host/workers"
)

// elementsPerCheck is how much work may pass between looks at the clock, which
// costs as much as a tiny operation. Each operation counts for at least 1/32 of it.
const elementsPerCheck = 1024

// drain runs commands until the queue is empty, must wait, or should make way.
func (q *Queue) drain(w *workers.Worker) {
	q.draining.Lock()
	defer q.draining.Unlock()
	for sinceCheck, mayCoalesce := 0, false; !q.aborted.Load(); {
		if q.next == len(q.current.commands) {
			if mayCoalesce {
				w.Coalesce(&q.awaited)
			}
			if !q.swapBatches() {
				return
			}
		}
		if sinceCheck >= elementsPerCheck {
			w.ShareThread()
			if w.Contended() {
				workers.Submit(&q.source)
				return
			}
			sinceCheck = 0
		}

		c := &q.current.commands[q.next]
		q.next++
		mayCoalesce = c.runner != nil && !c.inline
		switch {
		case c.runner != nil:
			first := q.next - 1
			for q.next < len(q.current.commands) && q.current.commands[q.next].concurrent {
				q.next++
			}
			sinceCheck += q.execute(w, q.current.commands[first:q.next])
		case c.awaited != nil:
			if c.awaited.park(c.tag, &q.source) {
				return
			}
		case q.signal(c):
			w.NoteWakeup()
		}
	}
}

// swapBatches takes the commands queued since the last swap. If there are none
// the queue goes idle, and the next one to come submits it again.
func (q *Queue) swapBatches() bool {
	q.current.reset()
	q.next = 0
	q.mu.Lock()
	defer q.mu.Unlock()
	q.current, q.incoming = q.incoming, q.current
	q.awaited.Store(false)
	if len(q.current.commands) > 0 {
		return true
	}
	q.abandoned = q.abandoned[:0]
	q.active.Store(false)
	return false
}

// signal completes a recording, and reports whether that woke a goroutine.
func (q *Queue) signal(c *command) bool {
	if c.timed != nil {
		c.timed.stamp(&q.timeline, c.tag)
	}
	return q.timeline.advance(c.tag)
}
