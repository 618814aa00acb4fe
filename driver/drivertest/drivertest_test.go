package drivertest_test

import (
	"errors"
	"maps"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/driver/drivertest"
	. "github.com/accel/accel/internal/testing/testenv"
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

type keepsMemory broken

func (b keepsMemory) Open(index int) (_ driver.Device, err error) {
	b.Device, err = b.Backend.Open(index)
	return b, err
}

func (keepsMemory) Free(driver.Memory) error { return nil }

type hidesItsReason broken

func (b hidesItsReason) Open(index int) (_ driver.Device, err error) {
	b.Device, err = b.Backend.Open(index)
	return b, err
}

func (b hidesItsReason) Alloc(size int) (driver.Memory, error) {
	m, err := b.Device.Alloc(size)
	if err != nil {
		err = errors.New("no")
	}
	return m, err
}

func TestSuiteCatchesBrokenBackends(t *testing.T) {
	wrapping := func(wrap func(driver.Queue) driver.Queue) broken {
		return broken{Backend: sim.New(sim.Config{}), wrap: wrap}
	}
	for name, backend := range map[string]driver.Backend{
		"fault/spoils-only-its-results": wrapping(func(q driver.Queue) driver.Queue { return hidesFaults{q} }),
		"buffer/fill":                   wrapping(func(q driver.Queue) driver.Queue { return fillsBytes{q} }),
		"memory/given-back":             keepsMemory{Backend: sim.New(sim.Config{Capacity: 256 << 20})},
		"memory/refused-by-the-driver":  hidesItsReason{Backend: sim.New(sim.Config{Capacity: 256 << 20})},
		"paging/holes":                  unmapsWhole{broken: wrapping(func(q driver.Queue) driver.Queue { return q }), mapped: map[driver.Span]bool{}},
	} {
		dev := Must(accel.NewAccelerator(backend).Device(0))
		if status := drivertest.CheckCase(t.Context(), dev, name).Status; status != drivertest.Failed {
			t.Errorf("%s is %q on a backend that breaks it", name, status)
		}
	}
}

// unmapsWhole is a backend that can unmap only what one call mapped, as some drivers' handles make it.
type unmapsWhole struct {
	broken
	driver.VirtualMemory
	mapped map[driver.Span]bool
}

func (b unmapsWhole) Open(index int) (driver.Device, error) {
	b.Device = Must(b.Backend.Open(index))
	b.VirtualMemory = b.Device.(driver.VirtualMemory)
	return b, nil
}

func (b unmapsWhole) Map(pages driver.Span) error {
	b.mapped[pages] = true
	return b.VirtualMemory.Map(pages)
}

func (b unmapsWhole) Unmap(pages driver.Span) error {
	for whole := range b.mapped {
		if whole.Memory == pages.Memory && whole.Offset < pages.Offset && pages.Offset < whole.Offset+whole.Size {
			return errors.New("part of a handle")
		}
	}
	maps.DeleteFunc(b.mapped, func(whole driver.Span, _ bool) bool {
		return whole.Memory == pages.Memory && whole.Offset >= pages.Offset
	})
	return b.VirtualMemory.Unmap(pages)
}
