package alloc

import (
	"math/rand/v2"
	"testing"

	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testing/testenv"
)

const gib = 1 << 30

func TestPyTorchSizes(t *testing.T) {
	r := newRig(gib, "policy:pytorch")
	for _, c := range [][2]int{{1, 512}, {mib, mib}, {mib, mib}, {mib + 1, 1_049_088}, {18 * mib, 19_922_432}, {11 * mib, 12 * mib}} {
		Equal(t, r.get(c[0]).size, c[1], "block size")
	}
	Equal(t, [...]int{r.now(ReservedBytes), r.now(AllocatedBytes), r.now(InactiveSplitBytes)}, [...]int{37_748_736, 35_652_096, 2_096_640}, "reserved, allocated and split bytes")
}

type sizedSource struct{ Source }

func (sizedSource) SegmentSizes() driver.SegmentSizes { return MLUSizes() }

func TestSegmentSizes(t *testing.T) {
	for size, want := range map[int]int{1: 32 * mib, 16 * mib: 32 * mib, 16*mib + 1: 64 * mib, 32*mib - 512: 64 * mib, 32 * mib: 32 * mib, 33 * mib: 34 * mib} {
		r := newRig(gib, "policy:pytorch,segment_sizes:mlu")
		r.get(size)
		Equal(t, r.source.used, want, "the segment by setting")

		source := &fakeSource{capacity: gib}
		a := New(sizedSource{source}, Config{Capacity: gib})
		Must(a.Alloc(t.Context(), a.DefaultPool().Cache(nil, 0), size))
		Equal(t, source.used, want, "the segment by the backend's word")
	}
	r := newRig(gib, "policy:pytorch,large_segment_size_mb:48")
	r.get(2 * mib)
	Equal(t, r.source.used, 48*mib, "a large segment")
}

func TestDivisions(t *testing.T) {
	for _, c := range []struct {
		divisions  string
		size, want int
	}{
		{"0", 84 * mib, 84 * mib}, {"4", 84 * mib, 96 * mib}, {"4", 1200, 1536}, {"2", 1200, 1536}, {"4", 5000, 5120},
		{"[64:8,128:2,256:2,>:1]", 84 * mib, 88 * mib}, {"[64:8,128:2,256:2,>:1]", 400 * mib, 512 * mib},
		{"[64:8,128:2,256:2,>:1]", 600 * mib, 600 * mib}, {"[2:2,256:2]", 84 * mib, 84 * mib},
	} {
		r := newRig(gib, "roundup_power2_divisions:"+c.divisions)
		Equal(t, [...]int{r.get(c.size).size, r.now(RequestedBytes)}, [...]int{c.want, c.size}, c.divisions)
	}
}

func TestMaxSplitSize(t *testing.T) {
	r := newRig(300*mib, "policy:pytorch,max_split_size_mb:40")
	huge := r.get(100 * mib)
	address := huge.address
	r.put(huge)
	small, far, near := r.get(2*mib), r.get(80*mib), r.get(82*mib)
	Equal(t, [...]bool{small.address == address, far.address == address, near.address == address}, [...]bool{false, false, true}, "who got the oversize block")
	stats := r.Stats()
	Equal(t, [...]int64{int64(near.size), stats.OversizeAllocations.Current, stats.OversizeSegments.Current}, [...]int64{100 * mib, 2, 2}, "its size and the counts")

	// Releasing one oversize block makes room, with no retry and the rest of the cache kept.
	r.get(90 * mib)
	r.put(small, far, near)
	r.get(50 * mib)
	Equal(t, [...]int{r.now(ReservedBytes), int(r.Stats().AllocRetries)}, [...]int{(20 + 100 + 90 + 50) * mib, 0}, "reserved bytes and retries")
}

func TestMaxSplitSizeWithExpandableSegments(t *testing.T) {
	r := newRig(240*mib, "policy:pytorch,per_process_memory_fraction:0.5,max_split_size_mb:40")
	var blocks []*Block
	for _, expandable := range []string{"False", "True", "False"} {
		r.apply("max_split_size_mb:40,expandable_segments:" + expandable)
		blocks = append(blocks, r.get(40*mib))
	}
	Equal(t, *r.refusal(40 * mib), Exhausted{Needed: 40 * mib, Capped: true, Free: 120 * mib}, "a fourth block")
	r.put(blocks...)
	r.get(120 * mib)
}

// Running out releases oversize blocks, and one in an expandable segment is not the driver's to free whole.
func TestAnOversizeBlockInAnExpandableSegment(t *testing.T) {
	r := newRig(1000*mib, "policy:pytorch,max_split_size_mb:500,expandable_segments:True")
	r.put(r.get(550 * mib))
	for range 9 {
		r.get(110 * mib)
	}
	Equal(t, r.refusal(110*mib) != nil, true, "the tenth block is refused")
	Equal(t, [...]int{r.now(ReservedBytes), r.source.used}, [...]int{1000 * mib, 1000 * mib}, "reserved bytes, and the driver's count")
	r.get(10 * mib)
}

func TestGrowingInputsReserveLittleMoreThanTheLargest(t *testing.T) {
	peak := func(conf string) int64 {
		r := newRig(64*gib, conf)
		for size := 30 * mib; size <= 300*mib; size += 9 * mib {
			r.put(r.get(size), r.get(size))
		}
		return r.Stats().Of[ReservedBytes][All].Peak / mib
	}
	Equal(t, peak(""), 600, "MiB reserved by default")
	Equal(t, peak("policy:pytorch,expandable_segments:True"), 600, "MiB reserved with expandable segments")
	Equal(t, peak("policy:pytorch") > 6000, true, "fixed segments take over ten times that")
}

