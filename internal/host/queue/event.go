package queue

import (
	"context"
	"sync"
	"time"

	"github.com/accel/accel/driver"
)

// Event implements driver.Event.
type Event struct {
	timing bool

	mu       sync.Mutex
	timeline *timeline
	point    uint64
	reached  time.Time
}

// NewEvent returns an event that has not been recorded.
func NewEvent(timing bool) *Event { return &Event{timing: timing} }

func (e *Event) place(t *timeline, point uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.timeline, e.point = t, point
}

func (e *Event) position() (*timeline, uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.timeline, e.point
}

// stamp notes the time, unless the event has since been recorded again.
func (e *Event) stamp(t *timeline, point uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.timeline == t && e.point == point {
		e.reached = now()
	}
}

func (e *Event) time() time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.reached
}

// Query implements driver.Event.
func (e *Event) Query() (bool, error) {
	t, point := e.position()
	return t.reached.Load() >= point, t.failure()
}

// Wait implements driver.Event.
func (e *Event) Wait(ctx context.Context) error {
	t, point := e.position()
	return t.wait(ctx, point)
}

// Since implements driver.Event.
func (e *Event) Since(start driver.Event) (time.Duration, error) {
	return e.time().Sub(start.(*Event).time()), nil
}

// Close implements driver.Event.
func (e *Event) Close() error { return nil }
