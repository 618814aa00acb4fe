package accel_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/core/hazard"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestWaitsHoldTheStreamAndNotTheHost(t *testing.T) {
	m := newMachine(sim.Config{})
	busy, byEvent, byStream, free := m.stream(0), m.stream(1), m.stream(0), m.stream(0)
	release := m.hold(t, busy)
	start, end := accel.NewEvent(accel.EventOptions{Timing: true}), accel.NewEvent(accel.EventOptions{Timing: true})
	Equal(t, start.String(), "uninitialized event")
	OK(t, busy.Record(start))
	OK(t, busy.Record(end))
	OK(t, byEvent.WaitEvent(end))
	OK(t, byStream.WaitStream(busy))

	Equal(t, Must(first(free, filled(free, 1, 3))), 3)
	Equal(t, Must(busy.Query()) || Must(byEvent.Query()) || Must(byStream.Query()) || Must(end.Query()), false)
	Fails(t, ErrorOf(start.Elapsed(end)), accel.ErrNotReady)
	Fails(t, byEvent.Synchronize(cancelled()), context.Canceled)
	Fails(t, end.Synchronize(cancelled()), context.Canceled)

	release()
	OK(t, byEvent.Synchronize(t.Context()))
	OK(t, byStream.Synchronize(t.Context()))
	OK(t, ErrorOf(start.Elapsed(end)))
}

func TestEventCoversOnlyEarlierWork(t *testing.T) {
	m := newMachine(sim.Config{})
	s, waiter := m.stream(0), m.stream(0)
	release := m.hold(t, s)
	e := Must(s.RecordEvent())
	m.hold(t, s)
	OK(t, waiter.WaitEvent(e))
	OK(t, s.Record(e)) // moves the event, and not the wait
	release()
	OK(t, waiter.Synchronize(t.Context()))
	Equal(t, Must(e.Query()), false)
	e.Close()
	Fails(t, waiter.WaitEvent(e), accel.ErrFreed)
}

func TestWaitStreamCoversOnlyEarlierWorkOfAnotherDevice(t *testing.T) {
	m := newMachine(sim.Config{})
	s, waiter := Must(m.Device(0)).DefaultStream(), Must(m.Device(1)).DefaultStream()
	Equal(t, s.Equal(waiter) || s.Equal(nil) || !s.Equal(s.WithContext(t.Context())), false)
	release := m.hold(t, s)
	OK(t, waiter.WaitStream(s))
	m.hold(t, s)
	Equal(t, Must(waiter.Query()), false)
	release()
	OK(t, waiter.Synchronize(t.Context()))
	Equal(t, Must(s.Query()), false)
}

func TestInsertedWaitsAreCountedOnce(t *testing.T) {
	m := newMachine(sim.Config{})
	a, b := m.stream(0), m.stream(0)
	release := m.hold(t, a)
	x, y := filled(a, 4, 1), filled(a, 4, 2)
	OK(t, step(b, x, 5, 0))
	OK(t, step(b, y, 5, 0)) // the first wait covers it
	Equal(t, a.Device().StreamStats().InsertedWaits, 1)
	Equal(t, Must(b.Query()), false)
	release()
	Equal(t, Must(first(b, y)), 10)
}

func TestStrictModeFindsARaceThatHasFinished(t *testing.T) {
	m := newMachine(sim.Config{})
	a, b := m.stream(0), m.stream(0)
	a.Device().SetStrict(true)
	x, other := filled(a, 4, 1), filled(a, 4, 1)
	for range 2 * hazard.MaxInFlight { // back-pressure waits for the fill, unknown to the program
		OK(t, step(a, other, 1, 0))
	}
	Fails(t, step(b, x, 1, 0), accel.ErrRace, "Stream.Fill", "Step", "main_test.go")
	OK(t, a.Synchronize(t.Context()))
	OK(t, step(b, x, 1, 0))
}

func TestProducerIsSlowedDown(t *testing.T) {
	m := newMachine(sim.Config{})
	s := m.stream(0)
	release := m.hold(t, s)
	b, queued := filled(s, 1, 0), uint32(0)
	impatient := s.WithContext(cancelled())
	for ; step(impatient, b, 1, 1) == nil; queued++ {
		if queued > 2*hazard.MaxInFlight {
			t.Fatal("the queue grows without bound")
		}
	}
	Fails(t, step(impatient, b, 1, 1), context.Canceled)
	release()
	OK(t, step(s, b, 1, 1))
	Equal(t, Must(first(s, b)), queued+1)
}

func TestOpenStreamsNeverAlias(t *testing.T) {
	m := newMachine(sim.Config{})
	for range 40 {
		m.hold(t, m.stream(0))
	}
	s := m.stream(0)
	Equal(t, Must(first(s, filled(s, 1, 9))), 9)
}

func TestManyShortStreamsKeepMemoryFlat(t *testing.T) {
	dev := Must(newMachine(sim.Config{}).Device(0))
	for range 20_000 {
		s := Must(dev.NewStream(accel.StreamOptions{}))
		filled(s, 16, 1).Free()
		s.Close()
	}
	OK(t, dev.Synchronize(t.Context()))
	if reserved := dev.MemoryStats().ReservedBytes.All.Peak; reserved > 65*2*mib {
		t.Fatalf("short streams took %s", bytesize.Format(reserved))
	}
}

func TestDroppedStreamIsClosed(t *testing.T) {
	m := newMachine(sim.Config{})
	id := m.stream(0).ID()
	runtime.GC()
	Fails(t, ErrorOf(Must(m.Device(0)).Stream(id)), accel.ErrInvalid)
}

func TestWorkAcrossAccelerators(t *testing.T) {
	here, there := newMachine(sim.Config{}).stream(0), Must(accel.OpenDevice("cpu")).DefaultStream()
	src, dst := filled(there, mib, 7), filled(here, mib, 0)
	defer src.Free()
	OK(t, here.WaitEvent(Must(there.RecordEvent())))
	OK(t, here.Copy(dst, src))
	OK(t, step(here, dst, 2, 0))
	OK(t, here.Copy(src, dst))
	Equal(t, Must(first(there, Must(src.View(4*mib-4, 4)))), 14)
}

func TestStrictModeSeesThroughReusedQueuesAndManyRanges(t *testing.T) {
	m := newMachine(sim.Config{})
	a := m.stream(0)
	a.Device().SetStrict(true)
	x := Must(a.Alloc(4 * 20))
	for i := range 20 {
		OK(t, a.Fill(Must(x.View(4*i, 4)), []byte{1}))
	}
	other := filled(a, 1, 1)
	for range 2 * hazard.MaxInFlight {
		OK(t, step(a, other, 1, 0))
	}
	a.Close()
	for i := range 20 {
		Fails(t, step(m.stream(0), Must(x.View(4*i, 4)), 1, 0), accel.ErrRace)
	}
}
