package accel

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/core/hazard"
)

// maxDraining is how many slots of one priority may be finishing the work of
// closed streams before a new stream queues behind one of them.
const maxDraining = 64

// slot is what a stream leases: a queue, its history and its cached memory.
// Closing the stream passes it to a later one.
type slot struct {
	line     *hazard.Line
	cache    *alloc.Cache
	number   uint64 // what snapshots call its stream
	priority int
	adopted  uintptr // the handle of another library's stream, or 0
	scratch  atomic.Pointer[launchPlan]

	uploads, replays throttle // of bytes, and of the nodes of graphs
}

// throttle bounds work in flight that the line's count of operations does not.
type throttle struct {
	sinceMark atomic.Int64
	mark      atomic.Uint64 // a sequence number
}

// admit leaves a mark after each window's worth, and first waits for the last.
func (t *throttle) admit(s *Stream, amount, window int) error {
	if t.sinceMark.Add(int64(amount)) <= int64(window) {
		return nil
	}
	if err := s.line().Wait(s.ctx, t.mark.Load()); err != nil {
		return err
	}
	point, err := s.line().Mark()
	t.mark.Store(point.Seq())
	t.sinceMark.Store(0)
	return err
}

// lease is a stream's identity, which all its handles share.
type lease struct {
	primary Stream
	device  *Device
	slot    *slot
	id      uint64
	closed  atomic.Bool
	cleanup runtime.Cleanup
}

// streamTable holds a device's slots and open streams.
type streamTable struct {
	mu     sync.Mutex
	slots  []*slot
	vacant []*slot // oldest first
	open   map[uint64]weak.Pointer[lease]
	nextID uint64
}

func (t *streamTable) all() []*slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.slots)
}

// takeVacant prefers the slot that was used last, whose cache is warm. In strict
// mode its work counts as over only if the program has waited for it: a new stream that
// merely came after it on the same queue would hide a race.
func (t *streamTable) takeVacant(priority int, strict bool) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	choice, draining := -1, 0
	for i, s := range slices.Backward(t.vacant) {
		if s.priority != priority || s.adopted != 0 {
			continue
		}
		choice = i
		if end := s.line.Now(); end.Observed() || !strict && s.line.Finished(end.Seq()) {
			draining = maxDraining
			break
		}
		draining++
	}
	if draining < maxDraining {
		return nil
	}
	s := t.vacant[choice]
	t.vacant = slices.Delete(t.vacant, choice, choice+1)
	return s
}

func (d *Device) addSlotLocked(s *slot, queue driver.Queue) *slot {
	s.line = hazard.NewLine(d.driver, d.index, queue, func(op, site string, cause error) error {
		return newError(op, d.name, site, fmt.Errorf("%w: %w", ErrFault, cause))
	})
	s.number = uint64(len(d.streams.slots))
	s.cache = d.memory.allocator.DefaultPool().Cache(s.line, s.number)
	d.streams.slots = append(d.streams.slots, s)
	return s
}

func (d *Device) newStream(priority int) (_ *Stream, err error) {
	t := &d.streams
	s := t.takeVacant(priority, d.Strict())
	var queue driver.Queue
	if s == nil {
		if queue, err = d.driver.NewQueue(priority); err != nil {
			return nil, err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s == nil {
		s = d.addSlotLocked(&slot{priority: priority}, queue)
	}
	return d.leaseLocked(s), nil
}

// leaseAdopted takes the slot that the handle had before, if it had one, and otherwise the queue.
func (d *Device) leaseAdopted(handle uintptr, queue driver.Queue) (*Stream, error) {
	t := &d.streams
	t.mu.Lock()
	defer t.mu.Unlock()
	isIts := func(s *slot) bool { return s.adopted == handle }
	if i := slices.IndexFunc(t.vacant, isIts); i >= 0 {
		s := t.vacant[i]
		t.vacant = slices.Delete(t.vacant, i, i+1)
		return d.leaseLocked(s), nil
	}
	if slices.ContainsFunc(t.slots, isIts) {
		return nil, invalid("the handle %#x already has an open stream", handle)
	}
	return d.leaseLocked(d.addSlotLocked(&slot{adopted: handle}, queue)), nil
}

func (d *Device) leaseLocked(s *slot) *Stream {
	t, l := &d.streams, &lease{device: d, slot: s}
	l.primary = Stream{lease: l, ctx: context.Background()}
	if t.open == nil {
		t.open = map[uint64]weak.Pointer[lease]{}
	}
	l.id = t.nextID
	t.nextID++
	t.open[l.id] = weak.Make(l)
	if l.id != 0 {
		l.cleanup = runtime.AddCleanup(l, func(id uint64) { t.vacate(id, s) }, l.id)
	}
	return &l.primary
}

func (t *streamTable) vacate(id uint64, s *slot) {
	s.line.Disown()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, id)
	t.vacant = append(t.vacant, s)
}

func (t *streamTable) find(id uint64) *lease {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.open[id].Value()
}
