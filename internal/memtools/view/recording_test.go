package view

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

const (
	mib  = 1 << 20
	base = 1<<63 + mib // which a script's numbers cannot hold with a small offset
)

// recording writes a history by hand. Places and sizes are in MiB, and places start at base.
type recording struct {
	events   []snapshot.Event
	segments map[int64]snapshot.Segment
	blocks   map[int64]snapshot.Block
}

func record() *recording {
	return &recording{segments: map[int64]snapshot.Segment{}, blocks: map[int64]snapshot.Block{}}
}

func address(place int64) uint64 { return base + uint64(place)*mib }

// calls makes a stack from frames such as "model.py:3:forward", innermost first.
func calls(frames ...string) *snapshot.Stack {
	s := &snapshot.Stack{}
	for _, f := range frames {
		parts := strings.SplitN(f, ":", 3)
		s.Frames = append(s.Frames, &snapshot.Frame{File: parts[0], Line: Must(strconv.Atoi(parts[1])), Function: parts[2]})
	}
	return s
}

func (r *recording) add(action snapshot.Action, place, bytes int64, stack *snapshot.Stack) *recording {
	r.events = append(r.events, snapshot.Event{Action: action, Address: address(place), Size: bytes, Stack: stack})
	return r
}

func (r *recording) reserve(place, size int64) *recording { return r.reserveIn(0, place, size) }

func (r *recording) reserveIn(pool uint64, place, size int64) *recording {
	r.segments[place] = snapshot.Segment{Address: address(place), Size: size * mib, Pool: snapshot.PoolID{0, pool}}
	return r.add(snapshot.SegmentAlloc, place, size*mib, nil)
}

func (r *recording) release(place int64) *recording {
	defer delete(r.segments, place)
	return r.add(snapshot.SegmentFree, place, r.segments[place].Size, nil)
}

func (r *recording) alloc(place, size int64, stack *snapshot.Stack) *recording {
	r.blocks[place] = snapshot.Block{Address: address(place), Size: size * mib, Requested: size * mib, State: snapshot.Allocated, Stack: stack}
	return r.add(snapshot.Alloc, place, size*mib, stack)
}

// abandon frees a block that a stream still uses.
func (r *recording) abandon(place int64) *recording {
	b := r.blocks[place]
	b.State = snapshot.PendingFree
	r.blocks[place] = b
	return r.add(snapshot.FreeRequested, place, b.Size, nil)
}

func (r *recording) complete(place int64) *recording {
	defer delete(r.blocks, place)
	return r.add(snapshot.FreeCompleted, place, r.blocks[place].Size, nil)
}

func (r *recording) free(place int64) *recording { return r.abandon(place).complete(place) }

// churn allocates and frees 1 MiB again and again, in three events each time.
func (r *recording) churn(place int64, times int) *recording {
	stack := calls("loop.py:1:churn")
	for range times {
		r.alloc(place, 1, stack).free(place)
	}
	return r
}

func (r *recording) fail(size int64, stack *snapshot.Stack) *recording {
	r.events = append(r.events, snapshot.Event{Action: snapshot.OutOfMemory, Size: size * mib, Stack: stack, Detail: &snapshot.Detail{DeviceFree: mib}})
	return r
}

func (r *recording) device() snapshot.Device {
	d := snapshot.Device{Events: r.events}
	places := slices.Sorted(maps.Keys(r.blocks))
	for _, place := range slices.Sorted(maps.Keys(r.segments)) {
		s := r.segments[place]
		reached := s.Address
		freeUpTo := func(end uint64) {
			if end > reached {
				s.Blocks = append(s.Blocks, snapshot.Block{Address: reached, Size: int64(end - reached)})
			}
		}
		for ; len(places) > 0 && places[0] < place+s.Size/mib; places = places[1:] {
			b := r.blocks[places[0]]
			freeUpTo(b.Address)
			s.Blocks = append(s.Blocks, b)
			reached = b.Address + uint64(b.Size)
		}
		freeUpTo(s.Address + uint64(s.Size))
		d.Segments = append(d.Segments, s)
	}
	return d
}

// realFiles returns the paths of other people's snapshots, or skips the test.
func realFiles(t *testing.T) []string {
	needBrowser(t)
	paths := Must(filepath.Glob(filepath.Join(Shared(t, "data/snapshots"), "*.pickle")))
	if len(paths) == 0 {
		t.Fatal("the folder has no snapshots")
	}
	return paths
}
