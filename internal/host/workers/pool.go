// Package workers is the process's pool of goroutines for work on the CPU.
//
// There are at most GOMAXPROCS workers. They are started when work arrives and
// end shortly after it runs out, so an idle pool has no goroutine at all. A busy
// one yields to Go's scheduler about every 100 µs.
package workers

import (
	"runtime"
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

// Lane is serial work that takes turns on the pool. It must be submitted only
// while it is neither waiting for a turn nor taking one.
type Lane struct {
	Priority int

	// Turn does what can be done without blocking, or less if [Worker.Wanted].
	Turn func(*Worker)

	next *Lane
}

type laneQueue struct{ first, last *Lane }

var pool struct {
	mu      sync.Mutex
	ready   [LowestPriority - HighestPriority + 1]laneQueue
	jobs    []*job // those that want helpers
	running int    // workers in all
	idle    int    // those that are looking for work
	spare   []*Worker

	// Written under mu, and polled without it.
	readyLanes, openJobs atomic.Int32
}

// Submit gives the lane a turn, after others of its own or a higher priority.
func Submit(lane *Lane) {
	pool.mu.Lock()
	queue := &pool.ready[lane.Priority-HighestPriority]
	lane.next = nil
	if queue.first == nil {
		queue.first = lane
	} else {
		queue.last.next = lane
	}
	queue.last = lane
	hireLocked(int(pool.readyLanes.Add(1)))
	pool.mu.Unlock()
}

// hireLocked starts workers until that many are idle, or the limit is reached.
func hireLocked(wanted int) {
	for pool.idle < wanted && pool.running < runtime.GOMAXPROCS(0) {
		var w *Worker
		if last := len(pool.spare) - 1; last >= 0 {
			w, pool.spare = pool.spare[last], pool.spare[:last]
		} else {
			w = newWorker()
		}
		pool.running++
		pool.idle++
		go w.start()
	}
}

func takeLaneLocked() *Lane {
	for i := range pool.ready {
		if lane := pool.ready[i].first; lane != nil {
			pool.ready[i].first = lane.next
			pool.readyLanes.Add(-1)
			return lane
		}
	}
	return nil
}

func (w *Worker) work() {
	debug.SetPanicOnFault(true)
	w.threads = runtime.GOMAXPROCS(0)
	w.lastYield = now()
	for patient := true; ; {
		pool.mu.Lock()
		var lane *Lane
		var job *job
		var seat int
		surplus := pool.running > w.threads
		if !surplus {
			lane = takeLaneLocked()
			if lane == nil {
				job, seat = joinJobLocked()
			}
		}
		if lane == nil && job == nil {
			if patient && !surplus {
				pool.mu.Unlock()
				patient = w.spin()
				continue
			}
			pool.running--
			pool.idle--
			pool.spare = append(pool.spare, w)
			hireLocked(int(pool.readyLanes.Load())) // the limit may have risen since w read it
			pool.mu.Unlock()
			return
		}
		pool.idle--
		pool.mu.Unlock()

		if lane != nil {
			lane.Turn(w)
		} else {
			job.help(w, seat)
		}
		patient = true

		pool.mu.Lock()
		pool.idle++
		pool.mu.Unlock()
	}
}

func workWaits() bool { return pool.readyLanes.Load() > 0 || pool.openJobs.Load() > 0 }

// spin reports whether work arrived within spinTime. Even on the only thread that pays, since a new worker must
// grow its stack again.
func (w *Worker) spin() bool {
	for start := now(); !workWaits(); relax() {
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
