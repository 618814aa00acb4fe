package accel_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

func makeBuffer(s *accel.Stream) *accel.Buffer { return Must(s.Alloc(1000)) }

func freeBuffer(b *accel.Buffer) { b.Free() }

func innermost(stack *snapshot.Stack) string {
	if stack == nil {
		return "-"
	}
	return strings.TrimPrefix(filepath.Ext(stack.Frames[0].Function), ".")
}

// recorded describes the first block, and then each event.
func recorded(dev *accel.Device) string {
	d := Must(dev.MemorySnapshot()).Devices[0]
	text := innermost(d.Segments[0].Blocks[0].Stack)
	for _, e := range d.Events {
		text += fmt.Sprintf(" %s:%s", e.Action, innermost(e.Stack))
	}
	return text
}

func TestHistoryKeepsWhatWasAskedFor(t *testing.T) {
	full, skip := accel.HistoryFull, []snapshot.Action{snapshot.SegmentMap, snapshot.FreeRequested}
	for want, options := range map[string]accel.HistoryOptions{
		"-":          {},
		"makeBuffer": {Mode: accel.HistoryState},
		"makeBuffer segment_map:makeBuffer alloc:makeBuffer alloc:makeBuffer free_requested:freeBuffer free_completed:freeBuffer": {Mode: full},

		"makeBuffer alloc:makeBuffer alloc:makeBuffer free_completed:makeBuffer": {Mode: full, Skip: skip, Stacks: accel.AllocStacks},
		"makeBuffer alloc:- alloc:- free_completed:-":                            {Mode: full, Skip: skip, Stacks: accel.StateStacks},
		"- free_requested:- free_completed:-":                                    {Mode: full, MaxEvents: 2, Stacks: accel.NoStacks},
	} {
		_, s := smallDevice(t, "")
		OK(t, s.Device().RecordMemoryHistory(options))
		kept := makeBuffer(s)
		freeBuffer(makeBuffer(s))
		Equal(t, recorded(s.Device()), want)
		kept.Free()
	}
}

func TestTheRingIsBounded(t *testing.T) {
	_, s := smallDevice(t, "")
	dev, options := s.Device(), accel.HistoryOptions{Mode: accel.HistoryFull, MaxEvents: 6, StackDepth: 1}
	OK(t, dev.RecordMemoryHistory(options))
	for size := 1; size <= 100; size++ {
		dev.LabelMemoryHistory(fmt.Sprint("step ", size))
		Must(s.Alloc(size)).Free()
	}
	d := Must(dev.MemorySnapshot()).Devices[0]
	oldest := d.Events[0]
	Equal(t, fmt.Sprint(len(d.Events), d.DroppedEvents, oldest.Action, oldest.Size, len(oldest.Stack.Frames)), "6 295 alloc 99 1")
	Equal(t, oldest.Detail.UserMetadata, "step 99")
	Equal(t, len(Must(dev.MemoryState()).Devices[0].Events), 0)

	options.MaxEvents = 2
	OK(t, dev.RecordMemoryHistory(options))
	Equal(t, recorded(dev), "- free_completed:TestTheRingIsBounded snapshot:-")
	options.Clear = true
	OK(t, dev.RecordMemoryHistory(options))
	Equal(t, recorded(dev), "-")

	for _, wrong := range []accel.HistoryOptions{{Mode: 9}, {Stacks: 9}, {StackDepth: 2000}, {MaxEvents: -1}, {Skip: []snapshot.Action{99}}} {
		Fails(t, dev.RecordMemoryHistory(wrong), accel.ErrInvalid)
	}
}

func TestHistoryAllocatesNothingOnceItsRingIsFull(t *testing.T) {
	_, s := smallDevice(t, "")
	allocations := func() float64 { return testing.AllocsPerRun(100, func() { freeBuffer(makeBuffer(s)) }) }
	off := allocations()
	OK(t, s.Device().RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryFull, MaxEvents: 2}))
	Equal(t, allocations(), off)
}

func TestASnapshotSurvivesItsFile(t *testing.T) {
	t.Setenv("ACCEL_MEMORY_HISTORY", " Full ")
	m := newMachine(sim.Config{Devices: 3})
	for _, index := range []int{2, 0} {
		s := m.stream(index)
		OK(t, s.Device().ConfigureAllocator("per_process_memory_fraction:0.5,policy:"+string(policies[index/2])))
		held(t, s, 3*mib)
		Must(s.Alloc(100)).Free()
	}
	taken, path := Must(m.MemorySnapshot()), filepath.Join(t.TempDir(), "memory.pickle")
	Equal(t, fmt.Sprint(taken.Backend, taken.Devices[0].Index, taken.Devices[1].Index, len(taken.Devices[1].Events)), "sim0 2 6")
	OK(t, taken.WriteFile(path))
	Equal(t, cmp.Diff(taken, Must(snapshot.ReadFile(path))), "")

	t.Setenv("ACCEL_MEMORY_HISTORY", "all")
	Fails(t, ErrorOf(m.Device(1)), nil, "ACCEL_MEMORY_HISTORY=all", "off, state, full")
}

func TestLeaksSayWhereTheyWereMade(t *testing.T) {
	for _, mode := range []accel.HistoryMode{accel.HistoryState, accel.HistoryOff} {
		_, s := smallDevice(t, "")
		dev, site := s.Device(), ""
		OK(t, dev.RecordMemoryHistory(accel.HistoryOptions{Mode: mode}))
		for _, count := range []int64{1, 3} {
			for range count {
				_, site = Must(s.Alloc(1000)), here()
			}
			for want := dev.MemoryStats().Allocation.All.Allocated; dev.MemoryStats().Leaks < want; {
				runtime.GC()
			}
		}
		// With history off it takes one leak to raise suspicion.
		named := 3 + int(mode)
		Equal(t, dev.Leaks()[0].Bytes, 1000*named)
		Contains(t, dev.MemorySummary(), "Dropped without Free", fmt.Sprintf("%s, %d buffers", site, named))
		Equal(t, dev.MemoryStats().AllocatedBytes.All.Current, 0)
		dev.ResetAccumulatedMemoryStats()
		Equal(t, len(dev.Leaks()), 0)
	}
}
