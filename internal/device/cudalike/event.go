package cudalike

import (
	"math"
	"time"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
)

type event struct {
	launching.Event
	device *device
	flags  uintptr
}

func (d *device) newEvent(flags uintptr) *event {
	return &event{Event: launching.Event{Calls: d, Spins: true}, device: d, flags: flags}
}

func (d *device) NewEvent(timing bool) (driver.Event, error) {
	if timing {
		return d.newEvent(d.api.TimedEventFlags), nil
	}
	return d.newEvent(d.api.UntimedEventFlags), nil
}

// record is called with the context current.
func (e *event) record(stream uintptr) (err error) {
	e.Detach()
	if e.Handle == 0 {
		if e.Handle, err = e.device.api.EventCreate.Get(e.flags); err != nil {
			return err
		}
	}
	return e.device.api.EventRecord.DoQuick(e.Handle, stream)
}

func (d *device) DestroyEvent(handle uintptr) error {
	return d.withContext(func() error { return d.api.EventDestroy.DoQuick(handle) })
}

func (d *device) AwaitEvent(handle uintptr) error {
	if d.api.EventWait.Name == "" {
		return d.pollEvent(handle)
	}
	for {
		err := d.withContext(func() error { return d.api.EventWait.DoQuick(handle) })
		if err == nil || d.api.WaitTimedOut == 0 || Status(err) != d.api.WaitTimedOut {
			return err
		}
	}
}

// pollEvent pauses between queries for a small part of the time that it has waited, so that it ends only that much late.
func (d *device) pollEvent(handle uintptr) error {
	const part, longestPause = 32, time.Millisecond
	start := time.Now()
	for {
		if finished, err := d.QueryEvent(handle); finished || err != nil {
			return err
		}
		if pause := time.Since(start) / part; pause < longestPause {
			nap(pause)
		} else {
			time.Sleep(longestPause) // which holds no thread
		}
	}
}

func (d *device) QueryEvent(handle uintptr) (finished bool, err error) {
	query := &d.api.EventQuery
	err = d.withContext(func() error {
		if !query.Exists() {
			return query.DoQuick()
		}
		status := int32(query.Quick(handle)) // an error for every poll would be garbage
		finished = status == 0
		if int(status) == d.api.NotReady {
			return nil
		}
		return query.Failure(status)
	})
	return finished, err
}

func (e *event) Since(start driver.Event) (elapsed time.Duration, err error) {
	err = e.device.withContext(func() error {
		bits, err := e.device.api.EventElapsed.Get(start.(*event).Handle, e.Handle)
		elapsed = time.Duration(float64(math.Float32frombits(uint32(bits))) * float64(time.Millisecond))
		return err
	})
	return elapsed, err
}
