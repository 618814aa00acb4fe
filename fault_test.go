package accel_test

import (
	"errors"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
)

func TestFaultFollowsRangesAcrossDevices(t *testing.T) {
	m := newMachine(sim.Config{})
	a, b := m.stream(0), m.stream(1)
	x, y := filled(a, 4, 1), filled(b, 4, 1)
	part := func(of *accel.Buffer, word int) *accel.Buffer { return must(of.View(4*word, 4)) }
	m.backend.Device(0).Fail(sim.LaunchFaults, 1)
	ok(t, step(a, must(x.View(0, 8)), 1, 0))
	ok(t, b.Copy(part(y, 0), part(x, 0)))
	ok(t, b.Copy(part(y, 1), part(x, 2)))
	ok(t, step(b, part(y, 0), 1, 1)) // in place, so it mends nothing
	ok(t, a.Fill(part(x, 0), []byte{0}))

	err := errorOf(first(b, part(y, 0)))
	fails(t, err, accel.ErrFault, "Step on sim:0")
	fails(t, err, sim.ErrInjected)
	equal(t, must(first(b, part(y, 1))), 1)
	equal(t, must(first(a, part(x, 0))), 0)
	fails(t, errorOf(first(a, part(x, 1))), accel.ErrFault)
	ok(t, b.Synchronize(t.Context()))

	// Neither the block's next owner nor the queue's inherits the fault.
	x.Free()
	a.Close()
	next := m.stream(0)
	ok(t, errorOf(first(next, must(next.Alloc(16)))))
	ok(t, next.Synchronize(t.Context()))
}

func TestRefusedLaunchFailsAlone(t *testing.T) {
	m := newMachine(sim.Config{})
	s := m.stream(0)
	b := filled(s, 1, 3)
	m.backend.Device(0).Fail(sim.LaunchRefused, 1)
	e, _ := errors.AsType[*accel.Error](step(s, b, 0, 0))
	equal(t, *e, accel.Error{Op: "Step", Device: "sim:0", Site: e.Site, Call: "simulated launch", Code: 2, Err: e.Err})
	ok(t, step(s, b, 2, 0))
	equal(t, must(first(s, b)), 6)
}

func TestLostDeviceWakesItsWaitersAndSparesTheOthers(t *testing.T) {
	m := newMachine(sim.Config{})
	doomed, other := m.stream(0), m.stream(1)
	m.hold(t, doomed)
	x, copied, own := filled(doomed, 1, 1), filled(other, 1, 0), filled(other, 1, 5)
	ok(t, other.Copy(copied, x))
	e := must(doomed.RecordEvent())
	woken := make(chan error)
	go func() { woken <- e.Synchronize(t.Context()) }()

	m.backend.Device(0).Lose()
	fails(t, <-woken, accel.ErrDeviceLost)
	fails(t, step(doomed, x, 1, 1), accel.ErrDeviceLost)
	fails(t, doomed.Synchronize(t.Context()), accel.ErrDeviceLost)
	fails(t, errorOf(first(other, copied)), accel.ErrDeviceLost)
	equal(t, must(first(other, own)), 5)

	x.Free()
	ok(t, doomed.Device().EmptyCache(t.Context()))
	equal(t, m.backend.Device(0).MemoryInUse(), 0)
}

func TestOrderThroughALostDeviceStillHolds(t *testing.T) {
	m := newMachine(sim.Config{})
	writer, middle, reader := m.stream(0), m.stream(1), m.stream(0)
	x, copied := filled(writer, 1, 1), filled(reader, 1, 0)
	ok(t, writer.Device().Synchronize(t.Context()))
	release := m.hold(t, writer)
	ok(t, step(writer, x, 2, 0))
	ok(t, middle.WaitStream(writer))
	ok(t, reader.WaitStream(middle))
	ok(t, reader.Copy(copied, x))
	equal(t, reader.Device().StreamStats().InsertedWaits, 1)
	m.backend.Device(1).Lose()
	equal(t, must(reader.Query()), false)
	release()
	equal(t, must(first(reader, copied)), 2)
}

func TestStridedWriteMendsOnlyItsLike(t *testing.T) {
	m := newMachine(sim.Config{})
	s := m.stream(0)
	x := filled(s, 3, 1)
	ends := func() error {
		return s.Launch(kernels.ConvertKernel.For(dtype.I32, dtype.I32), []int{2}, accel.Strided(x, dtype.I32, 0, []int{2}, []int{2}), accel.Value(5))
	}
	m.backend.Device(0).Fail(sim.LaunchFaults, 1)
	ok(t, ends())
	ok(t, ends())
	equal(t, must(first(s, x)), 5)
	m.backend.Device(0).Fail(sim.LaunchFaults, 1)
	ok(t, step(s, x, 1, 0))
	ok(t, ends())
	fails(t, errorOf(first(s, must(x.View(4, 4)))), accel.ErrFault)
}
