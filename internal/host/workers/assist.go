package workers

import (
	"context"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// Goal is what a goroutine waits for: that a counter which a source raises reaches a point, or that a context ends.
type Goal struct {
	Source  *Source
	Counter *atomic.Uint64
	Point   uint64
	Context context.Context
}

func (g *Goal) isMet() bool { return g.Counter.Load() >= g.Point || g.Context.Err() != nil }

// Assist is for a goroutine that is about to block for a goal. For a while it takes the place of a worker, and helps
// with the source's brief tasks. Blocking and waking would take longer than such a task does, and
// would move the work from one core's cache to another's.
//
// It returns once the goal is met, or when it sees anything else to do, or nothing. It runs no piece of any other task, so
// it returns soon after that.
func Assist(goal Goal) {
	w := admitGuest()
	if w == nil {
		return
	}
	defer dismissGuest(w)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	w.goal = goal
	for w.awaitJob() {
		pool.mu.Lock()
		if len(pool.jobs) == 0 {
			pool.mu.Unlock()
			continue
		}
		if firstJobLocked().briefFor != goal.Source {
			pool.mu.Unlock()
			return
		}
		job, firstShare := joinJobLocked()
		pool.idle--
		pool.mu.Unlock()

		job.help(w, firstShare)

		pool.mu.Lock()
		pool.idle++
		pool.mu.Unlock()
	}
}

// admitGuest counts the caller as an idle worker. It returns nil if there is a guest already, or no thread to spare.
func admitGuest() *Worker {
	threads := Threads()
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.hasGuest || threads == 1 || pool.running-pool.idle >= threads {
		return nil
	}
	w := takeWorkerLocked()
	pool.hasGuest, w.threads, w.lastYield = true, threads, now()
	return w
}

// dismissGuest also starts the workers that were not started on account of it.
func dismissGuest(w *Worker) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.hasGuest, w.goal = false, Goal{}
	returnWorkerLocked(w)
	spawnLocked(int(pool.readySources.Load()) + len(pool.jobs)*(w.threads-1))
}

// awaitJob spins, and reports whether a job opened while the guest should stay.
func (w *Worker) awaitJob() bool {
	const pickUpTime = 3 * time.Microsecond // within which a spinning worker takes a source
	for start := now(); !w.goal.isMet(); relax() {
		waited := w.ShareThread() - start
		switch contended := pool.readySources.Load() > 0; {
		case !contended && pool.openJobs.Load() > 0:
			return true
		case waited > spinTime, contended && waited > pickUpTime:
			return false
		}
	}
	return false
}
