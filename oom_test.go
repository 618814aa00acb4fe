package accel_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

var policies = []accel.AllocatorPolicy{accel.PagedPolicy, accel.PyTorchPolicy}

// smallDevice returns a stream of a device of 100 MiB.
func smallDevice(t *testing.T, conf string) (machine, *accel.Stream) {
	m := newMachine(sim.Config{Capacity: 100 * mib})
	s := m.stream(0)
	OK(t, s.Device().ConfigureAllocator(conf))
	return m, s
}

func underEachPolicy(t *testing.T, test func(t *testing.T, m machine, s *accel.Stream)) {
	for _, policy := range policies {
		t.Run(string(policy), func(t *testing.T) {
			m, s := smallDevice(t, "policy:"+string(policy))
			test(t, m, s)
		})
	}
}

// held allocates a buffer that lasts as long as the test.
func held(t *testing.T, s *accel.Stream, size int) *accel.Buffer {
	t.Helper()
	b, err := s.Alloc(size)
	OK(t, err)
	t.Cleanup(b.Free)
	return b
}

func refusal(t *testing.T, s *accel.Stream, size int) *accel.OutOfMemoryError {
	t.Helper()
	oom, isOOM := errors.AsType[*accel.OutOfMemoryError](ErrorOf(s.Alloc(size)))
	Equal(t, isOOM, true)
	return oom
}

// here returns the caller's place as a call site has it, but for the folder.
func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprint(file[strings.LastIndex(file, "/"):], ":", line)
}

func TestCap(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, _ machine, s *accel.Stream) {
		dev := s.Device()
		OK(t, dev.SetMemoryFraction(0.5))
		Must(s.Alloc(30 * mib)).Free()
		held(t, s, 40*mib) // the cache makes way
		oom := refusal(t, s, 20*mib)
		Equal(t, [...]int{oom.Limit, oom.Free, oom.Reserved}, [...]int{50 * mib, 60 * mib, 40 * mib})
		Equal(t, oom.Cause, accel.CauseCap)
		Contains(t, oom.Error(), "50.00 MiB allowed", "from 0.5 to at least 0.6")

		for _, wrong := range []float64{-0.1, 1.1} {
			Fails(t, dev.SetMemoryFraction(wrong), accel.ErrInvalid, "from 0 to 1")
		}
		Equal(t, dev.MemoryFraction(), 0.5)
		OK(t, dev.SetMemoryFraction(0.6)) // as advised
		held(t, s, 20*mib)
	})
}

func TestACapLosesNoByteToRounding(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, _ machine, s *accel.Stream) {
		OK(t, s.Device().SetMemoryFraction(0.58)) // which times 100 is a little under 58, in floating point
		held(t, s, 58*mib)
		Equal(t, refusal(t, s, 1).Limit, 58*mib)
	})
}

func TestAdviceOnACapIsReadable(t *testing.T) {
	_, s := smallDevice(t, "")
	OK(t, s.Device().SetMemoryFraction(1.0/3))
	Contains(t, refusal(t, s, 40*mib).Advice, "hold less, or raise per_process_memory_fraction from 0.3333 to")
}

func TestTheLadderStopsAtTheFirstRungThatHelps(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, m machine, s *accel.Stream) {
		dev := s.Device()
		counts := func() [3]int64 {
			stats := dev.MemoryStats()
			return [...]int64{stats.AllocRetries, stats.Leaks, stats.OOMs}
		}
		lender := Must(dev.NewMemoryPool(accel.MemoryPoolOptions{LendWhenFull: true}))
		defer lender.Close()
		Must(s.WithPool(lender).Alloc(60 * mib)).Free()
		held(t, s, 60*mib)
		Equal(t, counts(), [...]int64{0, 0, 0})

		Must(s.Alloc(30 * mib)).Free()
		m.backend.Device(0).Fail(sim.OutOfMemory, 1)
		Must(s.Alloc(mib)).Free()
		Equal(t, counts(), [...]int64{1, 0, 0})

		Must(s.Alloc(36 * mib)) // dropped
		held(t, s, 36*mib)
		Equal(t, counts(), [...]int64{2, 1, 0})

		Contains(t, refusal(t, s, 36*mib).Advice, "dropped without Free: 36.00 MiB in 1 buffer")
		Equal(t, counts(), [...]int64{3, 1, 1})
	})
}

