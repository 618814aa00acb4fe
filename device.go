package accel

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/fork"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/core/fallback"
	"github.com/accel/accel/internal/core/hooks"
	"github.com/accel/accel/internal/core/timeline"
)

// Properties describes a device.
type Properties = driver.Properties

// Device is one processor with its memory. It stays open until the process ends.
type Device struct {
	accelerator *Accelerator
	index       int
	name        string
	driver      driver.Device
	properties  Properties
	limits      Limits
	generator   *Generator

	memory, pinned heap
	leaks          leakWatch
	origin         settingsOrigin
	observers      observers

	streams       streamPool
	defaultStream *Stream
	chosenStream  atomic.Pointer[Stream]

	programs  programTable
	fallbacks *fallback.Log
	clock     timeline.Clock

	strict        atomic.Bool
	insertedWaits atomic.Int64
}

func init() {
	hooks.DriverOf = func(d hooks.Device) driver.Device { return d.(*Device).orZero().driver }
}

func (e *deviceEntry) open(a *Accelerator, index int) (*Device, error) {
	strict, err := setting.Bool("ACCEL_STRICT")
	if err != nil {
		return nil, err
	}
	if err := traceFromEnvironment(); err != nil {
		return nil, err
	}
	if e.opened == nil {
		opened, err := a.backend.Open(index)
		if err != nil {
			return nil, err
		}
		e.opened = opened
	}
	d := &Device{
		accelerator: a, index: index, name: DeviceName{a.Name(), index}.String(),
		driver: e.opened, properties: e.opened.Properties(), generator: e.generator, fallbacks: fallbackLogOf(e.opened),
	}
	if d.limits, err = limitsOf(e.opened); err != nil {
		return nil, err
	}
	d.clock.Device = e.opened
	d.strict.Store(strict)
	if err := d.initHeaps(); err != nil {
		return nil, err
	}
	d.defaultStream, err = d.newStream(0)
	return d, err
}

func (d *Device) check() error {
	switch {
	case fork.InChild():
		return ErrBadFork
	case d == nil || d.driver == nil:
		return errNil("device")
	}
	return nil
}

// do runs f if the device is usable, and makes an error of its failure.
func (d *Device) do(op string, f func() error) error {
	err := d.check()
	if err == nil {
		err = f()
	}
	return failure(op, d.String(), err)
}

// noDevice answers for a nil *Device, whose getters return zero values.
var noDevice Device

func (d *Device) orZero() *Device {
	if d == nil {
		return &noDevice
	}
	return d
}

// String returns the device's name, such as "cpu:0".
func (d *Device) String() string { return d.orZero().name }

// Accelerator returns the accelerator that the device belongs to.
func (d *Device) Accelerator() *Accelerator { return d.orZero().accelerator }

// Index returns the device's index within its accelerator.
func (d *Device) Index() int { return d.orZero().index }

// Properties returns a copy of what is known of the device.
func (d *Device) Properties() Properties {
	p := d.orZero().properties
	p.DTypes = slices.Clone(p.DTypes)
	p.Extra = maps.Clone(p.Extra)
	return p
}

// Supports reports whether the device's kernels can use an element type.
func (d *Device) Supports(t dtype.DType) bool {
	return slices.Contains(d.orZero().properties.DTypes, t)
}

// CanAccessPeer reports whether copies between d and other avoid the host.
func (d *Device) CanAccessPeer(other *Device) bool {
	peers, ok := d.orZero().driver.(driver.PeerAccessor)
	return ok && other != d && other.Accelerator() == d.accelerator && peers.CanAccessPeer(other.index)
}

// Generator returns the device's default generator.
func (d *Device) Generator() *Generator { return d.orZero().generator }

// DefaultStream returns the stream that the device always has. It is an ordinary
// one, with ID 0, but cannot be closed.
func (d *Device) DefaultStream() *Stream { return d.orZero().defaultStream }

// Synchronize waits for all the work queued on the device so far, closed streams
// included. It returns what [Stream.Synchronize] would for each open one.
func (d *Device) Synchronize(ctx context.Context) error {
	return d.do("Device.Synchronize", func() error {
		if timeline.On() {
			defer d.waited("Device.Synchronize", 0, timeline.Now())
		}
		queues := d.streams.activeQueues()
		for _, pooled := range queues {
			if err := pooled.queue.Now().Wait(orBackground(ctx)); err != nil {
				return err
			}
		}
		d.streams.deactivate()
		var faults []error
		for _, pooled := range queues {
			fault := pooled.queue.Fault()
			if errors.Is(fault, ErrDeviceLost) {
				return fault
			}
			faults = append(faults, fault)
		}
		return errors.Join(faults...)
	})
}

// SetStrict turns strict mode on or off; ACCEL_STRICT=1 has it on from the start.
// Where accel would insert a wait between two streams, the call then fails with
// [ErrRace] and names both call sites. That does not depend on timing: work counts
// as finished only once the program has waited for it or seen that it has. Faults
// name their call sites too. Each operation costs about a microsecond more.
func (d *Device) SetStrict(on bool) {
	if d != nil {
		d.strict.Store(on)
	}
}

// Strict reports whether the device is in strict mode.
func (d *Device) Strict() bool { return d.orZero().strict.Load() }

func orBackground(ctx context.Context) context.Context {
	if ctx == nil {
		return context.Background()
	}
	return ctx
}
