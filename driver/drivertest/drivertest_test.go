package drivertest_test

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/driver/drivertest"
	. "github.com/accel/accel/internal/testenv"
)

// broken is a backend whose queues are wrapped.
type broken struct {
	driver.Backend
	driver.Device
	wrap func(driver.Queue) driver.Queue
}

func (b broken) Open(index int) (_ driver.Device, err error) {
	b.Device, err = b.Backend.Open(index)
	return b, err
}

func (b broken) NewQueue(priority int) (driver.Queue, error) {
	return b.wrap(Must(b.Device.NewQueue(priority))), nil
}

type hidesFaults struct{ driver.Queue }

func (hidesFaults) Faults() ([]driver.Fault, error) { return nil, nil }

type fillsBytes struct{ driver.Queue }

func (q fillsBytes) Fill(dst driver.Span, pattern uint64, _ int) error {
	return q.Queue.Fill(dst, pattern, 1)
}

func TestSuiteCatchesBrokenBackends(t *testing.T) {
	for name, wrap := range map[string]func(driver.Queue) driver.Queue{
		"fault/spoils-only-its-results": func(q driver.Queue) driver.Queue { return hidesFaults{q} },
		"buffer/fill":                   func(q driver.Queue) driver.Queue { return fillsBytes{q} },
	} {
		dev := Must(accel.NewAccelerator(broken{Backend: sim.New(sim.Config{}), wrap: wrap}).Device(0))
		var status drivertest.Status
		for result := range drivertest.Check(t.Context(), dev) {
			if result.Name == name {
				status = result.Status
				break
			}
		}
		if status != drivertest.Failed {
			t.Errorf("%s is %q on a backend that breaks it", name, status)
		}
	}
}
