package accel_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/core/hazard"
)

func TestWaitsHoldTheStreamAndNotTheHost(t *testing.T) {
	m := newMachine(sim.Config{})
	busy, byEvent, byStream, free := m.stream(0), m.stream(1), m.stream(0), m.stream(0)
	release := m.hold(t, busy)
	start, end := accel.NewEvent(accel.EventOptions{Timing: true}), accel.NewEvent(accel.EventOptions{Timing: true})
	equal(t, start.String(), "uninitialized event")
	ok(t, busy.Record(start))
	ok(t, busy.Record(end))
	ok(t, byEvent.WaitEvent(end))
	ok(t, byStream.WaitStream(busy))

	equal(t, must(first(free, filled(free, 1, 3))), 3)
	equal(t, must(busy.Query()) || must(byEvent.Query()) || must(byStream.Query()) || must(end.Query()), false)
	fails(t, errorOf(start.Elapsed(end)), accel.ErrNotReady)
	fails(t, byEvent.Synchronize(cancelled()), context.Canceled)
	fails(t, end.Synchronize(cancelled()), context.Canceled)

	release()
	ok(t, byEvent.Synchronize(t.Context()))
	ok(t, byStream.Synchronize(t.Context()))
	ok(t, errorOf(start.Elapsed(end)))
}

func TestEventCoversOnlyEarlierWork(t *testing.T) {
	m := newMachine(sim.Config{})
	s, waiter := m.stream(0), m.stream(0)
	release := m.hold(t, s)
	e := must(s.RecordEvent())
	m.hold(t, s)
	ok(t, waiter.WaitEvent(e))
	ok(t, s.Record(e)) // moves the event, and not the wait
	release()
	ok(t, waiter.Synchronize(t.Context()))
	equal(t, must(e.Query()), false)
	e.Close()
	fails(t, waiter.WaitEvent(e), accel.ErrFreed)
}

func TestWaitStreamCoversOnlyEarlierWorkOfAnotherDevice(t *testing.T) {
	m := newMachine(sim.Config{})
	s, waiter := must(m.Device(0)).DefaultStream(), must(m.Device(1)).DefaultStream()
	equal(t, s.Equal(waiter) || s.Equal(nil) || !s.Equal(s.WithContext(t.Context())), false)
	release := m.hold(t, s)
	ok(t, waiter.WaitStream(s))
	m.hold(t, s)
	equal(t, must(waiter.Query()), false)
	release()
	ok(t, waiter.Synchronize(t.Context()))
	equal(t, must(s.Query()), false)
}

func TestInsertedWaitsAreCountedOnce(t *testing.T) {
	m := newMachine(sim.Config{})
	a, b := m.stream(0), m.stream(0)
	release := m.hold(t, a)
	x, y := filled(a, 4, 1), filled(a, 4, 2)
	ok(t, step(b, x, 5, 0))
	ok(t, step(b, y, 5, 0)) // the first wait covers it
	equal(t, a.Device().StreamStats().InsertedWaits, 1)
	equal(t, must(b.Query()), false)
	release()
	equal(t, must(first(b, y)), 10)
}

func TestStrictModeFindsARaceThatHasFinished(t *testing.T) {
	m := newMachine(sim.Config{})
	a, b := m.stream(0), m.stream(0)
	a.Device().SetStrict(true)
	x, other := filled(a, 4, 1), filled(a, 4, 1)
	for range 2 * hazard.MaxInFlight { // back-pressure waits for the fill, unknown to the program
		ok(t, step(a, other, 1, 0))
	}
	fails(t, step(b, x, 1, 0), accel.ErrRace, "Stream.Fill", "Step", "main_test.go")
	ok(t, a.Synchronize(t.Context()))
	ok(t, step(b, x, 1, 0))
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
	fails(t, step(impatient, b, 1, 1), context.Canceled)
	release()
	ok(t, step(s, b, 1, 1))
	equal(t, must(first(s, b)), queued+1)
}

func TestOpenStreamsNeverAlias(t *testing.T) {
	m := newMachine(sim.Config{})
	for range 40 {
		m.hold(t, m.stream(0))
	}
	s := m.stream(0)
	equal(t, must(first(s, filled(s, 1, 9))), 9)
}

func TestManyShortStreamsKeepMemoryFlat(t *testing.T) {
	dev := must(newMachine(sim.Config{}).Device(0))
	for range 20_000 {
		s := must(dev.NewStream(accel.StreamOptions{}))
		filled(s, 16, 1).Free()
		s.Close()
	}
	ok(t, dev.Synchronize(t.Context()))
	if reserved := dev.MemoryStats().ReservedBytes.All.Peak; reserved > 65*2*mib {
		t.Fatalf("short streams took %s", bytesize.Format(reserved))
	}
}

func TestDroppedStreamIsClosed(t *testing.T) {
	m := newMachine(sim.Config{})
	id := m.stream(0).ID()
	runtime.GC()
	fails(t, errorOf(must(m.Device(0)).Stream(id)), accel.ErrInvalid)
}

func TestWorkAcrossAccelerators(t *testing.T) {
	here, there := newMachine(sim.Config{}).stream(0), must(accel.OpenDevice("cpu")).DefaultStream()
	src, dst := filled(there, mib, 7), filled(here, mib, 0)
	defer src.Free()
	ok(t, here.WaitEvent(must(there.RecordEvent())))
	ok(t, here.Copy(dst, src))
	ok(t, step(here, dst, 2, 0))
	ok(t, here.Copy(src, dst))
	equal(t, must(first(there, must(src.View(4*mib-4, 4)))), 14)
}

func TestStrictModeSeesThroughReusedQueuesAndManyRanges(t *testing.T) {
	m := newMachine(sim.Config{})
	a := m.stream(0)
	a.Device().SetStrict(true)
	x := must(a.Alloc(4 * 20))
	for i := range 20 {
		ok(t, a.Fill(must(x.View(4*i, 4)), []byte{1}))
	}
	other := filled(a, 1, 1)
	for range 2 * hazard.MaxInFlight {
		ok(t, step(a, other, 1, 0))
	}
	a.Close()
	for i := range 20 {
		fails(t, step(m.stream(0), must(x.View(4*i, 4)), 1, 0), accel.ErrRace)
	}
}
