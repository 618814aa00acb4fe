package sim

import (
	"fmt"
	"math/rand/v2"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/queue"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// opened is the driver's side of a [Device].
type opened struct{ *Device }

func (d opened) Properties() driver.Properties {
	return driver.Properties{
		Name:            "Simulated device",
		Vendor:          "accel",
		UUID:            fmt.Sprintf("00000000-0000-4000-8000-%012x", d.index),
		Capability:      driver.Capability{Major: 1},
		TotalMemory:     d.config.Capacity,
		ComputeUnits:    1,
		DTypes:          dtype.All(),
		LowestPriority:  workers.LowestPriority,
		HighestPriority: workers.HighestPriority,
	}
}

func (opened) Limits() driver.Limits { return exec.Limits }

func (d opened) CanAccessPeer(int) bool { return !d.config.NoPeerAccess }

func (d opened) NewQueue(priority int) (driver.Queue, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lost != nil {
		return nil, d.lost
	}
	q := queue.New(priority, func(m driver.Memory) []byte { return memoryOf(m).contents.Bytes() })
	d.queues = append(d.queues, q)
	delays := rand.New(rand.NewPCG(d.config.Seed, uint64(d.index)<<32|uint64(len(d.queues))))
	return &simQueue{Queue: q, device: d.Device, delays: delays}, nil
}

func (d opened) NewEvent(timing bool) (driver.Event, error) { return queue.NewEvent(timing), nil }

func (d opened) Load(k *kernel.Kernel, _ string) (driver.Program, error) {
	if native := k.Native(); native != nil {
		return nil, fmt.Errorf("the kernel is %s, and a simulated device runs only kernels written in Go", native.Dialect)
	}
	return exec.Portable(k, k.Run), nil
}
