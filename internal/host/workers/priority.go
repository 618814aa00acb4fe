package workers

import (
	"sync/atomic"
	"time"
)

// noWork is the urgency of a pool in which nothing waits.
const noWork = LowestPriority + 1

// noteWaitingLocked follows each change to the sources that are ready, or to the jobs that are open.
func noteWaitingLocked() {
	source, job := noWork, noWork
	for i := len(pool.ready) - 1; i >= 0; i-- {
		if pool.ready[i].first != nil {
			source = HighestPriority + i
		}
	}
	if j := firstJobLocked(); j != nil {
		job = j.priority
	}
	pool.sourceLead.Store(int32(noWork - source))
	pool.jobLead.Store(int32(noWork - job))
}

// firstJobLocked returns the oldest open job of the highest priority, or nil.
func firstJobLocked() (first *job) {
	for _, j := range pool.jobs {
		if first == nil || j.priority < first.priority {
			first = j
		}
	}
	return first
}

// waitingSource returns the highest priority of a source that is ready, or noWork.
func waitingSource() int { return noWork - int(pool.sourceLead.Load()) }

// waitingJob is likewise for an open job.
func waitingJob() int { return noWork - int(pool.jobLead.Load()) }

// makeWay pauses long work for any of a higher priority that could use its thread. Now and then it also does so for a
// source of the same priority, so that no stream waits for the whole of another's operation.
func (w *Worker) makeWay() {
	const (
		turn       = 10 * time.Millisecond
		mostPaused = 16 // each keeps its scratch memory
	)
	source := waitingSource()
	switch {
	case w.IsExternal():
	case min(source, waitingJob()) < w.priority:
		w.stepAside()
	case source == w.priority && w.lastYield-w.turnBegan > turn && paused.Load() < mostPaused:
		w.stepAside()
	}
}

var paused atomic.Int32

// stepAside gives the worker's place in the pool to other work, unless another worker is idle. It
// returns when a source of its own priority would have been run.
func (w *Worker) stepAside() {
	pool.mu.Lock()
	if pool.idle > 0 || pool.running < Threads() {
		pool.mu.Unlock()
		return
	}
	pool.running--
	pool.mu.Unlock()

	paused.Add(1)
	defer paused.Add(-1)
	resumed := make(chan struct{})
	Submit(&Source{Priority: w.priority, Run: func(*Worker) {
		rejoinPool() // which makes the worker that runs this one too many
		close(resumed)
	}})
	<-resumed
	w.turnBegan = now()
}
