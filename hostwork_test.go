package accel_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testing/testenv"
)

// plainBackend has queues with no optional interface.
type plainBackend struct{ driver.Backend }

type plainDevice struct{ driver.Device }

func (b plainBackend) Open(index int) (driver.Device, error) {
	d, err := b.Backend.Open(index)
	return plainDevice{d}, err
}

func (d plainDevice) NewQueue(priority int) (driver.Queue, error) {
	q, err := d.Device.NewQueue(priority)
	return struct{ driver.Queue }{q}, err
}

func onEachHostPath(t *testing.T, test func(t *testing.T, m machine)) {
	t.Run("queued", func(t *testing.T) { test(t, newMachine(sim.Config{})) })
	t.Run("fallback", func(t *testing.T) {
		backend := sim.New(sim.Config{})
		test(t, machine{accel.NewAccelerator(plainBackend{backend}), backend})
	})
}

func pinnedCopy(t *testing.T, s *accel.Stream, b *accel.Buffer) *accel.Buffer {
	pinned := Must(s.Device().AllocPinned(t.Context(), b.Size()))
	OK(t, s.Copy(pinned, b))
	return pinned
}

func increment(_ context.Context, bytes [][]byte, _ error) error {
	bytes[0][0]++
	return nil
}

func TestHostWorkIsOrderedLikeAKernel(t *testing.T) {
	onEachHostPath(t, func(t *testing.T, m machine) {
		s, other := m.stream(0), m.stream(0)
		pinned := pinnedCopy(t, other, filled(other, 1, 7))
		OK(t, s.RunOnHost("increment", increment, accel.Use{Buffer: pinned, Reads: true, Writes: true}))
		Equal(t, Must(first(other, pinned)), 8)
	})
}

func TestFailedHostWorkSpoilsWhatItWrote(t *testing.T) {
	onEachHostPath(t, func(t *testing.T, m machine) {
		s, broken := m.stream(0), errors.New("no route")
		spoiled, derived := pinnedCopy(t, s, filled(s, 1, 1)), pinnedCopy(t, s, filled(s, 1, 2))
		OK(t, s.RunOnHost("fetch", func(context.Context, [][]byte, error) error { return broken }, accel.Use{Buffer: spoiled, Writes: true}))
		var told error
		OK(t, s.RunOnHost("derive", func(_ context.Context, _ [][]byte, inputFault error) error {
			told = inputFault
			return nil
		}, accel.Use{Buffer: spoiled, Reads: true}, accel.Use{Buffer: derived, Writes: true}))

		Fails(t, ErrorOf(first(s, derived)), broken, "fetch")
		Fails(t, told, accel.ErrFault, "fetch")
		Fails(t, s.Synchronize(t.Context()), broken)
		OK(t, s.RunOnHost("mend", increment, accel.Use{Buffer: derived, Writes: true}))
		Equal(t, Must(first(s, derived)), 3)

		OK(t, s.RunOnHost("explode", func(context.Context, [][]byte, error) error { panic("boom") }))
		Fails(t, s.Synchronize(t.Context()), accel.ErrFault, "explode", "boom")
	})
}

func TestBlockedHostWorkHoldsNoWorkerAndNoEarlierResult(t *testing.T) {
	cpu, release := Must(accel.OpenDevice("cpu")), make(chan struct{})
	var streams []*accel.Stream
	var earlier *accel.Buffer
	for range runtime.GOMAXPROCS(0) + 1 {
		s := Must(cpu.NewStream(accel.StreamOptions{}))
		defer s.Close()
		streams, earlier = append(streams, s), filled(s, 1, 5)
		defer earlier.Free()
		OK(t, s.RunOnHost("block", func(context.Context, [][]byte, error) error { <-release; return nil }))
	}
	Equal(t, Must(first(cpu.DefaultStream(), earlier)), 5)
	Equal(t, Must(streams[0].Query()), false)
	close(release)
	OK(t, streams[0].RunOnHost("increment", increment, accel.Use{Buffer: earlier, Reads: true, Writes: true}))
	Equal(t, Must(first(cpu.DefaultStream(), earlier)), 6)
	OK(t, cpu.Synchronize(t.Context()))
}

func TestHostWorkRefusesBadArguments(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	onDevice := filled(s, 2, 0)
	pinned := pinnedCopy(t, s, onDevice)
	Fails(t, s.RunOnHost("work", nil), accel.ErrInvalid, "nil")
	Fails(t, s.RunOnHost("work", increment, accel.Use{Buffer: onDevice, Reads: true}), accel.ErrInvalid, "pinned")
	Fails(t, s.RunOnHost("work", increment, accel.Use{Buffer: pinned}), accel.ErrInvalid, "neither")
	Fails(t, s.RunOnHost("work", increment, accel.Use{Buffer: pinned, Reads: true},
		accel.Use{Buffer: Must(pinned.View(4, 4)), Writes: true}), accel.ErrOverlap, "argument 1")
	pinned.Free()
	Fails(t, s.RunOnHost("work", increment, accel.Use{Buffer: pinned, Reads: true}), accel.ErrFreed)
}

func TestAHostFunctionThatEndsItsGoroutineIsAFault(t *testing.T) {
	s := Must(accel.OpenDevice("cpu")).DefaultStream()
	for range runtime.GOMAXPROCS(0) + 1 { // each once took a worker with it
		OK(t, s.RunOnHost("leave", func(context.Context, [][]byte, error) error {
			runtime.Goexit()
			return nil
		}))
		Fails(t, s.Synchronize(t.Context()), accel.ErrFault, "leave", "Goexit")
	}
}
