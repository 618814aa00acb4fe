package opencl

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
)

// event holds the OpenCL event of its latest recording. A wait does not spin: the device may be the host's cores.
type event struct {
	launching.Event
	device *device
	mark   *mark // of the latest recording
}

func (d *device) NewEvent(bool) (driver.Event, error) {
	return &event{Event: launching.Event{Calls: d}, device: d}, nil
}

// replace takes over the OpenCL event of a queue's latest command.
func (e *event) replace(q *queue, handle uintptr) {
	_ = e.Close() // DestroyEvent cannot fail
	e.Handle, e.mark = handle, &mark{follows: q.follows}
	q.follows = []*mark{e.mark}
}

func (e *event) Query() (bool, error) {
	if e.mark.finished.Load() && e.device.loss.Err() == nil { // the loss of a device also ends the waits for it
		return true, nil
	}
	finished, err := e.Event.Query()
	if finished {
		e.mark.finish()
	}
	return finished, err
}

func (e *event) Wait(ctx context.Context) error {
	err := e.Event.Wait(ctx)
	if err == nil {
		e.mark.finish()
	}
	return err
}

func (d *device) DestroyEvent(event uintptr) error {
	cl.releaseEvent.release(event)
	return nil
}

func (d *device) QueryEvent(event uintptr) (bool, error) {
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

// AwaitEvent holds a thread until the event has finished.
func (d *device) AwaitEvent(event uintptr) error {
	if err := cl.waitForEvents.call(1, uintptr(unsafe.Pointer(&event))); err != nil {
		return d.lose(err)
	}
	return nil
}

func (e *event) Since(start driver.Event) (time.Duration, error) {
	var times [2]time.Duration
	for i, handle := range []uintptr{start.(*event).Handle, e.Handle} {
		// It has finished, so this only brings its status up to date.
		if err := e.device.AwaitEvent(handle); err != nil {
			return 0, err
		}
		if err := cl.getEventProfilingInfo.call(handle, eventEndTime, 8, uintptr(unsafe.Pointer(&times[i])), 0); err != nil {
			return 0, err
		}
	}
	if times[0] == times[1] && e.device.number(deviceTimerResolution) == 0 {
		return 0, fmt.Errorf("the driver does not time its events: %w", errors.ErrUnsupported)
	}
	return times[1] - times[0], nil
}
