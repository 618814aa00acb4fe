package workers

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

// isOutranked reports whether work of a higher priority than the worker's could use its thread.
func (w *Worker) isOutranked() bool { return min(waitingSource(), waitingJob()) < w.priority }

// stepAside gives the worker's place in the pool to work of a higher priority, unless another worker is idle. It
// returns when a source of its own priority would have been run.
func (w *Worker) stepAside() {
	pool.mu.Lock()
	if pool.idle > 0 || pool.running < Threads() {
		pool.mu.Unlock()
		return
	}
	pool.running--
	pool.mu.Unlock()

	resumed := make(chan struct{})
	Submit(&Source{Priority: w.priority, Run: func(*Worker) {
		pool.mu.Lock()
		pool.running++ // which makes the worker that runs this one too many
		pool.mu.Unlock()
		close(resumed)
	}})
	<-resumed
}
