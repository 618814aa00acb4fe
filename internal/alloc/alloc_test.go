package alloc

import (
	"context"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.SeedProperties()
	m.Run()
}

type segment struct{ address, size int }

func (s segment) Address() uint64 { return uint64(s.address) }

// counter is a source that only counts addresses.
type counter struct{ capacity, used, next int }

func (c *counter) Alloc(size int) (driver.Memory, error) {
	if c.used+size > c.capacity {
		return nil, driver.ErrOutOfMemory
	}
	c.used, c.next = c.used+size, c.next+size
	return segment{c.next - size, size}, nil
}

func (c *counter) Free(m driver.Memory) error {
	c.used -= m.(segment).size
	return nil
}

type fakeStream struct{ issued, finished uint64 }

func (s *fakeStream) Finished(seq uint64) bool { return seq <= s.finished }

func (s *fakeStream) Wait(_ context.Context, seq uint64) error {
	s.finished = max(s.finished, seq)
	return nil
}

func TestSizesFollowPyTorch(t *testing.T) {
	a := New(&counter{capacity: 1 << 40}, Config{Capacity: 1 << 40})
	cache := a.NewCache(&fakeStream{})
	for _, c := range [][2]int{{1, 512}, {mib, mib}, {mib, mib}, {mib + 1, 1_049_088}, {18 * mib, 19_922_432}, {11 * mib, 12 * mib}} {
		if b := testenv.Must(a.Alloc(t.Context(), cache, c[0])); b.size != c[1] {
			t.Errorf("a request of %d got a block of %d, want %d", c[0], b.size, c[1])
		}
	}
	of := a.Stats().Of
	got := [...]int64{of[ReservedBytes][All].Current, of[AllocatedBytes][All].Current, of[InactiveSplitBytes][All].Current}
	if want := [...]int64{37_748_736, 35_652_096, 2_096_640}; got != want {
		t.Errorf("reserved, allocated and split bytes are %v, want %v", got, want)
	}
}

// No block overlaps a live one or work that is not ordered before it, and the books balance.
func TestAgainstAModel(t *testing.T) {
	type busy struct {
		begin, end uint64
		Use
	}
	rapid.Check(t, func(t *rapid.T) {
		ctx, source := context.Background(), &counter{capacity: 80 * mib}
		a, streams := New(source, Config{Capacity: source.capacity, PendingLimit: 30 * mib}), []*fakeStream{{}, {}}
		caches := []*Cache{a.NewCache(streams[0]), a.NewCache(streams[1])}
		var live []*Block
		var used []busy
		for range 200 {
			which := rapid.IntRange(0, 1).Draw(t, "stream")
			switch action := rapid.IntRange(0, 19).Draw(t, "action"); {
			case action == 0:
				testenv.OK(t, a.EmptyCache(ctx))
			case action < 3:
				streams[which].finished = streams[which].issued
			case action < 11 && len(live) > 0:
				i := rapid.IntRange(0, len(live)-1).Draw(t, "block")
				streams[which].issued++
				b, use := live[i], Use{streams[which], streams[which].issued}
				used, live = append(used, busy{b.address, b.address + uint64(b.size), use}), slices.Delete(live, i, i+1)
				a.Free(b, []Use{use})
			default:
				size := rapid.IntRange(1, 1<<rapid.IntRange(4, 25).Draw(t, "scale")).Draw(t, "size")
				b, err := a.Alloc(ctx, caches[which], size)
				if errors.Is(err, ErrExhausted) {
					continue
				}
				testenv.OK(t, err)
				overlaps := func(begin, end uint64) bool { return b.address < end && begin < b.address+uint64(b.size) }
				if b.size < size || b.address != b.Memory.Address()+uint64(b.Offset) || b.Offset+b.size > b.Memory.(segment).size ||
					slices.ContainsFunc(live, func(o *Block) bool { return overlaps(o.address, o.address+uint64(o.size)) }) {
					t.Fatalf("bad block %+v for %d bytes", b, size)
				}
				for _, u := range used {
					if overlaps(u.begin, u.end) && !u.Stream.Finished(u.Seq) && (u.Stream != streams[which] || b.LastUse < u.Seq) {
						t.Fatalf("block %+v was reused under %+v", b, u)
					}
				}
				live = append(live, b)
			}
			checkBooks(t, a, live, source)
		}
		for _, b := range live {
			a.Free(b, nil)
		}
		testenv.OK(t, a.EmptyCache(ctx))
		if checkBooks(t, a, nil, source); source.used != 0 {
			t.Fatalf("%d bytes were never given back", source.used)
		}
	})
}

func checkBooks(t *rapid.T, a *Allocator, live []*Block, source *counter) {
	of := a.Stats().Of
	var allocated, free, split int64
	for _, b := range live {
		allocated += int64(b.size)
	}
	for _, c := range a.caches {
		for pool := range c.free {
			c.free[pool].each(func(b *Block) {
				if free += int64(b.size); b.isSplit() {
					split += int64(b.size)
				}
			})
		}
	}
	got := [...]int64{of[Allocation][All].Current, of[AllocatedBytes][All].Current, of[ReservedBytes][All].Current, of[ActiveBytes][All].Current, of[InactiveSplitBytes][All].Current}
	if want := [...]int64{int64(len(live)), allocated, int64(source.used), int64(source.used) - free, split}; got != want {
		t.Fatalf("the statistics are %v, want %v", got, want)
	}
}
