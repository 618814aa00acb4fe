package opencl

import (
	"time"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
)

// event holds the OpenCL event of its latest recording. A wait does not spin: the device may be the host's cores.
type event struct {
	launching.Event
	device *device
}

func (d *device) NewEvent(bool) (driver.Event, error) {
	return &event{Event: launching.Event{Calls: d}, device: d}, nil
}

// replace takes over the OpenCL event of a new recording.
func (e *event) replace(handle uintptr) {
	_ = e.Close() // DestroyEvent cannot fail
	e.Handle = handle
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
		if err := cl.getEventProfilingInfo.call(handle, eventEndTime, 8, uintptr(unsafe.Pointer(&times[i])), 0); err != nil {
			return 0, err
		}
	}
	return times[1] - times[0], nil
}
