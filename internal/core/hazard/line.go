// Package hazard keeps streams from racing, and follows faults through the data
// that they spoil.
//
// Each operation on a [Line] has a sequence number. A [Memory] remembers which
// operations last touched which of its bytes, and a line remembers how far it
// follows each other one. When an operation conflicts with one that it does not
// follow, a wait is put before it.
//
// Locks are taken in this order: memories, by address; the retirement lock; a
// line. Only the holder of the retirement lock holds two lines at once. None is
// held while waiting for a device.
package hazard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/driver"
)

const (
	// MaxInFlight is about how many operations a line lets its producers run
	// ahead of the device.
	MaxInFlight = 4096

	// markEvery is how often a line leaves a mark and looks for finished work.
	markEvery = 512
)

// Line is a driver's queue, with what is known of the work on it.
type Line struct {
	device   driver.Device
	place    int    // the device's index
	rank     uint64 // which no other line has
	describe func(op, site string, cause error) error

	retired  atomic.Uint64 // finished, and its faults accounted for
	observed atomic.Uint64 // the program has waited for it; never above retired
	follows  atomic.Pointer[clock]
	nextTidy atomic.Uint64
	crowded  atomic.Bool
	reported atomic.Pointer[reportedFault] // by Spoil, and not yet collected

	mu       sync.Mutex
	queue    driver.Queue
	issued   uint64
	marks    fifo[*mark]
	spare    []*mark
	log      fifo[entry] // operations retired+1 to issued
	accesses fifo[Access]
	faults   []driver.Fault // of operations not yet retired
	lost     error

	unreported error
	ignoreUpTo uint64 // faults up to here are nobody's to report
}

var lastRank atomic.Uint64

// NewLine takes over a queue of the device with that index. Its faults become
// errors through describe, which must not call back.
func NewLine(device driver.Device, index int, queue driver.Queue, describe func(op, site string, cause error) error) *Line {
	l := &Line{device: device, place: index, rank: lastRank.Add(1), queue: queue, describe: describe}
	l.follows.Store(&clock{})
	l.nextTidy.Store(markEvery)
	return l
}

// mark is an event recorded just after an operation.
type mark struct {
	Point
	event   driver.Event
	holders int // the line's list, and callers using the event; guarded by its mu
}

func (l *Line) markLocked() error {
	if n := l.marks.size; n > 0 && (*l.marks.at(n - 1)).seq == l.issued {
		return nil
	}
	if len(l.spare) == 0 {
		event, err := l.device.NewEvent(false)
		if err != nil {
			return err
		}
		l.spare = append(l.spare, &mark{event: event})
	}
	m := l.spare[len(l.spare)-1]
	if err := l.queue.Record(m.event); err != nil {
		return err
	}
	l.spare = l.spare[:len(l.spare)-1]
	m.Point, m.holders = l.nowLocked(), 1
	*l.marks.push() = m
	return nil
}

// hold returns the first mark at or after seq, recording one if there is none,
// or nil if seq has been retired. The caller must let go of it.
func (l *Line) hold(seq uint64) (*mark, error) {
	m, err := l.findMark(seq)
	if l.retireIfLost(err) {
		return nil, nil
	}
	return m, err
}

func (l *Line) findMark(seq uint64) (*mark, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.retired.Load() >= seq {
		return nil, nil
	}
	for i := 0; ; i++ {
		if i == l.marks.size {
			if err := l.markLocked(); err != nil {
				return nil, err
			}
		}
		if m := *l.marks.at(i); m.seq >= seq {
			m.holders++
			return m, nil
		}
	}
}

func (l *Line) letGo(m *mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.letGoLocked(m)
}

func (l *Line) letGoLocked(m *mark) {
	if m.holders--; m.holders == 0 {
		l.spare = append(l.spare, m)
	}
}

// settle retires seq if check, given an event that covers it, finds it finished.
func (l *Line) settle(seq uint64, check func(driver.Event) (bool, error)) (bool, error) {
	if l.retired.Load() >= seq {
		return true, nil
	}
	m, err := l.hold(seq)
	if m == nil {
		return err == nil, err
	}
	finished, err := check(m.event)
	seq = m.seq
	l.letGo(m)
	switch {
	case l.retireIfLost(err):
		return true, nil
	case finished && err == nil:
		l.retire(seq)
		return true, nil
	}
	return false, err
}

// Query reports whether operation seq has finished. On a lost device all have.
func (l *Line) Query(seq uint64) (bool, error) { return l.settle(seq, driver.Event.Query) }

// Finished is Query for a caller that will ask again, or wait, if it fails.
func (l *Line) Finished(seq uint64) bool {
	finished, _ := l.Query(seq)
	return finished
}

// Wait blocks until operation seq has finished.
func (l *Line) Wait(ctx context.Context, seq uint64) error {
	_, err := l.settle(seq, func(e driver.Event) (bool, error) { return true, e.Wait(ctx) })
	return err
}

// Retired reports, without asking the driver, whether seq is known to be over.
func (l *Line) Retired(seq uint64) bool { return l.retired.Load() >= seq }

// Now returns the point after all that has been submitted.
func (l *Line) Now() Point {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nowLocked()
}

func (l *Line) nowLocked() Point { return Point{l, l.issued, l.follows.Load()} }

// WithQueue lends the queue to f, which may only record events on it.
func (l *Line) WithQueue(f func(driver.Queue)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(l.queue)
}

// Mark is Now with an event recorded at once, so that waiting for the point does
// not wait for work submitted later.
func (l *Line) Mark() (Point, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.retired.Load() == l.issued {
		return l.nowLocked(), l.lost
	}
	return l.nowLocked(), l.markLocked()
}

// Admit waits while the line has too much in flight.
func (l *Line) Admit(ctx context.Context) error {
	if !l.crowded.Load() {
		return nil
	}
	if seq := l.Now().seq; seq > MaxInFlight/2 {
		if err := l.Wait(ctx, seq-MaxInFlight/2); err != nil {
			return err
		}
	}
	l.crowded.Store(false)
	return nil
}

// tidy follows each operation, with no lock held. Now and then it leaves a mark
// and retires what has finished, which bounds the log.
func (l *Line) tidy(seq uint64) {
	if seq < l.nextTidy.Load() {
		return
	}
	l.nextTidy.Store(seq + markEvery)
	_, _ = l.Mark() // without a mark here, a later wait records its own
	for next := l.retired.Load() + 1; next <= seq && l.Finished(next); {
		next = l.retired.Load() + 1
	}
	if seq >= l.retired.Load()+MaxInFlight {
		l.crowded.Store(true)
	}
}

// Fault returns the loss of the device, or else the first fault on the line that
// it has not yet returned.
func (l *Line) Fault() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.collectFaultsLocked()
	err := l.unreported
	l.unreported = nil
	if l.lost != nil {
		return l.lost
	}
	return err
}

// Disown keeps Fault from returning the faults of work submitted so far.
func (l *Line) Disown() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unreported, l.ignoreUpTo = nil, l.issued
}

func (l *Line) retireIfLost(err error) bool {
	if err == nil || !errors.Is(err, driver.ErrDeviceLost) {
		return false
	}
	l.mu.Lock()
	l.lost = err
	last := l.issued
	l.mu.Unlock()
	l.retire(last)
	return true
}
