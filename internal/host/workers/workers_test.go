package workers

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type taskFunc func(piece int)

func (f taskFunc) Run(_ *Worker, piece int) { f(piece) }

func parallel(pieces int, task taskFunc) error {
	done := make(chan error)
	Submit(&Source{Run: func(w *Worker) {
		_, err := w.Parallel(task, pieces, nil)
		done <- err
	}})
	return <-done
}

func TestEachPieceRunsOnceOnNoMoreThanGOMAXPROCSWorkers(t *testing.T) {
	goleak.VerifyNone(t) // the pool is empty
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	var runs [8][100]atomic.Int32
	var active atomic.Int32
	var group sync.WaitGroup
	for source := range runs {
		group.Go(func() {
			err := parallel(len(runs[source]), func(piece int) {
				if n := active.Add(1); n > 3 {
					t.Errorf("%d workers are running", n)
				}
				runtime.Gosched()
				runs[source][piece].Add(1)
				active.Add(-1)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for source := range runs {
		for piece := range runs[source] {
			if n := runs[source][piece].Load(); n != 1 {
				t.Fatalf("piece %d ran %d times", piece, n)
			}
		}
	}
}

func TestTheFirstPanicBecomesTheError(t *testing.T) {
	err := parallel(50, func(piece int) {
		if piece%10 == 7 {
			panic(piece)
		}
	})
	if fmt.Sprint(err) != "panic: 7" {
		t.Errorf("got %v", err)
	}
}

func TestHigherPriorityGoesFirst(t *testing.T) {
	goleak.VerifyNone(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	order := make(chan int, 3)
	Submit(&Source{Run: func(*Worker) {
		for _, priority := range []int{1, 0, -1} {
			Submit(&Source{Priority: priority, Run: func(*Worker) { order <- priority }})
		}
	}})
	if got := [...]int{<-order, <-order, <-order}; got != [...]int{-1, 0, 1} {
		t.Errorf("the sources ran in the order %v", got)
	}
}

// BenchmarkSleepBesideBusyWorkers reports how late a goroutine wakes while every thread works.
func BenchmarkSleepBesideBusyWorkers(b *testing.B) {
	var stop atomic.Bool
	done := make(chan error)
	go func() {
		done <- parallel(1<<22, func(int) {
			for start := now(); !stop.Load() && now()-start < 10*time.Microsecond; {
				continue
			}
		})
	}()
	for b.Loop() {
		time.Sleep(time.Millisecond)
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N)-1000, "µs-late")
	stop.Store(true)
	if err := <-done; err != nil {
		b.Fatal(err)
	}
}

type workerFunc func(w *Worker)

func (f workerFunc) Run(w *Worker, _ int) { f(w) }

// The task's owner holds on to its piece until the waiter has been back, and every other thread is taken.
func TestAWaiterHelpsOnlyWithTheBriefTasksOfItsSource(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	own, other := new(Source), new(Source)
	for name, briefFor := range map[string]*Source{"its own": own, "another's": other, "a long one": nil} {
		goleak.VerifyNone(t)
		var reached atomic.Uint64
		var helped atomic.Bool
		started, release, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
		pool.mu.Lock()
		placeholder := takeWorkerLocked() // it counts as idle, so no helper is started
		pool.mu.Unlock()
		Submit(&Source{Run: func(owner *Worker) {
			defer close(ended)
			begin := sync.OnceFunc(func() { close(started) })
			_, _ = owner.Parallel(workerFunc(func(w *Worker) {
				if w == owner {
					begin()
					<-release
				}
				helped.CompareAndSwap(false, w.IsExternal())
			}), 2, briefFor)
		}})
		pool.mu.Lock()
		spawnLocked(2)
		pool.mu.Unlock()
		<-started
		Assist(Goal{Source: own, Counter: &reached, Point: 1, Context: t.Context()})
		close(release)
		<-ended
		pool.mu.Lock()
		returnWorkerLocked(placeholder)
		pool.mu.Unlock()
		if helped.Load() != (briefFor == own) {
			t.Errorf("with %s, whether the waiter helped is %v", name, helped.Load())
		}
	}
}

// The long task sleeps in each piece until the urgent source has run.
func TestALongTaskPausesForAHigherPriority(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, threads := range []int{1, 2} {
		goleak.VerifyNone(t)
		previous := SetLimit(threads)
		var served, late atomic.Bool
		var started, ended sync.WaitGroup
		for range threads {
			started.Add(1)
			ended.Add(1)
			Submit(&Source{Priority: LowestPriority, Run: func(w *Worker) {
				defer ended.Done()
				begin := sync.OnceFunc(started.Done)
				const pieces = 1 << 16
				_, _ = w.Parallel(taskFunc(func(piece int) {
					begin()
					if !served.Load() {
						late.CompareAndSwap(false, piece == pieces-1)
						time.Sleep(time.Microsecond)
					}
				}), pieces, nil)
			}})
		}
		started.Wait()
		Submit(&Source{Priority: HighestPriority, Run: func(*Worker) { served.Store(true) }})
		ended.Wait()
		SetLimit(previous)
		if !served.Load() || late.Load() {
			t.Errorf("on %d threads the urgent source waited for a whole task", threads)
		}
	}
}

func TestALimitBoundsTheWorkers(t *testing.T) {
	goleak.VerifyNone(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	defer SetLimit(SetLimit(2))
	var active, most atomic.Int32
	err := parallel(200, func(int) {
		if n := active.Add(1); n > most.Load() {
			most.Store(n)
		}
		time.Sleep(10 * time.Microsecond)
		active.Add(-1)
	})
	if err != nil || most.Load() > 2 {
		t.Errorf("%d workers ran at once, with error %v", most.Load(), err)
	}
}

func TestAnEndlessPieceTakesTurnsWithOtherSources(*testing.T) {
	defer SetLimit(SetLimit(1))
	var served atomic.Bool
	started, ended := make(chan struct{}), make(chan struct{})
	Submit(&Source{Run: func(w *Worker) {
		defer close(ended)
		close(started)
		for !served.Load() {
			w.Yield()
		}
	}})
	<-started
	Submit(&Source{Run: func(*Worker) { served.Store(true) }})
	<-ended // or else the test times out
}

func TestAPieceThatYieldsCanBeStopped(t *testing.T) {
	cause, ended := errors.New("no longer wanted"), make(chan error)
	Submit(&Source{Run: func(w *Worker) {
		yields := 0
		w.Stop = func() error {
			if yields < 3 {
				return nil
			}
			return cause
		}
		_, err := w.Parallel(taskFunc(func(int) {
			for ; yields < 10; yields++ {
				w.Yield()
			}
		}), 1, nil)
		w.Stop = nil
		ended <- err
	}})
	if err := <-ended; !errors.Is(err, cause) {
		t.Errorf("the piece ended with %v", err)
	}
}

type workerTask func(*Worker)

func (f workerTask) Run(w *Worker, _ int) { f(w) }

// The task's owner ends its own piece first, and so waits for the helper while it has the only place in the pool.
func TestAPausedHelperGoesOnAfterTheLimitIsLowered(t *testing.T) {
	goleak.VerifyNone(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	defer SetLimit(SetLimit(2))
	var served atomic.Bool
	ended := make(chan struct{})
	Submit(&Source{Run: func(owner *Worker) {
		defer close(ended)
		_, _ = owner.Parallel(workerTask(func(w *Worker) {
			if w == owner {
				for paused.Load() == 0 {
					runtime.Gosched()
				}
				return
			}
			SetLimit(1)
			Submit(&Source{Priority: HighestPriority, Run: func(*Worker) { served.Store(true) }})
			for !served.Load() {
				w.Yield()
			}
		}), 2, nil)
	}})
	<-ended // or else the test times out
}
