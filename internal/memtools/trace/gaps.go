package trace

import (
	"sort"

	"github.com/accel/accel/snapshot"
)

// Gaps are the kinds of events that a history lacks although they happened. PyTorch leaves out those in its
// skip_actions, and does not record which. So a kind is missing if there is none, and the rest cannot be without it.
type Gaps struct {
	Allocs, Frees               bool
	SegmentAllocs, SegmentFrees bool
}

// InBlocks reports whether what was in use at an event is unknown.
func (g Gaps) InBlocks() bool { return g.Allocs || g.Frees }

// InSegments reports whether what was reserved at an event is unknown.
func (g Gaps) InSegments() bool { return g.SegmentAllocs || g.SegmentFrees }

// Names returns the missing actions as files name them. Where segments' frees are missing, a history with no
// segment_alloc may have skipped that too.
func (g Gaps) Names() (names []string) {
	if g.Allocs {
		names = append(names, snapshot.Alloc.String())
	}
	if g.Frees {
		names = append(names, snapshot.FreeRequested.String(), snapshot.FreeCompleted.String())
	}
	if g.SegmentAllocs {
		names = append(names, snapshot.SegmentAlloc.String())
	}
	if g.SegmentFrees {
		names = append(names, snapshot.SegmentFree.String())
	}
	return names
}

// FindGaps holds a device's events against each other and its last state.
func FindGaps(d *snapshot.Device) Gaps {
	var has [256]bool
	for i := range d.Events {
		has[d.Events[i].Action] = true
	}
	free := snapshot.FreeRequested
	if has[snapshot.FreeCompleted] {
		free = snapshot.FreeCompleted
	}
	var g Gaps
	if !has[snapshot.Alloc] {
		g.Allocs = repeats(d, free) || anyEvent(d, free, isAllocated)
	}
	if !has[free] {
		g.Frees = repeats(d, snapshot.Alloc) || anyEvent(d, snapshot.Alloc, not(isHeld))
	}
	if !has[snapshot.SegmentAlloc] {
		g.SegmentAllocs = repeats(d, snapshot.SegmentFree) || !has[snapshot.SegmentMap] && anyEvent(d, snapshot.SegmentFree, isReserved)
	}
	if !has[snapshot.SegmentFree] {
		g.SegmentFrees = repeats(d, snapshot.SegmentAlloc) || anyEvent(d, snapshot.SegmentAlloc, not(isReserved))
		if !has[snapshot.SegmentUnmap] {
			g.SegmentFrees = g.SegmentFrees || anyEvent(d, snapshot.Alloc, not(isReserved)) || anyEvent(d, free, not(isReserved))
		}
	}
	return g
}

// repeats reports whether an action happens twice at one address.
func repeats(d *snapshot.Device, action snapshot.Action) bool {
	seen := map[uint64]bool{}
	return anyEvent(d, action, func(_ *snapshot.Device, e *snapshot.Event) bool {
		twice := seen[e.Address]
		seen[e.Address] = true
		return twice
	})
}

// A condition is about an event's memory, mostly as it was when the snapshot was taken.
type condition func(*snapshot.Device, *snapshot.Event) bool

func not(c condition) condition {
	return func(d *snapshot.Device, e *snapshot.Event) bool { return !c(d, e) }
}

func anyEvent(d *snapshot.Device, action snapshot.Action, c condition) bool {
	for i := range d.Events {
		if e := &d.Events[i]; e.Action == action && e.Size > 0 && c(d, e) {
			return true
		}
	}
	return false
}

// isReserved reports whether segments hold both ends of the event's bytes.
func isReserved(d *snapshot.Device, e *snapshot.Event) bool {
	return segmentAt(d, e.Address) != nil && segmentAt(d, e.Address+uint64(e.Size)-1) != nil
}

func isHeld(d *snapshot.Device, e *snapshot.Event) bool {
	return stateAt(d, e.Address) != snapshot.Inactive
}

func isAllocated(d *snapshot.Device, e *snapshot.Event) bool {
	return stateAt(d, e.Address) == snapshot.Allocated
}

func segmentAt(d *snapshot.Device, address uint64) *snapshot.Segment {
	after := sort.Search(len(d.Segments), func(i int) bool { return d.Segments[i].Address > address })
	if after == 0 || address-d.Segments[after-1].Address >= uint64(d.Segments[after-1].Size) {
		return nil
	}
	return &d.Segments[after-1]
}

func stateAt(d *snapshot.Device, address uint64) snapshot.State {
	segment := segmentAt(d, address)
	if segment == nil {
		return snapshot.Inactive
	}
	after := sort.Search(len(segment.Blocks), func(i int) bool { return segment.Blocks[i].Address > address })
	if after == 0 {
		return snapshot.Inactive
	}
	return segment.Blocks[after-1].State
}
