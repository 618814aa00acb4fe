package ops_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

func TestMain(m *testing.M) {
	SeedProperties()
	m.Run()
}

// The limits of some kinds of device.
var (
	untold      = driver.Limits{}
	processor   = driver.Limits{GroupSize: 4096, SharedMemory: 32 << 10, SerialGroups: true, Atomics32: true}
	warps       = driver.Limits{GroupSize: 1024, SharedMemory: 48 << 10, SubgroupSize: 32, Atomics32: true}
	wavefronts  = driver.Limits{GroupSize: 1024, SharedMemory: 64 << 10, SubgroupSize: 64, Atomics32: true}
	smallGroups = driver.Limits{GroupSize: 64, SharedMemory: 16 << 10, Atomics32: true}
	smallMemory = driver.Limits{GroupSize: 256, SharedMemory: 4 << 10, SerialGroups: true, Atomics32: true}
)

var everyKind = map[string]driver.Limits{
	"untold": untold, "processor": processor, "warps": warps, "wavefronts": wavefronts, "small memory": smallMemory,
	"small groups": smallGroups,
}

// posing is a simulated backend that tells other limits than its own, and notes what is launched on it.
type posing struct {
	driver.Backend
	limits  driver.Limits
	library bool // it claims to hand every kernel to a vendor's library

	mu       sync.Mutex
	launches []launch
}

type launch struct {
	kernel *kernel.Kernel
	groups int
}

func pose(limits driver.Limits) *posing {
	return &posing{Backend: sim.New(sim.Config{}), limits: limits}
}

func (b *posing) device() *accel.Device { return Must(accel.NewAccelerator(b).Device(0)) }

// take returns the launches since it was last called.
func (b *posing) take() []launch {
	b.mu.Lock()
	defer b.mu.Unlock()
	launches := slices.Clone(b.launches)
	b.launches = nil
	return launches
}

func (b *posing) Open(index int) (driver.Device, error) {
	d, err := b.Backend.Open(index)
	return posingDevice{d, b}, err
}

type posingDevice struct {
	driver.Device
	backend *posing
}

func (d posingDevice) Limits() driver.Limits           { return d.backend.limits }
func (d posingDevice) UsesLibrary(*kernel.Kernel) bool { return d.backend.library }

func (d posingDevice) NewQueue(priority int) (driver.Queue, error) {
	q, err := d.Device.NewQueue(priority)
	return posingQueue{q, d.backend}, err
}

type posingQueue struct {
	driver.Queue
	backend *posing
}

func (q posingQueue) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	q.backend.mu.Lock()
	q.backend.launches = append(q.backend.launches, launch{p.Kernel(), calls[0].Shape[0]})
	q.backend.mu.Unlock()
	return q.Queue.Launch(p, calls, tag)
}
