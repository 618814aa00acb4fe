package accel_test

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestContextsScopeTheDeviceAndStreams(t *testing.T) {
	m := newMachine(sim.Config{})
	a, b := m.stream(0), m.stream(1)
	outer := accel.WithStream(t.Context(), a)
	inner := accel.WithStream(outer, b)
	Equal(t, Must(accel.CurrentDevice(inner)), b.Device())
	Equal(t, Must(accel.CurrentStream(inner)), b)
	Equal(t, a.Device().CurrentStream(inner), a)
	Equal(t, Must(accel.CurrentStream(accel.WithDevice(inner, a.Device()))), a)

	Equal(t, Must(accel.CurrentStream(outer)), a)
	Equal(t, b.Device().CurrentStream(outer), b.Device().DefaultStream())
	Equal(t, accel.WithStream(accel.WithDevice(outer, nil), nil), outer)
}

func TestProcessDefaults(t *testing.T) {
	defer accel.SetAccelerator(nil)
	m, ctx := newMachine(sim.Config{}), t.Context()
	s := m.stream(1)
	accel.SetDevice(Must(m.Device(0)))
	Equal(t, Must(accel.CurrentStream(ctx)), Must(m.Device(0)).DefaultStream())
	accel.SetStream(s)
	accel.SetStream(nil)
	Equal(t, Must(accel.CurrentStream(ctx)), s)
	Equal(t, Must(m.Device(accel.Current)), s.Device())
	s.Close()
	Equal(t, Must(accel.CurrentStream(ctx)), s.Device().DefaultStream())
}

func TestOnlySettingChangesWhatIsCurrent(t *testing.T) {
	defer accel.SetAccelerator(nil)
	m, ctx := newMachine(sim.Config{}), t.Context()
	s, other := m.stream(0), m.stream(1)
	accel.SetStream(s)
	accel.SetDevice(nil)
	m.stream(0)
	OK(t, other.Device().Synchronize(ctx))
	ofBuffer := accel.WithDevice(ctx, held(t, other, 4).Device())
	Equal(t, Must(accel.CurrentDevice(ofBuffer)), other.Device())
	Equal(t, Must(accel.CurrentStream(ctx)), s)

	accel.SetStream(other)
	Equal(t, Must(accel.CurrentDevice(ctx)), other.Device())
	accel.SetDevice(s.Device()) // each device remembers its stream
	Equal(t, Must(accel.CurrentStream(ctx)), s)
}

func TestEachAcceleratorHasACurrentDeviceInAContext(t *testing.T) {
	m, other := newMachine(sim.Config{}), newMachine(sim.Config{})
	second := Must(m.Device(1))
	ctx := accel.WithDevice(t.Context(), second)
	Equal(t, Must(m.CurrentDevice(ctx)), second)
	Equal(t, Must(m.CurrentDevice(accel.WithDevice(ctx, Must(other.Device(1))))), second)
	Equal(t, Must(other.CurrentDevice(ctx)), Must(other.Device(0)))
	Equal(t, Must(m.CurrentDevice(t.Context())), Must(m.Device(0)))
}
