package alloc

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// Started from the state before a history that PyTorch recorded on CUDA, the pytorch policy
// takes and returns the same segments, and gives every request the same address.
func TestPyTorchPolicyReproducesRecordedAddresses(t *testing.T) {
	var traces, addresses, segments int
	for _, path := range Must(filepath.Glob(filepath.Join(Shared(t, "data/snapshots"), "*.pickle"))) {
		if strings.HasPrefix(filepath.Base(path), "npu_") { // not from CUDA
			continue
		}
		for _, d := range Must(snapshot.ReadFile(path)).Devices {
			if len(d.Events) == 0 {
				continue
			}
			t.Run(filepath.Base(path), func(t *testing.T) {
				r := newRerun(&d)
				for i := range d.Events {
					if err := r.follow(t, &d.Events[i]); err != nil {
						t.Fatalf("event %d of %d: %v", i, len(d.Events), err)
					}
				}
				Equal(t, r.Stats().Of[ReservedBytes][All].Current, reservedBy(d.Segments), "reserved bytes at the end")
				traces, addresses, segments = traces+1, addresses+r.matched, segments+r.source.taken
			})
		}
	}
	t.Logf("%d traces, %d addresses, %d segments", traces, addresses, segments)
	if traces == 0 {
		t.Error("there is no trace")
	}
}

func reservedBy(segments []snapshot.Segment) (sum int64) {
	for _, s := range segments {
		sum += s.Size
	}
	return sum
}

// recordedSource answers as the driver did, since ties between blocks go by address.
type recordedSource struct {
	offered []extent
	held    map[uint64]bool
	taken   int
}

func (s *recordedSource) MemoryInfo() (free, total int, err error) { return 0, 0, nil }

func (s *recordedSource) Alloc(size int) (driver.Memory, error) {
	if len(s.offered) == 0 || s.offered[0].size() != size {
		return nil, fmt.Errorf("a segment of %d bytes was asked for, where PyTorch took %v", size, s.offered)
	}
	e := s.offered[0]
	s.offered, s.held[e.begin], s.taken = s.offered[1:], true, s.taken+1
	return e, nil
}

func (s *recordedSource) Free(m driver.Memory) error {
	delete(s.held, m.Address())
	return nil
}

// rerun is an allocator that follows a history.
type rerun struct {
	*Allocator
	source  *recordedSource
	streams map[uint64]*fakeStream
	live    map[uint64]*Block
	matched int
}

func (r *rerun) cacheOf(stream uint64) *Cache {
	if r.streams[stream] == nil {
		r.streams[stream] = &fakeStream{}
	}
	return r.DefaultPool().Cache(r.streams[stream], stream)
}

func (r *rerun) follow(t *testing.T, e *snapshot.Event) error {
	switch e.Action {
	case snapshot.SegmentAlloc:
		r.source.offered = append(r.source.offered, extent{e.Address, e.Address + uint64(e.Size)})
	case snapshot.SegmentFree:
		if r.source.held[e.Address] { // the first of a run
			OK(t, r.EmptyCache(t.Context()))
		}
		if r.source.held[e.Address] {
			return fmt.Errorf("the segment at %#x was kept", e.Address)
		}
	case snapshot.FreeCompleted:
		r.Free(r.live[e.Address], nil)
	case snapshot.Alloc:
		b, err := r.Alloc(t.Context(), r.cacheOf(e.Stream), int(e.Size))
		if err != nil {
			return err
		} else if b.address != e.Address {
			return fmt.Errorf("%d bytes are at %#x, where PyTorch had them at %#x", e.Size, b.address, e.Address)
		}
		r.live[e.Address], r.matched = b, r.matched+1
	}
	return nil
}

// stateBefore undoes a history. A block that it frees has only a requested size.
func stateBefore(d *snapshot.Device) (segments map[uint64]snapshot.Segment, blocks []snapshot.Block) {
	segments, live := map[uint64]snapshot.Segment{}, map[uint64]snapshot.Block{}
	for _, s := range d.Segments {
		segments[s.Address] = s
		for _, b := range s.Blocks {
			if b.State != snapshot.Inactive {
				live[b.Address] = b
			}
		}
	}
	for _, e := range slices.Backward(d.Events) {
		switch e.Action {
		case snapshot.SegmentAlloc:
			delete(segments, e.Address)
		case snapshot.SegmentFree:
			segments[e.Address] = snapshot.Segment{Address: e.Address, Size: e.Size, Stream: e.Stream, Small: e.Size == smallSegment}
		case snapshot.Alloc:
			delete(live, e.Address)
		case snapshot.FreeCompleted:
			live[e.Address] = snapshot.Block{Address: e.Address, Requested: e.Size}
		}
	}
	return segments, slices.SortedFunc(maps.Values(live), func(a, b snapshot.Block) int { return cmp.Compare(a.Address, b.Address) })
}

func newRerun(d *snapshot.Device) *rerun {
	r := &rerun{source: &recordedSource{held: map[uint64]bool{}}, streams: map[uint64]*fakeStream{}, live: map[uint64]*Block{}}
	r.Allocator = New(r.source, Config{Capacity: 1 << 50})
	segments, blocks := stateBefore(d)
	for _, address := range slices.Sorted(maps.Keys(segments)) {
		s := segments[address]
		inside := 0
		for inside < len(blocks) && blocks[inside].Address < address+uint64(s.Size) {
			inside++
		}
		r.restore(s, blocks[:inside])
		blocks = blocks[inside:]
	}
	return r
}

// restore adds a segment with its live blocks. Only the reserved bytes are counted.
func (r *rerun) restore(s snapshot.Segment, blocks []snapshot.Block) {
	class, end := Large, s.Address+uint64(s.Size)
	if s.Small {
		class = Small
	}
	rest := r.addSegmentLocked(&segment{memory: extent{s.Address, end}, class: class, pool: r.DefaultPool()}, int(s.Size))
	rest.cache, r.source.held[s.Address] = r.cacheOf(s.Stream), true
	r.accountLocked(snapshot.SegmentAlloc, rest, nil)
	cut := func(size int) *Block {
		b := rest
		rest = nil
		if size < b.size {
			rest = r.splitLocked(b, size)
		}
		return b
	}
	for i, recorded := range blocks {
		if gap := int(recorded.Address - rest.address); gap > 0 {
			r.insertIdleLocked(cut(gap))
		}
		size, next := int(recorded.Size), end
		if i+1 < len(blocks) {
			next = blocks[i+1].Address
		}
		room := int(next - recorded.Address)
		if size == 0 {
			// A large block owns a following gap that is too small to have been split off.
			if size = roundUp(int(recorded.Requested), blockUnit); class == Large && room-size <= smallLimit {
				size = room
			}
		}
		b := cut(size)
		b.state, r.live[b.address] = live, b
	}
	if rest != nil {
		r.insertIdleLocked(rest)
	}
}