func TestAdviceComesFromTheState(t *testing.T) {
	// Five holes of 8 MiB lie between live blocks, in a device that is otherwise full.
	fragment := func(t *testing.T, s *accel.Stream) {
		Must(s.Alloc(100 * mib)).Free()
		var holes []*accel.Buffer
		for range 5 {
			holes = append(holes, Must(s.Alloc(8*mib)))
			held(t, s, 12*mib)
		}
		for _, b := range holes {
			b.Free()
		}
	}
	for name, c := range map[string]struct {
		conf    string
		prepare func(*testing.T, machine, *accel.Stream)
		cause   accel.OutOfMemoryCause
		text    string
	}{
		"demand": {"", func(t *testing.T, _ machine, s *accel.Stream) { held(t, s, 80*mib) },
			accel.CauseDemand, "needs 10.00 MiB more than the device has; free buffers sooner, or use smaller ones. Set ACCEL_MEMORY_HISTORY"},
		"fragments": {"policy:pytorch", func(t *testing.T, _ machine, s *accel.Stream) { fragment(t, s) },
			accel.CauseFragmentation, "40.00 MiB more is cached in pieces of at most 8.00 MiB. There is enough, but not in one piece; policy:paged"},
		"rounding": {"roundup_power2_divisions:2", func(t *testing.T, _ machine, s *accel.Stream) { held(t, s, 65*mib) },
			accel.CauseFragmentation, "roundup_power2_divisions"},
		"a pool": {"", func(t *testing.T, _ machine, s *accel.Stream) {
			pool := Must(s.Device().NewMemoryPool(accel.MemoryPoolOptions{}))
			t.Cleanup(pool.Close)
			Must(s.WithPool(pool).Alloc(80 * mib)).Free()
		}, accel.CausePrivatePools, "Private pools keep 80.00 MiB"},
		"a cache kept at the cap": {"policy:pytorch,per_process_memory_fraction:0.4,throw_on_cudamalloc_oom:True",
			func(_ *testing.T, _ machine, s *accel.Stream) { Must(s.Alloc(20 * mib)).Free() }, accel.CauseCap, "call Device.EmptyCache"},
		"another process": {"", func(_ *testing.T, m machine, _ *accel.Stream) { Must(Must(m.backend.Open(0)).Alloc(90 * mib)) },
			accel.CauseOtherProcesses, "but for 90.00 MiB that other processes"},
		"a driver that refuses": {"", func(_ *testing.T, m machine, _ *accel.Stream) { m.backend.Device(0).Fail(sim.OutOfMemory, 100) },
			accel.CauseOtherProcesses, "although it reports that much free"},
	} {
		t.Run(name, func(t *testing.T) {
			m, s := smallDevice(t, c.conf)
			c.prepare(t, m, s)
			oom := refusal(t, s, 30*mib)
			Contains(t, oom.Error(), "tried to allocate 30.00 MiB", c.text)
			Equal(t, oom.Cause, c.cause)
		})
	}

	t.Run("fragments under the paged policy", func(t *testing.T) {
		_, s := smallDevice(t, "policy:paged")
		fragment(t, s)
		held(t, s, 40*mib)
	})
	t.Run("fragments with no virtual memory", func(t *testing.T) {
		s := newMachine(sim.Config{Capacity: 100 * mib, NoVirtualMemory: true}).stream(0)
		fragment(t, s)
		Contains(t, refusal(t, s, 30*mib).Advice, "max_split_size_mb")
	})
}

