package opencl

import (
	"context"
	"sync"
	"time"
	"unsafe"

	"github.com/accel/accel/driver"
)

// event holds the marker of its latest recording.
type event struct {
	device *device
	handle uintptr

	mu      sync.Mutex
	watched *outcome // of that marker
}

// outcome is a wait that a goroutine does for all who may give up on it.
type outcome struct {
	done chan struct{}
	err  error
}

func (d *device) NewEvent(bool) (driver.Event, error) { return &event{device: d}, nil }

// become takes over a marker, or 0.
func (e *event) become(handle uintptr) {
	if e.handle != 0 {
		cl.releaseEvent.release(e.handle)
	}
	e.handle, e.watched = handle, nil
}

func (e *event) Close() error {
	e.become(0)
	return nil
}

func (e *event) Query() (bool, error) { return e.device.query(e.handle) }

func (d *device) query(event uintptr) (bool, error) {
	var status int32
	err := cl.getEventInfo.call(event, eventStatus, unsafe.Sizeof(status), uintptr(unsafe.Pointer(&status)), 0)
	if err == nil && status < 0 {
		err = cl.getEventInfo.failure(status)
	}
	if err != nil {
		return false, d.lose(err)
	}
	return status == complete, nil
}

// await holds a thread until the event has finished.
func (d *device) await(event uintptr) error {
	if err := cl.waitForEvents.call(1, uintptr(unsafe.Pointer(&event))); err != nil {
		return d.lose(err)
	}
	return nil
}

func (e *event) watch() *outcome {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watched == nil {
		o, handle := &outcome{done: make(chan struct{})}, e.handle
		cl.retainEvent.Quick(handle)
		go func() {
			defer close(o.done)
			defer cl.releaseEvent.release(handle)
			o.err = e.device.await(handle)
		}()
		e.watched = o
	}
	return e.watched
}

func (e *event) Wait(ctx context.Context) error {
	if ctx.Done() == nil {
		return e.device.await(e.handle)
	}
	if finished, err := e.Query(); finished || err != nil {
		return err
	}
	o := e.watch()
	select {
	case <-o.done:
		return o.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *event) Since(start driver.Event) (time.Duration, error) {
	var times [2]time.Duration
	for i, handle := range []uintptr{start.(*event).handle, e.handle} {
		if err := cl.getEventProfilingInfo.call(handle, eventEndTime, 8, uintptr(unsafe.Pointer(&times[i])), 0); err != nil {
			return 0, err
		}
	}
	return times[1] - times[0], nil
}
