package accel_test

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
)

func TestContextsScopeTheDeviceAndStreams(t *testing.T) {
	m := newMachine(sim.Config{})
	a, b := m.stream(0), m.stream(1)
	outer := accel.WithStream(t.Context(), a)
	inner := accel.WithStream(outer, b)
	equal(t, must(accel.CurrentDevice(inner)), b.Device())
	equal(t, must(accel.CurrentStream(inner)), b)
	equal(t, a.Device().CurrentStream(inner), a)
	equal(t, must(accel.CurrentStream(accel.WithDevice(inner, a.Device()))), a)

	equal(t, must(accel.CurrentStream(outer)), a)
	equal(t, b.Device().CurrentStream(outer), b.Device().DefaultStream())
	equal(t, accel.WithStream(accel.WithDevice(outer, nil), nil), outer)
}

func TestProcessDefaults(t *testing.T) {
	defer accel.SetAccelerator(nil)
	m, ctx := newMachine(sim.Config{}), t.Context()
	s := m.stream(1)
	accel.SetDevice(must(m.Device(0)))
	equal(t, must(accel.CurrentStream(ctx)), must(m.Device(0)).DefaultStream())
	accel.SetStream(s)
	accel.SetStream(nil)
	equal(t, must(accel.CurrentStream(ctx)), s)
	equal(t, must(m.Device(accel.Current)), s.Device())
	s.Close()
	equal(t, must(accel.CurrentStream(ctx)), s.Device().DefaultStream())
}

func TestOnlySettingChangesWhatIsCurrent(t *testing.T) {
	defer accel.SetAccelerator(nil)
	m, ctx := newMachine(sim.Config{}), t.Context()
	s, other := m.stream(0), m.stream(1)
	accel.SetStream(s)
	accel.SetDevice(nil)
	m.stream(0)
	ok(t, other.Device().Synchronize(ctx))
	ofBuffer := accel.WithDevice(ctx, held(t, other, 4).Device())
	equal(t, must(accel.CurrentDevice(ofBuffer)), other.Device())
	equal(t, must(accel.CurrentStream(ctx)), s)

	accel.SetStream(other)
	equal(t, must(accel.CurrentDevice(ctx)), other.Device())
	accel.SetDevice(s.Device()) // each device remembers its stream
	equal(t, must(accel.CurrentStream(ctx)), s)
}
