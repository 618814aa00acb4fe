package accel_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/internal/base/bytesize"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestOutOfMemoryAndRetry(t *testing.T) {
	m := newMachine(sim.Config{Capacity: 100 * mib})
	s, other := m.stream(0), m.stream(0)
	OK(t, s.Device().ConfigureAllocator("policy:pytorch"))
	half := Must(s.Alloc(60 * mib))
	oom, _ := errors.AsType[*accel.OutOfMemoryError](ErrorOf(s.Alloc(60 * mib)))
	Equal(t, [...]int{oom.Requested, oom.Total, oom.Free, oom.Allocated, oom.Reserved}, [...]int{60 * mib, 100 * mib, 40 * mib, 60 * mib, 60 * mib})

	half.Free()
	Must(other.Alloc(70 * mib)).Free() // the first stream's cache has to go
	flat := s.Device().MemoryStats().Flat()
	Equal(t, [...]int64{flat["num_ooms"], flat["num_alloc_retries"], flat["num_device_alloc"], flat["num_device_free"]}, [...]int64{1, 2, 2, 1})
	Equal(t, flat["reserved_bytes.large_pool.peak"], 70*mib)
	Equal(t, len(flat), 9*3*4+2*4+8+2) // the last are the simulator's own

	m.backend.Device(0).Fail(sim.OutOfMemory, 1)
	Must(s.Alloc(1)).Free()
}

func TestResettingStatistics(t *testing.T) {
	_, s := smallDevice(t, "")
	dev := s.Device()
	held(t, s, 4*mib)
	Must(s.Alloc(30 * mib)).Free()
	Fails(t, ErrorOf(s.Alloc(98*mib)), accel.ErrOutOfMemory) // which empties the cache
	before := dev.MemoryStats()
	Equal(t, [...]int64{before.AllocatedBytes.All.Peak, before.ReservedBytes.All.Peak, before.OOMs}, [...]int64{34 * mib, 34 * mib, 1})

	dev.ResetPeakMemoryStats()
	want := accel.Stat{Current: 4 * mib, Peak: 4 * mib, Allocated: 34 * mib, Freed: 30 * mib}
	Equal(t, [2]accel.Stat{dev.MemoryStats().AllocatedBytes.All, dev.MemoryStats().ReservedBytes.All}, [2]accel.Stat{want, want})

	dev.ResetAccumulatedMemoryStats()
	Equal(t, dev.MemoryStats().AllocatedBytes.All, accel.Stat{Current: 4 * mib, Peak: 4 * mib})
	for key, value := range dev.MemoryStats().Flat() {
		if value != 0 && (strings.HasPrefix(key, "num_") || strings.HasSuffix(key, ".allocated") || strings.HasSuffix(key, ".freed")) {
			t.Errorf("%s is still %d", key, value)
		}
	}
}

func TestAllocationWaitsForPendingFrees(t *testing.T) {
	m := newMachine(sim.Config{Capacity: 100 * mib})
	s, side := m.stream(0), m.stream(0)
	b := Must(s.Alloc(60 * mib))
	release := m.hold(t, side)
	OK(t, side.Fill(Must(b.View(8, 8)), []byte{1}))
	b.Free()
	stats := s.Device().MemoryStats()
	Equal(t, [...]int64{stats.AllocatedBytes.Large.Current, stats.ActiveBytes.Large.Current}, [...]int64{0, 60 * mib})

	Fails(t, ErrorOf(s.WithContext(cancelled()).Alloc(60*mib)), context.Canceled)
	Fails(t, s.Device().EmptyCache(cancelled()), context.Canceled)
	go release()
	Must(s.Alloc(60 * mib)).Free()
}

func TestDroppedBuffersAreCollectedBeforeRunningOut(t *testing.T) {
	s := newMachine(sim.Config{Capacity: 50 * mib}).stream(0)
	kept := Must(filled(s, 3*mib, 7).View(4, 4)) // a view keeps its owner
	for range 20 {
		filled(s, 3*mib, 0)
	}
	if leaks := s.Device().MemoryStats().Leaks; leaks < 17 {
		t.Fatalf("%d leaks were counted", leaks)
	}
	runtime.GC()
	Equal(t, Must(first(s, kept)), 7)
}

