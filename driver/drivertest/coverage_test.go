package drivertest_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/driver/drivertest"
	"github.com/accel/accel/internal/ops/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// recordsLaunches notes the ID of each kernel that reaches it.
type recordsLaunches struct {
	driver.Queue
	launched *sync.Map
}

func (q recordsLaunches) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	q.launched.Store(p.Kernel().ID(), true)
	return q.Queue.Launch(p, calls, tag)
}

// tellsLimits is given the kernels of every plan that fits its shared memory.
type tellsLimits struct {
	broken
	sharedMemory int
}

func (b tellsLimits) Open(index int) (_ driver.Device, err error) {
	b.Device, err = b.Backend.Open(index)
	return b, err
}

func (b tellsLimits) Limits() driver.Limits {
	return driver.Limits{GroupSize: 256, SharedMemory: b.sharedMemory, SerialGroups: true, Atomics32: true, Atomics64: true}
}

// UsesLibrary claims the products that an attention would give to a vendor's BLAS.
func (tellsLimits) UsesLibrary(k *kernel.Kernel) bool {
	return slices.Contains(kernels.MixedMatMulKernel, k)
}

func TestEveryBuiltInKernelIsLaunched(t *testing.T) {
	var launched sync.Map
	backend := broken{
		Backend: sim.New(sim.Config{Capacity: 256 << 20}),
		wrap:    func(q driver.Queue) driver.Queue { return recordsLaunches{q, &launched} },
	}
	for _, sharedMemory := range []int{32 << 10, 128 << 10} {
		dev := Must(accel.NewAccelerator(tellsLimits{backend, sharedMemory}).Device(0))
		for result := range drivertest.Check(t.Context(), dev) {
			if result.Status == drivertest.Failed {
				t.Errorf("%s, with %d bytes to share: %s", result.Name, sharedMemory, result.Detail)
			}
		}
	}
	wasLaunched := func(k *kernel.Kernel) bool {
		_, found := launched.Load(k.ID())
		return found
	}
	for _, family := range kernels.AllKernels {
		if !slices.ContainsFunc(family, wasLaunched) {
			t.Errorf("no case launches %s; add one, like those of product.go or plan.go", family[0].Name())
		}
	}
}
