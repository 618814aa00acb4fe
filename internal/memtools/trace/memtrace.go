// Package trace steps through the history in a memory snapshot.
package trace

import (
	"cmp"
	"slices"

	"github.com/accel/accel/snapshot"
)

// Block is an allocation whose memory cannot be used again yet.
type Block struct {
	Size   int64 // as requested
	Stream uint64
	Pool   snapshot.PoolID
	Stack  *snapshot.Stack
	Event  int // that made it; -1 if it predates the history

	Pending bool // it has been freed, but a stream still uses it
}

// BlockOf returns the block that an event is about.
func BlockOf(e *snapshot.Event, index int) Block {
	b := Block{Size: e.Size, Stream: e.Stream, Stack: e.Stack, Event: index}
	if e.Detail != nil {
		b.Pool = e.Detail.Pool
	}
	return b
}

// State is a device's memory between two events.
type State struct {
	Live                map[uint64]Block // by address
	Requested, Reserved int64

	// Free is the event that ends a block. A history may have been told to skip the usual one.
	Free snapshot.Action
}

// Start returns the state before the first event, by undoing them all.
func Start(d *snapshot.Device) *State {
	s := &State{Live: map[uint64]Block{}, Free: snapshot.FreeRequested}
	if has(d, snapshot.FreeCompleted) {
		s.Free = snapshot.FreeCompleted
	}
	freesWait := s.Free == snapshot.FreeCompleted && has(d, snapshot.FreeRequested)
	for _, segment := range d.Segments {
		s.Reserved += segment.Size
		for _, b := range segment.Blocks {
			if b.State != snapshot.Inactive {
				s.Live[b.Address] = Block{cmp.Or(b.Requested, b.Size), segment.Stream, segment.Pool, b.Stack, -1, b.State == snapshot.PendingFree}
			}
		}
	}
	for i := range slices.Backward(d.Events) {
		switch e := &d.Events[i]; e.Action {
		case snapshot.Alloc:
			delete(s.Live, e.Address)
		case s.Free:
			b := BlockOf(e, -1)
			b.Stack = nil // it may be the free's own
			b.Pending = freesWait
			s.Live[e.Address] = b
		case snapshot.FreeRequested:
			s.setPending(e.Address, false)
		default:
			s.Reserved -= Growth(e)
		}
	}
	for _, b := range s.Live {
		s.Requested += b.Size
	}
	return s
}

// Apply moves past an event. An allocation replaces a block whose free is missing from the history.
func (s *State) Apply(e *snapshot.Event, index int) {
	switch e.Action {
	case snapshot.Alloc:
		s.Requested += e.Size - s.Live[e.Address].Size
		s.Live[e.Address] = BlockOf(e, index)
	case s.Free:
		s.Requested -= s.Live[e.Address].Size
		delete(s.Live, e.Address)
	case snapshot.FreeRequested:
		s.setPending(e.Address, true)
	default:
		s.Reserved += Growth(e)
	}
}

func (s *State) setPending(address uint64, pending bool) {
	if b, live := s.Live[address]; live {
		b.Pending = pending
		s.Live[address] = b
	}
}

func has(d *snapshot.Device, action snapshot.Action) bool {
	return slices.ContainsFunc(d.Events, func(e snapshot.Event) bool { return e.Action == action })
}

// Growth is what an event adds to the reserved bytes.
func Growth(e *snapshot.Event) int64 {
	switch e.Action {
	case snapshot.SegmentAlloc, snapshot.SegmentMap:
		return e.Size
	case snapshot.SegmentFree, snapshot.SegmentUnmap:
		return -e.Size
	}
	return 0
}
