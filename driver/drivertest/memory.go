package drivertest

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/accel/accel"
)

const mib = 1 << 20

var memoryCases = []testCase{
	{"memory/statistics", func(t *trial) {
		t.ok(t.dev.EmptyCache(t.ctx))
		t.dev.ResetPeakMemoryStats()
		t.dev.ResetAccumulatedMemoryStats()
		base := t.dev.MemoryStats().ActiveBytes.All.Current
		b := t.alloc(t.s, 1000)
		equal(t, "alignment", b.Address()%512, 0)
		equal(t, "active bytes", t.dev.MemoryStats().ActiveBytes.All, accel.Stat{Current: base + 1024, Peak: base + 1024, Allocated: 1024})
		b.Free()
		equal(t, "active bytes", t.dev.MemoryStats().ActiveBytes.All, accel.Stat{Current: base, Peak: base + 1024, Allocated: 1024, Freed: 1024})
		equal(t, "requested bytes", t.dev.MemoryStats().Flat()["requested_bytes.small_pool.freed"], 1000)
	}},

	{"memory/cache", func(t *trial) {
		t.ok(t.dev.EmptyCache(t.ctx))
		before := t.dev.MemoryStats()
		for range 10 {
			b := t.alloc(t.s, 30*mib)
			t.ok(t.s.Fill(b, []byte{1}))
			b.Free()
		}
		equal(t, "allocations from the driver", t.dev.MemoryStats().DeviceAllocs-before.DeviceAllocs, 1)
		t.ok(t.dev.EmptyCache(t.ctx))
		equal(t, "reserved bytes", t.dev.MemoryStats().ReservedBytes.All.Current, before.ReservedBytes.All.Current)
	}},

	{"memory/out-of-memory", func(t *trial) {
		b := t.filled(t.s, 100, 7)
		size := t.dev.Properties().TotalMemory + 1
		oom, ok := errors.AsType[*accel.OutOfMemoryError](errorOf(t.s.Alloc(size)))
		t.require(ok && oom.Requested == size && oom.Allocated >= 400, "asking for more than the device has gave %+v", oom)
		t.fails(errorOf(t.s.Alloc(800000000<<30)), accel.ErrOutOfMemory, "800000000.00 GiB", t.dev.String())
		t.fails(errorOf(t.s.Alloc(1<<60)), accel.ErrInvalid, "1 EiB")
		t.fails(errorOf(t.s.Alloc(-1)), accel.ErrInvalid, "-1")
		t.holds("a buffer from before", t.s, b, 7)
	}},

	{"memory/addresses", func(t *trial) {
		a := t.alloc(t.s, 30*mib).Address()
		b := t.alloc(t.s, 30*mib).Address()
		t.require(max(a, b)-min(a, b) >= 30*mib, "two buffers of 30 MiB are at %#x and %#x", a, b)
	}},

	{"memory/given-back", func(t *trial) {
		free, _, err := t.dev.MemoryInfo()
		t.ok(err)
		size := max(min(int(float64(free)*t.dev.MemoryFraction())/8, 1024*mib), 1) // a driver may limit one allocation
		// That comes to more than there is.
		for total := 0; total <= free; total += size {
			t.alloc(t.s, size).Free()
			t.ok(t.dev.EmptyCache(t.ctx))
		}
	}},

	{"memory/refused-by-the-driver", func(t *trial) {
		t.alloc(t.s, 30*mib)
		b, err := t.s.Alloc(t.dev.Properties().TotalMemory)
		b.Free()
		if err != nil { // a driver may promise more than it has
			t.fails(err, accel.ErrOutOfMemory)
		}
		t.ok(t.dev.EmptyCache(t.ctx))
	}},

	{"memory/pinned-sizes", func(t *trial) {
		t.ok(t.dev.EmptyCache(t.ctx))
		reserved := t.dev.PinnedMemoryStats().ReservedBytes.All.Current
		t.pinned(17 * mib).Free()
		equal(t, "bytes pinned for 17 MiB", t.dev.PinnedMemoryStats().ReservedBytes.All.Current-reserved, 18*mib)
		t.ok(t.pinned(23*mib).WritePinned(t.ctx, func(b []byte) error { // the cached block is too small
			equal(t, "bytes lent", len(b), 23*mib)
			clear(b)
			return nil
		}))
	}},

	{"memory/pinned-in-flight", func(t *trial) {
		src := t.pinned(4096)
		dst := t.alloc(t.s, 4096)
		t.ok(src.WritePinned(t.ctx, func(b []byte) error {
			copy(b, noise(4096, 8))
			return nil
		}))
		t.delay(t.s)
		t.ok(t.s.Copy(dst, src))
		src.Free()
		t.ok(t.pinned(4096).WritePinned(t.ctx, func(b []byte) error {
			clear(b)
			return nil
		}))
		same(t, "a copy from freed pinned memory", download[byte](t, t.s, dst), noise(4096, 8))
	}},

	{"memory/dropped-buffers", func(t *trial) {
		before := t.dev.MemoryStats().Leaks
		for range 300 {
			t.ok(t.s.Fill(must(t.s.Alloc(512)), []byte{1}))
		}
		for t.dev.MemoryStats().Leaks < before+300 {
			t.ok(t.ctx.Err())
			runtime.GC()
		}
	}},

	{"memory/churn", churn},
}

// churn allocates, fills and frees at random on two streams, and checks what each buffer holds.
func churn(t *trial) {
	random := rand.New(rand.NewPCG(1, 2))
	streams := []*accel.Stream{t.s, t.stream(t.dev)}
	type tagged struct {
		*accel.Buffer
		tag int32
	}
	var live []tagged
	for tag := range int32(300) {
		s := streams[random.IntN(2)]
		switch choice := random.IntN(100); {
		case choice < 2:
			t.ok(t.dev.EmptyCache(t.ctx))
		case choice < 50 && len(live) > 0 || len(live) > 12:
			i := random.IntN(len(live))
			t.holds("a live buffer", s, live[i].Buffer, live[i].tag)
			t.ok(step(s, live[i].Buffer, 0, -1))
			live[i].Free()
			live = slices.Delete(live, i, i+1)
		default:
			b := t.alloc(s, 4*(1+random.IntN(1<<(4+random.IntN(16)))))
			t.ok(streams[random.IntN(2)].Fill(b, bytesOf([]int32{tag})))
			live = append(live, tagged{b, tag})
		}
	}
}
