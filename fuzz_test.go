package accel_test

import (
	"bytes"
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

func FuzzDeviceName(f *testing.F) {
	for _, name := range []string{"cpu", "cpu:0", "mps:2147483647", "cpu:01", "cpu:-1", "CPU: 1", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if parsed, err := accel.ParseDeviceName(name); err != nil {
			Fails(t, err, accel.ErrInvalid)
		} else if parsed.String() != name || parsed.Backend == "" || parsed.Index < accel.Current {
			t.Fatalf("%q is %+v", name, parsed)
		}
	})
}

// FuzzGeneratorStates gives the bytes to a device's generator, and lays them over the start of a host generator's state.
func FuzzGeneratorStates(f *testing.F) {
	used := accel.NewHostGenerator(1)
	used.Uint64()
	f.Add(accel.NewGenerator(7).State())
	f.Add([]byte("a seed.."))
	f.Add(used.State()[:32])
	f.Fuzz(func(t *testing.T, start []byte) {
		device := accel.NewGenerator(3)
		device.Advance(5)
		checkSetState(t, device, start)

		host := accel.NewHostGenerator(3)
		checkSetState(t, host, append(bytes.Clone(start), host.State()[min(len(start), len(host.State())):]...))
		twin := accel.NewHostGenerator(4)
		OK(t, twin.SetState(host.State()))
		for range 700 { // past two refills
			if host.Uint64() != twin.Uint64() {
				t.Fatal("one state gives two sequences")
			}
		}
		OK(t, twin.SetState(host.State()))
	})
}

func checkSetState(t *testing.T, g interface {
	State() []byte
	SetState([]byte) error
}, state []byte) {
	before := g.State()
	if err := g.SetState(state); err != nil {
		Fails(t, err, accel.ErrInvalid)
		if !bytes.Equal(g.State(), before) {
			t.Fatalf("the state changed after %v", err)
		}
	} else if kept := min(len(state), 24); !bytes.Equal(g.State()[:kept], state[:kept]) { // padding further on is dropped
		t.Fatalf("%x was set, and the state is %x", state, g.State())
	}
}
