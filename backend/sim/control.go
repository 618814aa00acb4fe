package sim

import (
	"errors"
	"fmt"
	"sync"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/queue"
)

// ErrInjected is in the chain of every failure that a test asked for.
var ErrInjected = errors.New("injected failure")

// Failure is a kind of failure to inject.
type Failure int

// The failures.
const (
	OutOfMemory   Failure = iota // an allocation or a mapping on the device finds no room
	LaunchRefused                // a launch is refused, and nothing is queued
	LaunchFaults                 // a launch is queued, and faults instead of running
)

// Device controls one simulated device. Any goroutine may call its methods.
type Device struct {
	config *Config
	index  int

	mu       sync.Mutex
	used     int // bytes of device memory
	pinned   int // and of pinned memory
	peak     int // of used
	occupied int // by another process
	queues   []*queue.Queue
	failures map[Failure]int
	holds    []*hold
	lost     error
}

// Fail makes the next count calls of that kind fail. It replaces what an earlier
// call asked for, so a count of 0 ends the failures.
func (d *Device) Fail(kind Failure, count int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failures[kind] = count
}

func (d *Device) failsLocked(kind Failure) bool {
	if d.failures[kind] <= 0 {
		return false
	}
	d.failures[kind]--
	return true
}

// hold is a request to keep an operation from starting.
type hold struct {
	released bool
	open     func() // set once an operation has been held
}

// HoldNext keeps the next copy, fill or launch on this device, and so all that
// follows it on its stream, from starting until release is called.
func (d *Device) HoldNext() (release func()) {
	h := &hold{}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holds = append(d.holds, h)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		h.released = true
		if h.open != nil {
			h.open()
		}
	}
}

// Lose makes the device fail for good, as if it had fallen off the bus. It waits
// for any operation that is running; the rest are dropped.
func (d *Device) Lose() {
	lost := &driver.Error{Call: "simulated device", Code: 1, Err: injected(driver.ErrDeviceLost)}
	d.mu.Lock()
	d.lost = lost
	queues := d.queues
	d.mu.Unlock() // running host work may be waiting for a caller that wants it
	for _, q := range queues {
		q.Abort(lost)
	}
}

// Occupy has another process hold that many bytes of the device, in place of what it held before.
func (d *Device) Occupy(size int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.occupied = max(size, 0)
}

// MemoryInUse returns the bytes that the device has handed out and not had back,
// pinned memory included.
func (d *Device) MemoryInUse() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.used + d.pinned
}

func injected(kind error) error { return fmt.Errorf("%w (%w)", kind, ErrInjected) }