func TestGarbageCollectionTakesTheOldest(t *testing.T) {
	r := newRig(400*mib, "policy:pytorch,per_process_memory_fraction:0.5,garbage_collection_threshold:0.5")
	old, young := r.get(40*mib), r.get(30*mib)
	r.put(old)
	r.get(50 * mib)
	r.put(young)
	r.get(60 * mib)
	Equal(t, [...]int{r.now(ReservedBytes), int(r.Stats().AllocRetries)}, [...]int{(30 + 50 + 60) * mib, 0}, "reserved bytes and retries")
}

func TestExpandableSegmentsGrowByLargePages(t *testing.T) {
	r := newRig(gib, "policy:pytorch,expandable_segments:True")
	first, second := r.get(14*mib), r.get(14*mib)
	Equal(t, [...]int{second.Offset, r.now(ReservedBytes)}, [...]int{14 * mib, 40 * mib}, "the second block's offset, and reserved bytes")
	r.get(2 * mib)
	r.put(first)
	Equal(t, r.get(10*mib).Offset, 0, "the tail is used last")
	Equal(t, [...]int{r.now(Segment), r.now(InactiveSplit)}, [...]int{0, 0}, "segments and split blocks")
}

func TestCap(t *testing.T) {
	for _, policy := range []string{"paged", "pytorch"} {
		r := newRig(1000*mib, "per_process_memory_fraction:0.5,policy:"+policy)
		r.put(r.get(490 * mib))
		Equal(t, r.refusal(510*mib).Capped, true, "51% is over the cap")
		r.get(499 * mib)
	}
	r := newRig(100*mib, "policy:pytorch,per_process_memory_fraction:0.5,throw_on_cudamalloc_oom:True")
	r.put(r.get(30 * mib))
	Equal(t, r.refusal(40*mib).Capped, true, "the cap is what refuses")
	Equal(t, r.Stats().Counts, Counts{OOMs: 1, OOMRejections: 1, DeviceAllocs: 1}, "counts")
}

func TestPagedGivesBackIdlePagesBeforeFailing(t *testing.T) {
	r := newRig(100*mib, "policy:paged")
	var odd []*Block
	for range 5 {
		r.get(10 * mib)
		odd = append(odd, r.get(10*mib))
	}
	r.put(odd...)
	r.get(50 * mib)
	Equal(t, r.now(ReservedBytes), 100*mib, "reserved bytes")
	Equal(t, *r.refusal(1), Exhausted{Needed: 2 * mib}, "one more page")
}

func TestPagedReusesAcrossStreamsOnceSafe(t *testing.T) {
	r, other := newRig(gib, "policy:paged"), &fakeStream{}
	elsewhere := r.DefaultPool().Cache(other, 1)
	r.Free(r.get(40*mib), []Use{r.stream.work()})
	early := Must(r.Alloc(t.Context(), elsewhere, 30*mib))
	Equal(t, r.now(ReservedBytes), 70*mib, "reserved bytes while the first stream is busy")

	r.stream.finished = r.stream.issued
	r.Free(early, []Use{other.work()})
	whole := Must(r.Alloc(t.Context(), elsewhere, 70*mib)) // of both streams' blocks
	Equal(t, [...]int{r.now(ReservedBytes), int(whole.LastUse)}, [...]int{70 * mib, 1}, "reserved bytes, and the work inherited")
}

func TestSteadyLoopMakesNoDriverCall(t *testing.T) {
	for _, conf := range []string{"policy:paged", "policy:pytorch", "policy:pytorch,expandable_segments:True"} {
		for seed := range uint64(20) {
			r, warm := newRig(64*gib, conf), 0
			streams := []*fakeStream{r.stream, {}}[:1+seed%2]
			var kept []*Block // for one step, like gradients
			for step := range 30 {
				random := rand.New(rand.NewPCG(seed, 0))
				var live []*Block
				for range 200 {
					id := random.IntN(len(streams))
					live = append(live, Must(r.Alloc(t.Context(), r.DefaultPool().Cache(streams[id], uint64(id)), 1+random.IntN(1<<(10+random.IntN(17))))))
					if i := random.IntN(2 * len(live)); i < len(live) {
						r.Free(live[i], []Use{live[i].cache.stream.(*fakeStream).work()})
						live = append(live[:i], live[i+1:]...)
					}
				}
				r.put(kept...)
				r.put(live[10:]...)
				kept = live[:10]
				for _, s := range streams {
					s.finished = s.issued
				}
				if step == 14 {
					warm = r.source.calls
				}
			}
			if r.source.calls != warm {
				t.Errorf("%s, seed %d: %d driver calls after warm-up", conf, seed, r.source.calls-warm)
			}
		}
	}
}

func TestPrivatePools(t *testing.T) {
	for _, policy := range []string{"paged", "pytorch"} {
		r := newRig(100*mib, "policy:"+policy)
		keeps, lends := r.NewPool(PoolOptions{}), r.NewPool(PoolOptions{LendWhenFull: true, NoSplit: true})
		for _, p := range []*Pool{keeps, lends} {
			r.put(Must(r.Alloc(t.Context(), p.Cache(r.stream, 0), 40*mib)))
		}
		OK(t, r.EmptyCache(t.Context()))
		borrowed := r.get(30 * mib)
		Equal(t, [...]int{int(borrowed.segment.pool.id), borrowed.size}, [...]int{2, 40 * mib}, "the lender, and its unsplit block")
		Equal(t, r.refusal(30*mib) != nil, true, "a request that only the closed pool could serve fails")

		keeps.Release()
		r.get(60 * mib)
		_, isListed := r.Stats().ReservedByPool[keeps.id]
		Equal(t, isListed || keeps.Retain(), false, "the emptied pool is listed or can be retained")
	}
}
