package launching

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

// spinTime is how long a wait may poll before it puts a thread to sleep in a driver that is slow to wake.
const spinTime = 100 * time.Microsecond

// EventCalls are what a driver does with the handle of an event.
type EventCalls interface {
	QueryEvent(handle uintptr) (finished bool, err error)
	AwaitEvent(handle uintptr) error
	DestroyEvent(handle uintptr) error
}

// Event is most of a [driver.Event], for a driver whose own wait cannot be cancelled.
type Event struct {
	Calls  EventCalls
	Handle uintptr // 0 until it is recorded
	Spins  bool    // a wait polls for a moment first

	mu      sync.Mutex
	watcher *watcher // of the latest recording
}

// watcher is a wait that a goroutine does for all who may give up on it.
type watcher struct {
	done       chan struct{}
	err        error
	ownsHandle bool // the event has moved on; guarded by its mu
}

// Detach comes before each recording. It leaves the handle to a watcher that is still in the driver with it.
func (e *Event) Detach() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watcher != nil {
		e.watcher.ownsHandle = true
		e.watcher = nil
		e.Handle = 0
	}
}

// Close implements [driver.Event].
func (e *Event) Close() error {
	e.Detach()
	if e.Handle == 0 {
		return nil
	}
	return e.Calls.DestroyEvent(e.Handle)
}

// Query implements [driver.Event].
func (e *Event) Query() (bool, error) { return e.Calls.QueryEvent(e.Handle) }

// Wait implements [driver.Event].
func (e *Event) Wait(ctx context.Context) error {
	if e.Spins {
		if finished, err := e.spin(); finished || err != nil {
			return err
		}
	}
	if ctx.Done() == nil {
		return e.Calls.AwaitEvent(e.Handle)
	}
	if finished, err := e.Query(); finished || err != nil {
		return err
	}
	w := e.watch()
	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Event) spin() (finished bool, err error) {
	start := time.Now()
	for time.Since(start) < spinTime {
		if finished, err := e.Query(); finished || err != nil {
			return finished, err
		}
		runtime.Gosched()
	}
	return false, nil
}

// Done returns a channel that is closed once the latest recording has finished or failed, even if the event has
// been recorded again or closed by then.
func (e *Event) Done() <-chan struct{} { return e.watch().done }

func (e *Event) watch() *watcher {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watcher != nil {
		return e.watcher
	}
	w, handle := &watcher{done: make(chan struct{})}, e.Handle
	e.watcher = w
	go func() {
		defer close(w.done)
		w.err = e.Calls.AwaitEvent(handle)
		e.mu.Lock()
		owns := w.ownsHandle
		if !owns {
			e.watcher = nil
		}
		e.mu.Unlock()
		if owns {
			w.err = errors.Join(w.err, e.Calls.DestroyEvent(handle))
		}
	}()
	return w
}