func TestStagingIsBounded(t *testing.T) {
	m := newMachine(sim.Config{})
	s := m.stream(0)
	b, data := Must(s.Alloc(64*mib)), make([]byte, 64*mib)
	release := m.hold(t, s)
	Fails(t, s.WithContext(cancelled()).Upload(b, data), context.Canceled)
	Fails(t, s.Download(cancelled(), data, b), context.Canceled)
	release()
	OK(t, s.Upload(b, data))
	OK(t, s.Download(t.Context(), data, b))
	if peak := s.Device().PinnedMemoryStats().ActiveBytes.All.Peak; peak > 22*mib {
		t.Fatalf("staging took %s", bytesize.Format(peak))
	}
}

func TestFreeDuringALoanIsPutOff(t *testing.T) {
	dev := Must(newMachine(sim.Config{}).Device(0))
	b := Must(dev.AllocPinned(t.Context(), 100))
	OK(t, b.WritePinned(t.Context(), func(bytes []byte) error {
		Fails(t, b.ReadPinned(t.Context(), func([]byte) error { return nil }), accel.ErrBusy)
		b.Free()
		OK(t, dev.EmptyCache(t.Context()))
		clear(bytes)
		Equal(t, dev.PinnedMemoryStats().Allocation.All.Current, 1)
		return nil
	}))
	Equal(t, dev.PinnedMemoryStats().Allocation.All.Current, 0)
}

func TestProducerWaitsForAConsumerOnAnotherStream(t *testing.T) {
	m := newMachine(sim.Config{Capacity: 1024 * mib})
	producer, consumer := m.stream(0).WithContext(cancelled()), m.stream(0)
	m.hold(t, consumer)
	for range 20 {
		b, err := producer.Alloc(12 * mib)
		if err != nil {
			Fails(t, err, context.Canceled)
			Equal(t, producer.Device().MemoryStats().ReservedBytes.Large.Peak, 72*mib)
			return
		}
		OK(t, consumer.Fill(Must(b.View(0, 1)), []byte{1}))
		b.Free()
	}
	t.Fatal("the producer was never made to wait")
}

// Nothing is touched, so the system only promises the memory.
func TestPinnedCacheGivesWayToTheCPUDevice(t *testing.T) {
	dev := Must(accel.NewAccelerator(cpu.New("")).Device(0))
	size := dev.Properties().TotalMemory / 10 * 6
	pinned, err := dev.AllocPinned(t.Context(), size)
	if err != nil {
		t.Skip("the system will not promise that much:", err)
	}
	pinned.Free()
	Must(dev.DefaultStream().Alloc(size)).Free()
	OK(t, dev.EmptyCache(t.Context()))
}

func TestIdleStreamsShareTheirMemory(t *testing.T) {
	m := newMachine(sim.Config{})
	var streams []*accel.Stream
	for range 20 {
		s := m.stream(0)
		filled(s, mib, 1).Free()
		OK(t, s.Synchronize(t.Context()))
		streams = append(streams, s)
	}
	Equal(t, streams[0].Device().MemoryStats().ReservedBytes.All.Peak, 4*mib)
}

// The time should hardly depend on how many blocks are live, with free ones between them.
func BenchmarkAllocAndFree(b *testing.B) {
	for _, policy := range policies {
		for _, live := range []int{0, 100_000} {
			b.Run(fmt.Sprintf("%s/live=%d", policy, live), func(b *testing.B) {
				s := Must(accel.NewAccelerator(cpu.New("")).Device(0)).DefaultStream()
				OK(b, s.Device().SetAllocatorSettings(accel.AllocatorSettings{Policy: policy}))
				random, buffers := rand.New(rand.NewPCG(1, 2)), make([]*accel.Buffer, 2*live)
				for i := range buffers {
					buffers[i] = Must(s.Alloc(1 + random.IntN(8192)))
				}
				for i := range live {
					buffers[2*i].Free()
					defer buffers[2*i+1].Free()
				}
				for b.Loop() {
					Must(s.Alloc(4096)).Free()
				}
			})
		}
	}
}

func BenchmarkHistory(b *testing.B) {
	for mode, name := range []string{"off", "state", "full"} {
		b.Run(name, func(b *testing.B) {
			s := Must(accel.NewAccelerator(cpu.New("")).Device(0)).DefaultStream()
			OK(b, s.Device().RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryMode(mode)}))
			for b.Loop() {
				Must(s.Alloc(4096)).Free()
			}
		})
	}
}
