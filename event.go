package accel

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/fork"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
)

// Event marks a point in a stream. Until it is first recorded it counts as reached,
// and has no device and ID 0; that recording binds it to a device. The zero value is
// an event without timing.
type Event struct {
	timing bool

	mu    sync.Mutex
	state eventState
}

type eventState struct {
	device   *Device
	id       uint64
	point    hazard.Point
	timer    *timer
	captured *capturePoint // in place of point
	closed   bool
}

// timer is the driver's event behind one timed recording. Each recording has its
// own, so that recording again disturbs nobody who is reading the last.
type timer struct{ event driver.Event }

// EventOptions are those of [NewEvent]. The zero value is the default.
type EventOptions struct {
	Timing bool // lets [Event.Elapsed] be used
}

var lastEventID atomic.Uint64

// NewEvent returns an event that has not been recorded.
func NewEvent(options EventOptions) *Event { return &Event{timing: options.Timing} }

func (e *Event) snapshot() (eventState, error) {
	switch {
	case fork.InChild():
		return eventState{}, ErrBadFork
	case e == nil:
		return eventState{}, errNil("event")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state.closed {
		return e.state, fmt.Errorf("event %d: %w", e.state.id, ErrFreed)
	}
	return e.state, nil
}

// uncaptured is snapshot for a call that needs the event to have been recorded outside any capture.
func (e *Event) uncaptured(op string) (eventState, error) {
	state, err := e.snapshot()
	if err == nil && state.captured != nil {
		err = fmt.Errorf("%w: event %d was recorded in one, and only orders its streams", ErrCapture, state.id)
		state.captured.capture.fail(failure(op, state.device.name, err))
	}
	return state, err
}

// Device returns the device that the event is bound to, or nil.
func (e *Event) Device() *Device {
	state, _ := e.snapshot()
	return state.device
}

// ID returns a number that no other event has, or 0 if it has not been recorded.
func (e *Event) ID() uint64 {
	state, _ := e.snapshot()
	return state.id
}

// String returns a description such as "event 7 of cpu:0".
func (e *Event) String() string {
	state, _ := e.snapshot()
	if state.device == nil {
		return "uninitialized event"
	}
	return fmt.Sprintf("event %d of %s", state.id, state.device)
}

// Close makes later uses of the event fail. Waits that were queued are not affected.
// An event that is dropped without it is released too.
func (e *Event) Close() {
	if e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.state = eventState{device: e.state.device, id: e.state.id, closed: true}
	}
}

// Record moves e to the point after all that is now queued on s. Waits that were
// queued earlier keep the point that it had then.
func (s *Stream) Record(e *Event) error {
	return s.do("Stream.Record", func() error {
		state, err := e.snapshot()
		if err == nil {
			err = state.checkDevice(s.Device())
		}
		if err == nil && e.timing {
			state.timer, err = s.recordTimer()
		}
		if err == nil && s.capturing == nil {
			state.point, err = s.queue().Mark()
		}
		if err != nil {
			return err
		}

		e.mu.Lock()
		defer e.mu.Unlock()
		if err := e.state.checkDevice(s.Device()); err != nil || e.state.closed {
			return err
		}
		if e.state.device == nil {
			e.state.device = s.Device()
			e.state.id = lastEventID.Add(1)
		}
		e.state.point = state.point
		e.state.timer = state.timer
		e.state.captured = s.capturing.now()
		return nil
	})
}

func (state *eventState) checkDevice(d *Device) error {
	if state.device != nil && state.device != d {
		return invalid("event %d belongs to %s", state.id, state.device)
	}
	return nil
}

func (s *Stream) recordTimer() (*timer, error) {
	event, err := s.Device().driver.NewEvent(true)
	if err != nil {
		return nil, err
	}
	t := &timer{event}
	runtime.AddCleanup(t, func(event driver.Event) { _ = event.Close() }, event) // nobody is left to tell
	return t, s.submit("Stream.Record", nil, func(q driver.Queue, _ uint64) error { return q.Record(t.event) })
}

// RecordEvent records a new event without timing.
func (s *Stream) RecordEvent() (*Event, error) {
	e := &Event{}
	if err := s.Record(e); err != nil {
		return nil, err
	}
	return e, nil
}

// WaitEvent makes later work on s wait for e, which may be of any device. The host
// waits only if e is of another accelerator.
func (s *Stream) WaitEvent(e *Event) error {
	return s.do("Stream.WaitEvent", func() error {
		state, err := e.snapshot()
		if err != nil || state.device == nil {
			return err
		}
		if s.capturing != nil || state.captured != nil {
			return s.capturing.follow(state.captured)
		}
		return s.follow(state.device, state.point)
	})
}

// Query reports, without waiting, whether the event has been reached.
func (e *Event) Query() (bool, error) {
	state, err := e.uncaptured("Event.Query")
	reached := err == nil
	if reached && state.device != nil {
		reached, err = queryPoint(state.point)
	}
	return reached, failure("Event.Query", state.device.String(), err)
}

// Synchronize waits until the event has been reached. Faults are left for the
// stream and the buffers to report.
func (e *Event) Synchronize(ctx context.Context) error {
	state, err := e.uncaptured("Event.Synchronize")
	if err == nil && state.device != nil {
		if timeline.On() {
			defer state.device.waited("Event.Synchronize", 0, timeline.Now())
		}
		if err = state.point.Wait(orBackground(ctx)); err == nil {
			err = state.point.Lost()
		}
	}
	return failure("Event.Synchronize", state.device.String(), err)
}

// Elapsed returns the time from e to end. Both must have timing, and have been
// recorded on one device. It does not wait: until both are reached it fails with
// [ErrNotReady].
func (e *Event) Elapsed(end *Event) (time.Duration, error) {
	elapsed, err := e.elapsed(end)
	return elapsed, failure("Event.Elapsed", e.Device().String(), err)
}

func (e *Event) elapsed(end *Event) (time.Duration, error) {
	from, err := e.snapshot()
	if err != nil {
		return 0, err
	}
	to, err := end.snapshot()
	switch {
	case err != nil:
		return 0, err
	case !e.timing || !end.timing:
		return 0, invalid("both events must be made with Timing set")
	case from.device == nil || to.device == nil:
		return 0, invalid("both events must have been recorded")
	case from.device != to.device:
		return 0, invalid("the events are of %s and %s, whose clocks differ", from.device, to.device)
	}
	for _, state := range []eventState{from, to} {
		reached, err := queryPoint(state.point)
		if err != nil {
			return 0, err
		}
		if !reached {
			return 0, fmt.Errorf("event %d: %w", state.id, ErrNotReady)
		}
	}
	defer runtime.KeepAlive([]*timer{from.timer, to.timer})
	return to.timer.event.Since(from.timer.event)
}
