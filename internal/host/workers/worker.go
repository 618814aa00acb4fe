package workers

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/accel/accel/internal/host/mem"
	"github.com/accel/accel/kernel"
)

// ScratchSize is the size of each worker's scratch memory.
const ScratchSize = 2 * mem.HugePage

// Worker is the state of one goroutine of the pool. Only that goroutine uses it.
type Worker struct {
	// Frame is for whoever calls a kernel's loop, which would otherwise have to
	// allocate one.
	Frame kernel.Frame

	// State is likewise for whoever runs machine code, and is theirs to grow.
	State []uint64

	// Stop is set by whoever has it run a piece, and returns why that should end early, or nil. It may be nil.
	Stop func() error

	start     func() // work, bound once so that starting it allocates nothing
	threads   int
	priority  int // of what it is running
	lastYield time.Duration
	turnBegan time.Duration // about when it took its source or job, or last went on with it
	woke      bool
	scratch   *mem.Region
	job       job
	goal      Goal // of a caller of Assist

	externalScratch []byte
	externalSize    int // or 0 for a worker of the pool
}

func newWorker() *Worker {
	w := &Worker{}
	w.start = w.work
	w.job.helpersLeft = make(chan struct{}, 1)
	return w
}

// NewExternal returns a worker for a goroutine outside the pool to run single pieces on. Its scratch memory has the
// given size, and no alignment.
func NewExternal(scratchSize int) *Worker { return &Worker{threads: 1, externalSize: scratchSize} }

// IsExternal reports whether the goroutine is not one that the pool started.
func (w *Worker) IsExternal() bool { return w.externalSize > 0 || w.isGuest() }

func (w *Worker) isGuest() bool { return w.goal.Counter != nil }

// Threads returns the most workers that there can be.
func (w *Worker) Threads() int { return w.threads }

// Scratch returns ScratchSize bytes, aligned to a page, with any contents. It
// panics if the system has no memory for them.
func (w *Worker) Scratch() []byte {
	if w.externalSize > 0 {
		if w.externalScratch == nil {
			w.externalScratch = make([]byte, w.externalSize)
		}
		return w.externalScratch
	}
	if w.scratch == nil {
		region, err := mem.Map(ScratchSize)
		if err != nil {
			panic(err)
		}
		w.scratch = region
	}
	return w.scratch.Bytes()
}

// Yield is what a long piece calls every few tens of microseconds, with no lock held. It lets other goroutines run,
// pauses for other streams, and may end the piece as [Worker.StopIfAsked] does. It returns a monotonic time.
func (w *Worker) Yield() time.Duration {
	t := w.ShareThread()
	w.makeWay()
	w.StopIfAsked()
	return t
}

// ShareThread lets other goroutines run if the worker's time slice is over. It returns a monotonic time.
func (w *Worker) ShareThread() time.Duration {
	t := now()
	if t-w.lastYield > timeSlice {
		w.yield()
		return w.lastYield
	}
	return t
}

func (w *Worker) yield() {
	if !pollNetwork(now()) {
		runtime.Gosched()
	}
	w.threads = Threads()
	w.lastYield = now()
	w.woke = false
}

// StopIfAsked panics, as a piece does for a fault, if Stop gives a reason to.
func (w *Worker) StopIfAsked() {
	if w.Stop == nil {
		return
	}
	if cause := w.Stop(); cause != nil {
		panic(cause)
	}
}

// NoteWakeup notes that the worker made a goroutine runnable. That goroutine is next
// on this thread, so the worker gives way as soon as it has nothing to do.
func (w *Worker) NoteWakeup() { w.woke = true }

// Contended reports whether a source of at least the worker's priority is waiting for one, or a job of a higher
// priority for help.
func (w *Worker) Contended() bool { return waitingSource() <= w.priority || waitingJob() < w.priority }

// Coalesce lets a few microseconds pass if nothing else needs the worker, so that
// a producer of tiny operations hands them over in batches, not one at a time. It ends once urgent is set.
func (w *Worker) Coalesce(urgent *atomic.Bool) {
	const window = 4 * time.Microsecond
	if w.threads == 1 || w.woke {
		return
	}
	for start := w.ShareThread(); !hasWork() && !urgent.Load(); relax() {
		if now()-start > window {
			return
		}
	}
}
