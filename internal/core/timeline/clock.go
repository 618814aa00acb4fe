package timeline

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/accel/accel/driver"
)

// maxSpare bounds the timers that a clock keeps for reuse.
const maxSpare = 1024

// Clock times work on one device, and converts its times to the host's.
type Clock struct {
	Device driver.Device

	calibrate sync.Once
	base      driver.Event // nil if the device cannot time
	baseTime  time.Duration

	mu    sync.Mutex
	spare []*Timer
}

// Prepare must be called, with no lock held, before Begin. The first time, it waits for an empty queue.
func (c *Clock) Prepare() {
	c.calibrate.Do(func() {
		q, err := c.Device.NewQueue(0)
		if err != nil {
			return
		}
		base, err := c.Device.NewEvent(true)
		if err == nil && q.Record(base) == nil && base.Wait(context.Background()) == nil {
			c.base, c.baseTime = base, Now()
		}
	})
}

// Timer is an entry whose work lies between two events. A nil one does nothing: a driver's failure to time
// work loses an entry, and never the work.
type Timer struct {
	clock      *Clock
	entry      Entry
	begin, end driver.Event
}

// Begin marks the start of an entry's work on a queue that the caller has to itself.
func (c *Clock) Begin(q driver.Queue, e Entry) *Timer {
	t := c.take()
	if t == nil {
		return nil
	}
	t.entry = e
	t.entry.Queued = Now()
	if q.Record(t.begin) != nil {
		t.Abandon()
		return nil
	}
	return t
}

// End marks the end of the work, on the same queue, and records the entry once that has finished.
func (t *Timer) End(q driver.Queue) {
	if t == nil || q.Record(t.end) != nil {
		t.Abandon()
		return
	}
	mu.Lock()
	defer mu.Unlock()
	if len(sinks) == 0 {
		t.Abandon()
		return
	}
	pending = append(pending, t)
	if len(pending) >= sweepAt {
		sweepLocked()
	}
}

// Abandon is called in place of End, and records nothing.
func (t *Timer) Abandon() {
	if t != nil {
		_ = errors.Join(t.begin.Close(), t.end.Close())
	}
}

func (t *Timer) read() (err error) {
	if t.entry.Start, err = t.begin.Since(t.clock.base); err == nil {
		t.entry.Start += t.clock.baseTime
		t.entry.Duration, err = t.end.Since(t.begin)
	}
	return err
}

func (c *Clock) take() *Timer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.spare) - 1; last >= 0 {
		t := c.spare[last]
		c.spare = c.spare[:last]
		return t
	}
	if c.base == nil {
		return nil
	}
	begin, err := c.Device.NewEvent(true)
	if err != nil {
		return nil
	}
	end, err := c.Device.NewEvent(true)
	if err != nil {
		_ = begin.Close()
		return nil
	}
	return &Timer{clock: c, begin: begin, end: end}
}

func (c *Clock) recycle(t *Timer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.spare) == maxSpare {
		t.Abandon()
	} else {
		c.spare = append(c.spare, t)
	}
}
