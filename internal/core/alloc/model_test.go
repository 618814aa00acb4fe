package alloc

import (
	"context"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"

	"github.com/accel/accel/driver"
)

var modelSettings = []string{
	"policy:paged", "policy:paged", "policy:paged,roundup_power2_divisions:2,per_process_memory_fraction:0.7",
	"policy:pytorch,expandable_segments:False", "policy:pytorch,expandable_segments:True",
	"policy:pytorch,max_split_size_mb:22,garbage_collection_threshold:0.5,per_process_memory_fraction:0.8",
	"policy:pytorch,segment_sizes:mlu,per_process_memory_fraction:1",
}

// model knows what is live and what work may still touch, and checks an allocator against it.
type model struct {
	*rig
	t       *rapid.T
	streams []*fakeStream
	open    []*Pool // the default one first
	live    []liveBlock
	busy    []busyExtent
	ooms    int64
}

type liveBlock struct {
	*Block
	extent
}

type busyExtent struct {
	extent
	Use
}

// No block overlaps a live one or work that is not ordered before it, no memory goes back to
// the source while it is in use, and the books balance.
func TestAgainstAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{t: t, rig: newRig(120*mib, rapid.SampledFrom(modelSettings).Draw(t, "settings"))}
		m.config.PendingLimit = 30 * mib
		m.streams, m.open = []*fakeStream{m.stream, {}, {}}, []*Pool{m.DefaultPool()}
		for i := range rapid.SampledFrom([]int{0, maxDonors}).Draw(t, "idle streams") {
			m.DefaultPool().Cache(&fakeStream{}, uint64(len(m.streams)+i))
		}
		m.source.onRelease = func(e extent) { m.checkUnused(e, nil, 0) }
		m.Record(History{Events: 1 << 20}, false)
		for range 300 {
			m.step()
			m.checkBooks()
		}
		m.checkHistory()

		for len(m.live) > 0 {
			m.free(0)
		}
		for _, p := range m.open[1:] {
			p.Release()
		}
		OK(t, m.EmptyCache(context.Background()))
		m.checkBooks()
		Equal(t, [...]int{m.source.used, m.source.ranges, len(m.pools)}, [...]int{0, 0, 1}, "bytes, ranges and pools left")
	})
}

// roll is uniform, which rapid's own integers are not.
func (m *model) roll(n int) int {
	return int((rapid.Uint64().Draw(m.t, "roll") + uint64(m.source.calls+len(m.busy))) * 0x9E3779B97F4A7C15 >> 33 % uint64(n))
}

func (m *model) context() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if m.roll(8) == 0 {
		return ctx
	}
	return context.Background()
}

func (m *model) step() {
	switch action := m.roll(200); {
	case action < 6:
		if err := m.EmptyCache(m.context()); err != nil {
			Fails(m.t, err, context.Canceled)
		}
	case action < 7:
		m.apply(modelSettings[m.roll(len(modelSettings))])
	case action < 10:
		m.open = append(m.open, m.NewPool(PoolOptions{LendWhenFull: m.roll(2) == 0, NoSplit: m.roll(4) == 0}))
	case action < 13 && len(m.open) > 1:
		m.open[1].Release()
		m.open = slices.Delete(m.open, 1, 2)
	case action < 18:
		m.source.failures = [][]error{{driver.ErrOutOfMemory}, {nil, driver.ErrOutOfMemory}, {errBroken}, {nil, errBroken}}[m.roll(4)]
	case action < 40:
		s := m.streams[m.roll(len(m.streams))]
		s.finished += uint64(m.roll(int(s.issued-s.finished) + 1))
	case action < 115 && len(m.live) > 0:
		m.free(m.roll(len(m.live)))
	default:
		m.alloc()
	}
}

func (m *model) free(i int) {
	b := m.live[i]
	var uses []Use
	for range m.roll(3) {
		s, isOwn := b.cache.stream.(*fakeStream)
		if !isOwn || m.roll(3) == 0 {
			s = m.streams[m.roll(len(m.streams))]
		}
		uses = append(uses, s.work())
		m.busy = append(m.busy, busyExtent{b.extent, uses[len(uses)-1]})
	}
	m.live = slices.Delete(m.live, i, i+1)
	m.Free(b.Block, uses)
}

func (m *model) alloc() {
	var stream Stream // sometimes none
	id := m.roll(len(m.streams) + 1)
	if id < len(m.streams) {
		stream = m.streams[id]
	}
	pool := m.open[max(m.roll(3*len(m.open))-2*len(m.open), 0)]
	size := 1 + m.roll(1<<[]int{9, 14, 19, 20, 21, 22, 23, 24, 25}[m.roll(9)])
	reserved := m.now(ReservedBytes)

	b, err := m.Alloc(m.context(), pool.Cache(stream, uint64(id)), size)
	if now := m.now(ReservedBytes); now > reserved && now > m.rules.limit && m.rules.growth != byOwnPages {
		m.t.Fatalf("%d bytes are reserved under a cap of %d", now, m.rules.limit)
	}
	if _, ok := errors.AsType[*Exhausted](err); ok {
		m.ooms++
		return
	} else if errors.Is(err, errBroken) || errors.Is(err, context.Canceled) {
		return
	}
	OK(m.t, err)
	e := extentOf(b)
	if b.size < size || e.begin%blockUnit != 0 || e != extentOfSpan(b.span()) || e.end > b.Memory().(extent).end {
		m.t.Fatalf("bad block %+v for %d bytes", b, size)
	}
	if from := b.segment.pool; from != pool && (pool.id != 0 || !from.options.LendWhenFull) {
		m.t.Fatalf("pool %d got a block of pool %d", pool.id, from.id)
	}
	m.checkUnused(e, stream, b.LastUse)
	m.live = append(m.live, liveBlock{b, e})
}