func TestALeakIsNotBlamedOnItsLastFragments(t *testing.T) {
	s := newMachine(sim.Config{Capacity: 101 * mib}).stream(0)
	held(t, s, mib/2) // the rest of its page and the device's last MiB add up to one more request
	for range 49 {
		held(t, s, 2*mib)
	}
	oom := refusal(t, s, 2*mib)
	Equal(t, oom.Cause, accel.CauseFragmentation)
	Contains(t, oom.Advice, "would hold 99% of the memory that it can have, so look for a leak", "Set ACCEL_MEMORY_HISTORY")
}

func TestAdviceNeverNamesASettingThatIsOn(t *testing.T) {
	for _, c := range []struct {
		setting, conf string
		machine       sim.Config
	}{
		{"paged", "", sim.Config{Capacity: 40 * mib}},
		{"expandable_segments", "policy:pytorch,expandable_segments:True", sim.Config{Capacity: 40 * mib}},
		{"max_split_size_mb", "max_split_size_mb:20", sim.Config{Capacity: 40 * mib, NoVirtualMemory: true}},
	} {
		s := newMachine(c.machine).stream(0)
		OK(t, s.Device().ConfigureAllocator(c.conf))
		var holes []*accel.Buffer
		for range 20 { // half of every page
			holes = append(holes, Must(s.Alloc(mib)))
			held(t, s, mib)
		}
		for _, b := range holes {
			b.Free()
		}
		if oom := refusal(t, s, 4*mib); oom.Cause != accel.CauseFragmentation || oom.Advice == "" || strings.Contains(oom.Error(), c.setting) {
			t.Errorf("with %s on, the cause is %s: %v", c.setting, oom.Cause, oom)
		}
	}
}

func TestTheErrorNamesTheHolders(t *testing.T) {
	_, s := smallDevice(t, "")
	OK(t, s.Device().RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryState}))
	var batches string
	for range 3 {
		var b *accel.Buffer
		b, batches = Must(s.Alloc(10*mib)), here()
		defer b.Free()
	}
	b, weights := Must(s.Alloc(50*mib)), here()
	defer b.Free()

	oom := refusal(t, s, 30*mib)
	Contains(t, oom.Error(), "holds 80.00 MiB (50.00 MiB in 1 buffer from ", weights+", 30.00 MiB in 3 buffers from ", batches+")")
	Equal(t, strings.Contains(oom.Advice, "ACCEL_MEMORY_HISTORY"), false)
	Contains(t, s.Device().MemorySummary(), "paged policy", "20.00 MiB free of 100.00 MiB", "Failures: 1", weights+", 1 buffer")
}

func TestObservers(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, _ machine, s *accel.Stream) {
		dev, hog := s.Device(), Must(s.Alloc(80*mib))
		OK(t, dev.RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryFull}))
		var order []string
		var last snapshot.Event
		stop := dev.OnOutOfMemory(func(*accel.OutOfMemoryError) {
			events := Must(dev.MemorySnapshot()).Devices[0].Events
			order, last = append(order, "snapshot"), events[len(events)-1]
		})
		dev.OnOutOfMemory(func(e *accel.OutOfMemoryError) {
			order = append(order, fmt.Sprint(e.Requested/mib, e.Pinned))
			hog.Free()
			OK(t, dev.EmptyCache(t.Context()))
		})
		Equal(t, refusal(t, s, 30*mib).Cause, accel.CauseDemand)
		Equal(t, [...]int64{int64(last.Action), last.Size, last.Detail.DeviceFree}, [...]int64{int64(snapshot.OutOfMemory), 30 * mib, 20 * mib})
		held(t, s, 30*mib)

		stop()
		stop()
		Fails(t, ErrorOf(dev.AllocPinned(t.Context(), 200*mib)), accel.ErrOutOfMemory, "tried to pin 200.00 MiB")
		Equal(t, slices.Equal(order, []string{"snapshot", "30 false", "200 true"}), true)
	})
}
