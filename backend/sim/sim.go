// Package sim is a simulated accelerator, for testing code that uses several
// devices and streams without the hardware.
//
// Its devices have a set capacity and memory that the host cannot touch. They
// run the portable kernels on the CPU, can delay each operation at random to
// bring out missing synchronisation, and fail on request. Fresh memory is full of
// 0xFF bytes, which read as NaN or -1.
//
// Importing the package registers a backend named sim with the default [Config].
// It is never chosen unless named. A test usually wants one of its own:
//
//	backend := sim.New(sim.Config{Devices: 4, MaxDelay: time.Millisecond})
//	a := accel.NewAccelerator(backend)
package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/accel/accel/driver"
)

func init() { driver.Register(New(Config{})) }

// Config describes a simulated machine. The zero value is the default.
type Config struct {
	Name     string // of the backend; "sim" by default
	Devices  int    // 2 by default; none if negative
	Capacity int    // bytes on each device, and of pinned memory for each; 2 GiB by default

	// Each operation starts after a random delay of up to MaxDelay, drawn from
	// a sequence that Seed fixes for each stream.
	MaxDelay time.Duration
	Seed     uint64

	// NoPeerAccess makes copies between devices pass through the host.
	NoPeerAccess bool

	// NoVirtualMemory makes the devices like OpenCL's, which have only the pytorch policy.
	NoVirtualMemory bool
}

// Backend is a simulated machine. It implements [driver.Backend].
type Backend struct {
	config  Config
	devices []*Device
}

// New returns a machine that is not registered.
func New(config Config) *Backend {
	config.Name = cmp.Or(config.Name, "sim")
	config.Capacity = cmp.Or(config.Capacity, 2<<30)
	b := &Backend{config: config}
	for index := range cmp.Or(config.Devices, 2) {
		b.devices = append(b.devices, &Device{config: &b.config, index: index, failures: map[Failure]int{}})
	}
	return b
}

// Device returns the controls of a device. It panics if there is no such device.
func (b *Backend) Device(index int) *Device { return b.devices[index] }

// Info implements [driver.Backend].
func (b *Backend) Info() driver.Info {
	return driver.Info{Name: b.config.Name, Preference: -1, CompileBackends: []string{"go"}, Traits: driver.Traits{HostTimers: true}}
}

// Count implements [driver.Backend].
func (b *Backend) Count() (int, error) {
	if len(b.devices) == 0 {
		return 0, fmt.Errorf("it was configured with %d devices", b.config.Devices)
	}
	return len(b.devices), nil
}

// Init implements [driver.Backend].
func (b *Backend) Init() error { return nil }

// Open implements [driver.Backend].
func (b *Backend) Open(index int) (driver.Device, error) { return opened{b.devices[index]}, nil }
