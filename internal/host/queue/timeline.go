package queue

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/internal/host/workers"
)

// timeline is a counter that only rises, which goroutines and sources can wait for.
type timeline struct {
	reached atomic.Uint64 // written under mu
	err     atomic.Pointer[error]
	source  *workers.Source // what raises it, or nil

	mu      sync.Mutex
	waiters []waiter
}

// waiter is a source to submit, or else a goroutine to wake.
type waiter struct {
	point  uint64
	source *workers.Source
	wake   chan struct{}
}

var wakeChannels = sync.Pool{New: func() any { return make(chan struct{}, 1) }}

func (t *timeline) failure() error {
	if err := t.err.Load(); err != nil {
		return *err
	}
	return nil
}

// advance reports whether it woke a goroutine.
func (t *timeline) advance(point uint64) (woke bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reached.Store(max(point, t.reached.Load()))
	t.waiters = slices.DeleteFunc(t.waiters, func(w waiter) bool {
		switch {
		case w.point > point:
			return false
		case w.source != nil:
			workers.Submit(w.source)
		default:
			w.wake <- struct{}{}
			woke = true
		}
		return true
	})
	return woke
}

// fail ends every wait, now and later.
func (t *timeline) fail(err error) {
	t.err.CompareAndSwap(nil, &err)
	t.advance(math.MaxUint64)
}

// addWaiter adds a waiter unless its point has been reached.
func (t *timeline) addWaiter(w waiter) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reached.Load() >= w.point {
		return false
	}
	t.waiters = append(t.waiters, w)
	return true
}

// park reports whether the source must wait. If so it is submitted again once
// the point is reached.
func (t *timeline) park(point uint64, source *workers.Source) bool {
	return t.addWaiter(waiter{point: point, source: source})
}

func (t *timeline) wait(ctx context.Context, point uint64) error {
	if t.source != nil && t.reached.Load() < point {
		workers.Assist(workers.Goal{Source: t.source, Counter: &t.reached, Point: point, Context: ctx})
	}
	wake := wakeChannels.Get().(chan struct{})
	defer wakeChannels.Put(wake)
	if !t.addWaiter(waiter{point: point, wake: wake}) {
		return t.failure()
	}
	select {
	case <-wake:
		return t.failure()
	case <-ctx.Done():
		t.mu.Lock()
		defer t.mu.Unlock()
		t.waiters = slices.DeleteFunc(t.waiters, func(w waiter) bool { return w.wake == wake })
		if len(wake) > 0 {
			<-wake
		}
		return ctx.Err()
	}
}