// checkUnused allows only work on stream up to inherited to be touching e.
func (m *model) checkUnused(e extent, stream Stream, inherited uint64) {
	if slices.ContainsFunc(m.live, func(b liveBlock) bool { return b.overlaps(e) }) {
		m.t.Fatalf("%#x overlaps a live block", e)
	}
	for _, u := range m.busy {
		if u.overlaps(e) && !u.Stream.Finished(u.Seq) && (u.Stream != stream || inherited < u.Seq) {
			m.t.Fatalf("%#x was reused under %+v", e, u)
		}
	}
}

func (m *model) checkBooks() {
	stats, segments := m.Stats(), m.Snapshot(false).Segments
	var want [quantities][All + 1]int64
	byPool := map[uint64]int64{}
	for _, s := range segments {
		class, end := Large, s.Address
		if s.Small {
			class = Small
		}
		add := func(q Quantity, n int64) { want[q][class], want[q][All] = want[q][class]+n, want[q][All]+n }
		add(ReservedBytes, s.Size)
		byPool[s.Pool[1]] += s.Size
		if !s.Expandable {
			add(Segment, 1)
		}
		for page := s.Address; s.Expandable && page < s.Address+uint64(s.Size); page += testPage {
			Equal(m.t, m.source.pages[page], true, "a segment's page is mapped")
		}
		for _, b := range s.Blocks {
			Equal(m.t, b.Address, end, "a block's address")
			end += uint64(b.Size)
			if b.State == snapshot.Allocated {
				add(Allocation, 1)
				add(AllocatedBytes, b.Size)
			}
			if b.State != snapshot.Inactive {
				add(Active, 1)
				add(ActiveBytes, b.Size)
				add(RequestedBytes, b.Requested)
			} else if !s.Expandable && len(s.Blocks) > 1 {
				add(InactiveSplit, 1)
				add(InactiveSplitBytes, b.Size)
			}
		}
	}
	for q := range want {
		for class, s := range stats.Of[q] {
			if s.Current != want[q][class] || s.Allocated-s.Freed != s.Current || s.Peak < s.Current {
				m.t.Fatalf("quantity %d of class %d is %+v, and its blocks come to %d", q, class, s, want[q][class])
			}
		}
	}
	for id, reserved := range stats.ReservedByPool {
		Equal(m.t, reserved[All].Current, byPool[id], "a private pool's bytes")
	}
	var allocated, oversize int64
	for _, b := range m.live {
		Equal(m.t, extentOf(b.Block), b.extent, "a live block's place")
		allocated += int64(b.Block.size)
		if b.isOversize {
			oversize++
		}
	}
	Equal(m.t, [...]int64{want[Allocation][All], want[AllocatedBytes][All], stats.OversizeAllocations.Current, want[ReservedBytes][All], stats.OOMs, int64(m.inFlight)},
		[...]int64{int64(len(m.live)), allocated, oversize, int64(m.source.used), m.ooms, 0},
		"live blocks, their bytes, oversize ones, reserved bytes, failures and promises")
	m.checkStructure()
}

// checkStructure requires that nothing is left held, and that idle blocks are joined and in trees.
func (m *model) checkStructure() {
	for s := range m.segments {
		for b := s.first; b != nil; b = b.next {
			if b.state == held || b.next != nil && b.next.prev != b {
				m.t.Fatalf("the block %+v is held or badly linked", b)
			}
			if b.state == idle && (b.canMerge(b.next) || !slices.Contains(slices.Collect(b.tree().all), b)) {
				m.t.Fatalf("the idle block %+v is unjoined or in no tree", b)
			}
			if b.isSeam() && b.isShared() {
				_, isNoted := s.arena.seams[b]
				Equal(m.t, isNoted, true, "a seam is noted")
			}
			if b.isFree() {
				Equal(m.t, slices.Contains(b.cache.pool.stocked[b.class], b.cache), true, "a free block's cache is listed")
			}
			if b.state == idle {
				var want *Block
				for other := range b.tree().all {
					if other.size >= b.size {
						want = lower(want, other)
					}
				}
				Equal(m.t, b.tree().lowestFit(b.size), want, "the lowest block that fits")
			}
		}
	}
}

// checkHistory requires the events to add up to the statistics, peaks included.
func (m *model) checkHistory() {
	var requested, reserved Stat
	stats := m.Stats()
	for _, e := range m.Snapshot(true).Events {
		switch e.Action {
		case snapshot.Alloc:
			requested.add(int(e.Size))
		case snapshot.FreeCompleted:
			requested.add(-int(e.Size))
		case snapshot.SegmentAlloc, snapshot.SegmentMap:
			reserved.add(int(e.Size))
		case snapshot.SegmentFree, snapshot.SegmentUnmap:
			reserved.add(-int(e.Size))
		}
	}
	requested.workOutFreed()
	reserved.workOutFreed()
	Equal(m.t, [...]Stat{requested, reserved}, [...]Stat{stats.Of[RequestedBytes][All], stats.Of[ReservedBytes][All]}, "the history's sums")
}
