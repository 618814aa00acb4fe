package accel_test

import (
	"context"
	"testing"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// The required methods of the first release. They are spelt out, so that this file stops compiling if an interface
// of package driver gains one.
type (
	backendV1 interface {
		Info() driver.Info
		Count() (int, error)
		Init() error
		Open(int) (driver.Device, error)
	}
	deviceV1 interface {
		Properties() driver.Properties
		MemoryInfo() (int, int, error)
		Alloc(int) (driver.Memory, error)
		AllocPinned(int) (driver.PinnedMemory, error)
		Free(driver.Memory) error
		NewQueue(int) (driver.Queue, error)
		NewEvent(bool) (driver.Event, error)
		Load(*kernel.Kernel, string) (driver.Program, error)
	}
	queueV1 interface {
		Copy(dst, src driver.Span) error
		Fill(driver.Span, uint64, int) error
		Launch(driver.Program, []driver.Call, uint64) error
		Record(driver.Event) error
		Wait(driver.Event) error
		Faults() ([]driver.Fault, error)
	}
	eventV1 interface {
		Query() (bool, error)
		Wait(context.Context) error
		Since(driver.Event) (time.Duration, error)
		Close() error
	}
)

var _ driver.Event = eventV1(nil)

// releasedBackend is a simulated machine with no optional interface, unless it has limits to tell.
type releasedBackend struct {
	backendV1
	limits driver.Limits
}

type releasedDevice struct{ deviceV1 }

type limitedDevice struct {
	releasedDevice
	limits driver.Limits
}

func (b releasedBackend) Open(index int) (driver.Device, error) {
	d, err := b.backendV1.Open(index)
	if b.limits == (driver.Limits{}) {
		return releasedDevice{d}, err
	}
	return limitedDevice{releasedDevice{d}, b.limits}, err
}

func (d releasedDevice) NewQueue(priority int) (driver.Queue, error) {
	q, err := d.deviceV1.NewQueue(priority)
	return struct{ queueV1 }{q}, err
}

func (d limitedDevice) Limits() driver.Limits { return d.limits }

func openWithLimits(limits driver.Limits) *accel.Device {
	return Must(accel.NewAccelerator(releasedBackend{sim.New(sim.Config{}), limits}).Device(0))
}

func TestABackendOfTheFirstReleaseRunsOperations(t *testing.T) {
	dev := openWithLimits(driver.Limits{})
	Equal(t, dev.Limits(), accel.Limits{})
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		x := s.Full(dtype.F32, 2, 4, 4)
		total := s.Sum(s.MatMul(s.Softmax(x, 1), x))
		Equal(t, Must(tensor.Read[float32](t.Context(), s.Stream(), total))[0], 16*2)
	}))
}

func TestAGroupOverTheLimitIsRefused(t *testing.T) {
	reverse := func(dev *accel.Device) error {
		s := dev.DefaultStream()
		return s.Launch(testkernels.ReverseKernel, []int{1}, accel.Array(filled(s, 64, 1), dtype.I32))
	}
	OK(t, reverse(openWithLimits(driver.Limits{GroupSize: 64})))
	small := openWithLimits(driver.Limits{GroupSize: 63})
	Fails(t, reverse(small), accel.ErrInvalid, "at most 63 items", "not 64")
	Fails(t, small.Load(testkernels.ReverseKernel), accel.ErrInvalid, "at most 63 items", "not 64")
}

func TestAKernelThatNeedsMoreThanTheDeviceHasIsRefused(t *testing.T) {
	OK(t, openWithLimits(driver.Limits{GroupSize: 64, SharedMemory: 256}).Load(testkernels.ReverseKernel))
	Fails(t, openWithLimits(driver.Limits{GroupSize: 64, SharedMemory: 255}).Load(testkernels.ReverseKernel), accel.ErrInvalid, "at most 255 bytes", "not 256")

	OK(t, openWithLimits(driver.Limits{GroupSize: 1, Atomics32: true, Atomics64: true}).Load(testkernels.TallyKernel))
	Fails(t, openWithLimits(driver.Limits{GroupSize: 1, Atomics32: true}).Load(testkernels.TallyKernel), accel.ErrInvalid, "atomics on int64")
	Fails(t, openWithLimits(driver.Limits{GroupSize: 1, Atomics64: true}).Load(testkernels.TallyKernel), accel.ErrInvalid, "atomics on int32")
}

func TestADeviceWithImpossibleLimitsDoesNotOpen(t *testing.T) {
	for _, limits := range []driver.Limits{{GroupSize: -1}, {SharedMemory: 1024}, {GroupSize: 64, SharedMemory: -1}, {GroupSize: 64, SubgroupSize: -4}} {
		_, err := accel.NewAccelerator(releasedBackend{sim.New(sim.Config{}), limits}).Device(0)
		Fails(t, err, nil, "the driver tells the limits")
	}
}
