package replay

import (
	"fmt"
	"maps"
	"slices"

	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/snapshot"
)

// maxRequest bounds a request, and the bytes in use at once, at far more than any device has.
const maxRequest = 1 << 50

// Trace is the requests that one device's history made of its allocator.
type Trace struct {
	steps  []step
	slots  int     // the most blocks that are live at once
	places []place // by index
	peak   int     // of the requested bytes
	oom    *oom    // the last, if there is one
}

// step allocates a block, or with a size of 0 frees it.
type step struct {
	size        int
	slot, place int32
	event       int // its index in the history; -1 for a block that predates it
}

// place is a stream in a pool.
type place struct {
	stream uint64
	pool   snapshot.PoolID
}

// oom is a request that failed.
type oom struct {
	step
	after    int // how many steps came before it
	peak     int // of the requested bytes, up to and with it
	capacity int // what was reserved then, and what the driver had free; 0 if unknown
	limit    int // the cap on the process; 0 if unknown
}

// available returns the memory that the process could have had, or 0 if that is unknown. A cap in the settings replaces its own.
func (o *oom) available(settings alloc.Settings) int {
	if o.limit <= 0 || settings.MemoryFraction != nil {
		return o.capacity
	}
	return min(o.capacity, o.limit)
}

func placeOf(e *snapshot.Event) place {
	if e.Detail == nil {
		return place{stream: e.Stream}
	}
	return place{e.Stream, e.Detail.Pool}
}

// NewTrace begins with the blocks that predate the history, in address order, and then follows
// its allocations and completed frees.
func NewTrace(d *snapshot.Device) (*Trace, error) {
	b := builder{live: map[uint64]step{}, indexOf: map[place]int32{}}
	start := trace.Start(d)
	for _, address := range slices.Sorted(maps.Keys(start.Live)) {
		old := start.Live[address]
		b.alloc(address, old.Size, place{old.Stream, old.Pool}, -1)
	}
	reserved := start.Reserved
	for i := range d.Events {
		switch e := &d.Events[i]; e.Action {
		case snapshot.Alloc:
			b.alloc(e.Address, e.Size, placeOf(e), i)
		case start.Free:
			b.free(e.Address, i)
		case snapshot.OutOfMemory:
			b.fail(e, i, reserved)
		default:
			reserved += trace.Growth(e)
		}
	}
	if b.oom != nil {
		b.oom.limit = int(d.LimitBytes)
		if trace.FindGaps(d).InSegments() {
			b.oom.capacity = 0
		}
	}
	if b.peak >= maxRequest {
		return nil, fmt.Errorf("device %d has 1 PiB or more in use at once, which no device could", d.Index)
	}
	return &b.Trace, nil
}

// builder gives each block a slot, so that a replay needs no map.
type builder struct {
	Trace
	live      map[uint64]step
	vacant    []int32
	indexOf   map[place]int32
	requested int
}

func (b *builder) index(p place) int32 {
	if _, ok := b.indexOf[p]; !ok {
		b.indexOf[p] = int32(len(b.places))
		b.places = append(b.places, p)
	}
	return b.indexOf[p]
}

func (b *builder) alloc(address uint64, size int64, p place, event int) {
	b.free(address, event) // its free is missing from the history
	if size <= 0 || b.peak >= maxRequest {
		return
	}
	if len(b.vacant) == 0 {
		b.vacant = append(b.vacant, int32(b.slots))
		b.slots++
	}
	s := step{size: int(min(size, maxRequest)), slot: b.vacant[len(b.vacant)-1], place: b.index(p), event: event}
	b.vacant = b.vacant[:len(b.vacant)-1]
	b.live[address] = s
	b.steps = append(b.steps, s)
	b.requested += s.size
	b.peak = max(b.peak, b.requested)
}

func (b *builder) free(address uint64, event int) {
	if s, ok := b.live[address]; ok {
		delete(b.live, address)
		b.vacant = append(b.vacant, s.slot)
		b.steps = append(b.steps, step{slot: s.slot, event: event})
		b.requested -= s.size
	}
}

func (b *builder) fail(e *snapshot.Event, event int, reserved int64) {
	if e.Size <= 0 {
		return
	}
	size := int(min(e.Size, MaxCapacity))
	b.oom = &oom{step: step{size: size, place: b.index(placeOf(e)), event: event}, after: len(b.steps), peak: max(b.peak, b.requested+size)}
	if e.Detail != nil && e.Detail.DeviceFree >= 0 {
		b.oom.capacity = int(min(max(reserved, 0), maxRequest) + min(e.Detail.DeviceFree, maxRequest))
	}
}

// PeakRequested returns the most bytes that were asked for and not yet freed.
func (t *Trace) PeakRequested() int { return t.peak }

// untilOOM returns the trace that ends with the failed request.
func (t *Trace) untilOOM() *Trace {
	last := t.oom.step
	last.slot = int32(t.slots)
	return &Trace{steps: append(slices.Clip(t.steps[:t.oom.after]), last), slots: t.slots + 1, places: t.places, peak: t.oom.peak}
}
