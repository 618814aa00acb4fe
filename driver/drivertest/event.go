package drivertest

import (
	"errors"

	"github.com/accel/accel"
	"github.com/accel/accel/kernel"
)

var eventCases = []testCase{
	{"event/unrecorded", func(t *trial) {
		e := accel.NewEvent(accel.EventOptions{})
		t.require(must(e.Query()) && e.ID() == 0 && e.Device() == nil, "a new event must be complete, with no ID or device")
		t.ok(e.Synchronize(t.ctx))
		t.ok(t.s.WaitEvent(e))
		t.ok(t.s.Record(e))
		second := must(t.s.RecordEvent())
		t.require(e.ID() != 0 && e.ID() != second.ID() && e.Device() == t.dev, "recorded events have IDs %d and %d", e.ID(), second.ID())
	}},

	{"event/synchronize", func(t *trial) {
		t.delay(t.s)
		e := must(t.s.RecordEvent())
		t.ok(e.Synchronize(t.ctx))
		t.require(must(e.Query()) && must(t.s.Query()), "the event or its stream is busy after Synchronize")
	}},

	{"event/elapsed", func(t *trial) {
		timed := accel.EventOptions{Timing: true}
		start := accel.NewEvent(timed)
		middle := accel.NewEvent(timed)
		end := accel.NewEvent(timed)
		t.fails(errorOf(start.Elapsed(end)), accel.ErrInvalid, "recorded")
		t.fails(errorOf(start.Elapsed(must(t.s.RecordEvent()))), accel.ErrInvalid, "Timing")
		for _, e := range []*accel.Event{start, middle, end} {
			t.ok(t.s.Record(e))
			t.delay(t.s)
		}
		t.ok(end.Synchronize(t.ctx))
		if errors.Is(errorOf(start.Elapsed(end)), errors.ErrUnsupported) && t.dev.Accelerator().Dialect() == kernel.OpenCLC {
			t.skip("its OpenCL driver does not time events")
		}
		part := must(start.Elapsed(middle))
		whole := must(start.Elapsed(end))
		t.require(part > 0 && whole > part, "the first of two kernels took %v, and both %v", part, whole)
	}},

	{"event/wait", func(t *trial) { waitsForEvent(t, t.dev) }},

	{"event/wait-across-devices", func(t *trial) { waitsForEvent(t, t.otherDevice()) }},

	{"event/bound-to-device", func(t *trial) {
		t.fails(t.stream(t.otherDevice()).Record(must(t.s.RecordEvent())), accel.ErrInvalid, t.dev.String())
	}},
}

// waitsForEvent has a stream of dev wait for an event that is then recorded again. Strict mode
// keeps accel from ordering the two itself.
func waitsForEvent(t *trial, dev *accel.Device) {
	b := t.filled(t.s, 1000, 1)
	result := t.pinned(4000)
	waiter := t.stream(dev)
	staged := t.pinned(4000)
	dev.SetStrict(true)
	t.delay(t.s)
	t.ok(step(t.s, b, 5, 0))
	t.ok(t.s.Copy(staged, b))
	e := must(t.s.RecordEvent())
	t.ok(waiter.WaitEvent(e))
	t.ok(t.stream(t.dev).Record(e))
	before := dev.StreamStats().InsertedWaits
	t.ok(waiter.Copy(result, staged))
	t.holds("work after an event", waiter, result, 5)
	equal(t, "waits inserted beside the event's", dev.StreamStats().InsertedWaits, before)
}
