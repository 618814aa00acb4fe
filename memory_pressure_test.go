package accel_test

import (
	"context"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
)

// cpuStreams returns streams of a device of the test's own, whose queues take host functions.
func cpuStreams() (a, b, c *accel.Stream) {
	d := Must(accel.NewAccelerator(cpu.New("")).Device(0))
	return d.DefaultStream(), Must(d.NewStream(accel.StreamOptions{})), Must(d.NewStream(accel.StreamOptions{}))
}

// stall queues a host function that waits until release is called, or the test ends.
func stall(t *testing.T, s *accel.Stream, uses ...accel.Use) (release func()) {
	t.Helper()
	gate, release := context.WithCancel(context.Background())
	OK(t, s.RunOnHost("stall", func(context.Context, [][]byte, error) error {
		<-gate.Done()
		return nil
	}, uses...))
	t.Cleanup(func() {
		release()
		OK(t, s.Device().Synchronize(context.Background()))
	})
	return release
}

func allocates(s *accel.Stream, size int) func() error {
	return func() error {
		b, err := s.Alloc(size)
		b.Free()
		return err
	}
}

func TestPendingFreesHoldUpNoOtherStream(t *testing.T) {
	m := newMachine(sim.Config{Capacity: 1024 * mib})
	producer, consumer, bystander := m.stream(0), m.stream(0), m.stream(0)
	b := Must(producer.Alloc(100 * mib))
	m.hold(t, consumer)
	OK(t, consumer.Fill(Must(b.View(0, 4)), []byte{1}))
	b.Free()
	Fails(t, allocates(producer.WithContext(cancelled()), 4*mib)(), context.Canceled)
	OK(t, allocates(bystander.WithContext(cancelled()), 4*mib)())
}

func TestAnAllocationGivesUpOnAStalledConsumer(t *testing.T) {
	for _, isDirect := range []bool{true, false} {
		producer, blocked, follower := cpuStreams()
		b := Must(producer.Alloc(300 * mib))
		if isDirect {
			stall(t, blocked, accel.Use{Buffer: b, Reads: true})
		} else {
			stall(t, blocked)
			OK(t, follower.WaitStream(blocked))
			OK(t, follower.Fill(Must(b.View(0, 4)), []byte{1}))
		}
		b.Free()
		Fails(t, allocates(producer.WithContext(cancelled()), 4*mib)(), context.Canceled) // it does give the consumer a chance
		isNotHeldUp(t, "an allocation", allocates(producer, 4*mib))
		OK(t, allocates(producer.WithContext(cancelled()), 8*mib)()) // but only one
	}
}

func TestMakingRoomGoesAroundAStalledStream(t *testing.T) {
	for _, conf := range []string{"policy:pytorch", "policy:pytorch,garbage_collection_threshold:0.1"} {
		s, blocked, other := cpuStreams()
		d := s.Device()
		OK(t, d.ConfigureAllocator(conf))
		OK(t, d.SetMemoryFraction(float64(100*mib)/float64(d.Properties().TotalMemory)))
		pending, own, idle := Must(s.Alloc(12*mib)), Must(blocked.Alloc(12*mib)), Must(s.Alloc(60*mib))
		stall(t, blocked, accel.Use{Buffer: pending, Reads: true}, accel.Use{Buffer: own, Reads: true})
		pending.Free()
		own.Free()
		idle.Free()
		isNotHeldUp(t, "an allocation under "+conf, allocates(other, 70*mib))
	}
}
