package accel_test

import (
	"errors"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestFaultFollowsRangesAcrossDevices(t *testing.T) {
	m := newMachine(sim.Config{})
	a, b := m.stream(0), m.stream(1)
	x, y := filled(a, 4, 1), filled(b, 4, 1)
	part := func(of *accel.Buffer, word int) *accel.Buffer { return Must(of.View(4*word, 4)) }
	m.backend.Device(0).Fail(sim.LaunchFaults, 1)
	OK(t, step(a, Must(x.View(0, 8)), 1, 0))
	OK(t, b.Copy(part(y, 0), part(x, 0)))
	OK(t, b.Copy(part(y, 1), part(x, 2)))
	OK(t, step(b, part(y, 0), 1, 1)) // in place, so it mends nothing
	OK(t, a.Fill(part(x, 0), []byte{0}))

	err := ErrorOf(first(b, part(y, 0)))
	Fails(t, err, accel.ErrFault, "Step on sim:0")
	Fails(t, err, sim.ErrInjected)
	Equal(t, Must(first(b, part(y, 1))), 1)
	Equal(t, Must(first(a, part(x, 0))), 0)
	Fails(t, ErrorOf(first(a, part(x, 1))), accel.ErrFault)
	OK(t, b.Synchronize(t.Context()))

	// Neither the block's next owner nor the queue's inherits the fault.
	x.Free()
	a.Close()
	next := m.stream(0)
	OK(t, ErrorOf(first(next, Must(next.Alloc(16)))))
	OK(t, next.Synchronize(t.Context()))
}

func TestRefusedLaunchFailsAlone(t *testing.T) {
	m := newMachine(sim.Config{})
	s := m.stream(0)
	b := filled(s, 1, 3)
	m.backend.Device(0).Fail(sim.LaunchRefused, 1)
	e, _ := errors.AsType[*accel.Error](step(s, b, 0, 0))
	Equal(t, *e, accel.Error{Op: "Step", Device: "sim:0", Site: e.Site, Call: "simulated launch", Code: 2, Err: e.Err})
	OK(t, step(s, b, 2, 0))
	Equal(t, Must(first(s, b)), 6)
}

func TestLostDeviceWakesItsWaitersAndSparesTheOthers(t *testing.T) {
	m := newMachine(sim.Config{})
	doomed, other := m.stream(0), m.stream(1)
	m.hold(t, doomed)
	x, copied, own := filled(doomed, 1, 1), filled(other, 1, 0), filled(other, 1, 5)
	OK(t, other.Copy(copied, x))
	e := Must(doomed.RecordEvent())
	woken := make(chan error)
	go func() { woken <- e.Synchronize(t.Context()) }()

	m.backend.Device(0).Lose()
	Fails(t, <-woken, accel.ErrDeviceLost)
	Fails(t, step(doomed, x, 1, 1), accel.ErrDeviceLost)
	Fails(t, doomed.Synchronize(t.Context()), accel.ErrDeviceLost)
	Fails(t, ErrorOf(first(other, copied)), accel.ErrDeviceLost)
	Equal(t, Must(first(other, own)), 5)

	x.Free()
	OK(t, doomed.Device().EmptyCache(t.Context()))
	Equal(t, m.backend.Device(0).MemoryInUse(), 0)
}

func TestOrderThroughALostDeviceStillHolds(t *testing.T) {
	m := newMachine(sim.Config{})
	writer, middle, reader := m.stream(0), m.stream(1), m.stream(0)
	x, copied := filled(writer, 1, 1), filled(reader, 1, 0)
	OK(t, writer.Device().Synchronize(t.Context()))
	release := m.hold(t, writer)
	OK(t, step(writer, x, 2, 0))
	OK(t, middle.WaitStream(writer))
	OK(t, reader.WaitStream(middle))
	OK(t, reader.Copy(copied, x))
	Equal(t, reader.Device().StreamStats().InsertedWaits, 1)
	m.backend.Device(1).Lose()
	Equal(t, Must(reader.Query()), false)
	release()
	Equal(t, Must(first(reader, copied)), 2)
}

func TestStridedWriteMendsOnlyItsLike(t *testing.T) {
	m := newMachine(sim.Config{})
	s := m.stream(0)
	x := filled(s, 3, 1)
	ends := func() error {
		return s.Launch(kernels.ConvertKernel.For(dtype.I32, dtype.I32), []int{2}, accel.Strided(x, dtype.I32, 0, []int{2}, []int{2}), accel.Value(5))
	}
	m.backend.Device(0).Fail(sim.LaunchFaults, 1)
	OK(t, ends())
	OK(t, ends())
	Equal(t, Must(first(s, x)), 5)
	m.backend.Device(0).Fail(sim.LaunchFaults, 1)
	OK(t, step(s, x, 1, 0))
	OK(t, ends())
	Fails(t, ErrorOf(first(s, Must(x.View(4, 4)))), accel.ErrFault)
}
