package alloc

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/snapshot"
)

// Snapshot returns the segments at one moment, and if asked the events up to it. A run of
// mapped pages is one segment.
func (a *Allocator) Snapshot(withEvents bool) snapshot.Device {
	d, stacks := snapshot.Device{TotalBytes: int64(a.config.Capacity)}, stackTable{}
	var events []event

	a.mu.Lock()
	a.pollLocked()
	for s := range a.segments {
		d.Segments = s.appendTo(d.Segments, stacks)
	}
	if a.rules.limit != unlimited {
		d.LimitBytes = int64(max(a.rules.limit, 1)) // zero would be no cap
	}
	if a.trace != nil && withEvents {
		events, d.DroppedEvents = a.trace.inOrder(), a.trace.dropped
		a.trace.add(snapshot.Taken, 0, a.stats.current(ActiveBytes), nil, nil)
	}
	a.mu.Unlock()

	slices.SortFunc(d.Segments, func(a, b snapshot.Segment) int { return cmp.Compare(a.Address, b.Address) })
	d.Events = exportEvents(events, stacks)
	stacks.resolve()
	return d
}

func (s *segment) appendTo(segments []snapshot.Segment, stacks stackTable) []snapshot.Segment {
	for b := s.first; b != nil; b = b.next {
		if b.isHole {
			continue
		}
		if b.prev == nil || b.prev.isHole {
			segments = append(segments, snapshot.Segment{
				Address: b.address, Stream: b.cache.id, Pool: snapshot.PoolID{0, s.pool.id},
				Small: s.class == Small, Expandable: s.isRange(), Stack: stacks.of(s.stack),
			})
		}
		block := snapshot.Block{Address: b.address, Size: int64(b.size)}
		if b.state == live || b.state == pending {
			block.Requested = int64(b.requested)
			block.State = snapshot.Allocated
			block.Stack = stacks.of(b.Stack)
		}
		if b.state == pending {
			block.State = snapshot.PendingFree
		}
		last := &segments[len(segments)-1]
		last.Size += block.Size
		last.Blocks = append(last.Blocks, block)
	}
	return segments
}

func exportEvents(events []event, stacks stackTable) []snapshot.Event {
	if len(events) == 0 {
		return nil
	}
	exported := make([]snapshot.Event, len(events))
	details := map[snapshot.Detail]*snapshot.Detail{{}: nil}
	for i, e := range events {
		out, detail := &exported[i], snapshot.Detail{UserMetadata: e.label}
		*out = snapshot.Event{Action: e.action, Address: e.address, Size: int64(e.size), UnixMicros: e.micros, Stack: stacks.of(e.stack)}
		if e.cache != nil {
			out.Stream, detail.Pool[1] = e.cache.id, e.cache.pool.id
		}
		if e.action == snapshot.OutOfMemory {
			out.Address, detail.DeviceFree = 0, int64(e.address)
			out.Detail = new(detail)
			continue
		}
		if _, ok := details[detail]; !ok {
			details[detail] = new(detail)
		}
		out.Detail = details[detail]
	}
	return exported
}

// stackTable hands out empty stacks, and fills them in once the allocator's lock is released.
type stackTable map[*callsite.Stack]*snapshot.Stack

func (t stackTable) of(stack *callsite.Stack) *snapshot.Stack {
	if stack != nil && t[stack] == nil {
		t[stack] = &snapshot.Stack{}
	}
	return t[stack]
}

func (t stackTable) resolve() {
	frames := map[snapshot.Frame]*snapshot.Frame{}
	for stack, exported := range t {
		for _, call := range stack.Frames() {
			frame := snapshot.Frame{Function: call.Function, File: call.File, Line: call.Line}
			if frames[frame] == nil {
				frames[frame] = &frame
			}
			exported.Frames = append(exported.Frames, frames[frame])
		}
	}
}

// Survey says where an allocator's memory is. Sizes are in bytes.
type Survey struct {
	Allocated, Reserved int
	Padding             int // the part of Allocated that was not asked for
	Limit               int // on Reserved; the largest int for none
	LargestFree         int // block, on any stream and in any pool
	FreeInPrivatePools  int // that have users
	Holders             map[*callsite.Stack]Holding
}

// Holding is what the allocations from one stack come to.
type Holding struct{ Bytes, Blocks int }

// Survey looks at every block.
func (a *Allocator) Survey() Survey {
	a.mu.Lock()
	defer a.mu.Unlock()
	v := Survey{
		Allocated: a.stats.current(AllocatedBytes), Reserved: a.stats.current(ReservedBytes),
		Limit: a.rules.limit, Holders: map[*callsite.Stack]Holding{},
	}
	for s := range a.segments {
		for b := s.first; b != nil; b = b.next {
			if b.state == live {
				v.Padding += b.size - b.requested
			}
			if b.state == live && b.Stack != nil {
				v.Holders[b.Stack] = Holding{v.Holders[b.Stack].Bytes + b.size, v.Holders[b.Stack].Blocks + 1}
			}
			if b.isFree() {
				v.LargestFree = max(v.LargestFree, b.size)
				if !s.pool.isReleasable() {
					v.FreeInPrivatePools += b.size
				}
			}
		}
	}
	return v
}
