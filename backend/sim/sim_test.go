package sim_test

import (
	"runtime/debug"
	"testing"
	"time"
	"unsafe"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/driver/drivertest"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestConformance(t *testing.T) {
	for name, config := range map[string]sim.Config{
		"default":            {},
		"delays, no peering": {Devices: 3, MaxDelay: 100 * time.Microsecond, Seed: 7, NoPeerAccess: true},
	} {
		t.Run(name, func(t *testing.T) { drivertest.Run(t, Must(accel.NewAccelerator(sim.New(config)).Device(1))) })
	}
}

var sink byte

func TestHostCannotTouchDeviceMemory(t *testing.T) {
	b := Must(Must(accel.OpenDevice("sim:0")).DefaultStream().Alloc(16))
	defer b.Free()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() == nil {
			t.Error("the host read device memory")
		}
	}()
	address := uintptr(b.Address())
	sink = **(**byte)(unsafe.Pointer(&address))
}

func TestQueueRefusesMemoryThatItCannotReach(t *testing.T) {
	backend := sim.New(sim.Config{})
	here, there := Must(backend.Open(0)), Must(backend.Open(1))
	q, own, foreign := Must(here.NewQueue(0)), Must(here.Alloc(512)), Must(there.Alloc(512))
	Fails(t, q.Fill(driver.Span{Memory: foreign, Size: 8}, 0, 1), nil, "cannot reach")
	Fails(t, q.Fill(driver.Span{Memory: own, Offset: 510, Size: 8}, 0, 1), nil, "outside")
	OK(t, here.Free(own))
	Fails(t, q.Fill(driver.Span{Memory: own, Size: 8}, 0, 1), nil, "freed")
}
