// Package workers is the process's pool of goroutines for work on the CPU.
//
// There are at most [Threads] workers. They are started when work arrives and
// end shortly after it runs out, so an idle pool has no goroutine at all. A busy
// one yields to Go's scheduler about every 100 µs.
package workers

import (
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// Priorities run from HighestPriority up to LowestPriority.
const (
	HighestPriority = -1
	LowestPriority  = 1
)

const (
	// timeSlice is how long a worker keeps its thread without yielding.
	timeSlice = 100 * time.Microsecond

	// An idle worker looks for work for spinTime before it ends, since waking a
	// thread takes longer than the gap between most operations.
	spinTime      = 100 * time.Microsecond
	spinYieldTime = 10 * time.Microsecond
)

// Source is a source of tasks that run one at a time, such as a stream's queue. It must not be
// submitted while it is in a run queue, nor while it runs, except as the last thing that Run does.
type Source struct {
	Priority int

	// Run does what can be done without blocking, or less if [Worker.Contended].
	Run func(*Worker)

	next *Source
}

type runQueue struct{ first, last *Source }

var pool struct {
	mu      sync.Mutex
	ready   [LowestPriority - HighestPriority + 1]runQueue
	jobs    []*job // those that want helpers
	running int    // workers in all
	idle    int    // those that are looking for work
	spare   []*Worker

	hasGuest bool // one of the workers is a caller of Assist

	// Written under mu, and polled without it.
	readySources, openJobs atomic.Int32
	sourceLead, jobLead    atomic.Int32 // how far the highest priority among each is above noWork
}

// Submit has a worker run the source once, after others of its own or a higher priority.
func Submit(source *Source) {
	pool.mu.Lock()
	queue := &pool.ready[source.Priority-HighestPriority]
	source.next = nil
	if queue.first == nil {
		queue.first = source
	} else {
		queue.last.next = source
	}
	queue.last = source
	noteWaitingLocked()
	spawnLocked(int(pool.readySources.Add(1)))
	pool.mu.Unlock()
}

// spawnLocked starts workers until that many are idle, or the limit is reached.
func spawnLocked(wanted int) {
	for pool.idle < wanted && pool.running < Threads() {
		go takeWorkerLocked().start()
	}
}

// takeWorkerLocked returns one that counts as running and idle.
func takeWorkerLocked() (w *Worker) {
	pool.running++
	pool.idle++
	last := len(pool.spare) - 1
	if last < 0 {
		return newWorker()
	}
	w, pool.spare = pool.spare[last], pool.spare[:last]
	return w
}

func returnWorkerLocked(w *Worker) {
	pool.running--
	pool.idle--
	pool.spare = append(pool.spare, w)
}

func popSourceLocked() *Source {
	for i := range pool.ready {
		if source := pool.ready[i].first; source != nil {
			pool.ready[i].first = source.next
			pool.readySources.Add(-1)
			noteWaitingLocked()
			return source
		}
	}
	return nil
}

func (w *Worker) work() {
	debug.SetPanicOnFault(true)
	w.threads = Threads()
	w.lastYield = now()
	for maySpin := true; ; {
		pool.mu.Lock()
		var source *Source
		var job *job
		var firstShare int
		surplus := pool.running > w.threads
		switch {
		case surplus:
		case waitingJob() < waitingSource():
			job, firstShare = joinJobLocked()
		default:
			source = popSourceLocked()
		}
		if source == nil && job == nil {
			if maySpin && !surplus {
				pool.mu.Unlock()
				maySpin = w.spin()
				continue
			}
			returnWorkerLocked(w)
			spawnLocked(int(pool.readySources.Load())) // the limit may have risen since w read it
			pool.mu.Unlock()
			return
		}
		pool.idle--
		pool.mu.Unlock()

		w.turnBegan = w.lastYield
		if source != nil {
			w.priority = source.Priority
			source.Run(w)
		} else {
			job.help(w, firstShare)
		}
		maySpin = true

		pool.mu.Lock()
		pool.idle++
		pool.mu.Unlock()
	}
}

func hasWork() bool { return pool.readySources.Load() > 0 || pool.openJobs.Load() > 0 }

// spin reports whether work arrived within spinTime. Even on the only thread that pays, since a new worker must
// grow its stack again.
func (w *Worker) spin() bool {
	for start := now(); !hasWork(); relax() {
		t := now()
		if t-start > spinTime {
			return false
		}
		if w.woke || w.threads == 1 || t-w.lastYield > spinYieldTime {
			w.yield()
		}
	}
	return true
}

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }
