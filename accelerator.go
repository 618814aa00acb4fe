package accel

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/device/visible"
)

// Accelerator is a backend and its devices. It starts lazily: nothing touches a
// device until [Accelerator.Init], which opening one calls.
type Accelerator struct {
	info    driver.Info
	backend driver.Backend // nil if not built in
	current atomic.Int64   // the index of its current device

	compileBackend atomic.Pointer[string] // nil for the default

	startup startup
	devices atomic.Pointer[[]deviceEntry] // set once the backend has started
}

// deviceEntry opens its device on demand, so that using one card does not claim
// the others.
type deviceEntry struct {
	generator *Generator
	opening   sync.Mutex
	opened    driver.Device // guarded by opening; kept if a later step of opening fails
	device    atomic.Pointer[Device]
}

// NewAccelerator wraps a backend without registering it, as a test does with a
// simulated machine of its own. A backend may be wrapped only once. With nil, the
// accelerator is not built.
func NewAccelerator(backend driver.Backend) *Accelerator {
	a := &Accelerator{backend: backend}
	if backend != nil {
		a.info = backend.Info()
	}
	return a
}

// Name returns the backend's name, such as "cpu".
func (a *Accelerator) Name() string {
	if a == nil {
		return ""
	}
	return a.info.Name
}

// IsBuilt reports whether the backend is linked into this program.
func (a *Accelerator) IsBuilt() bool { return a != nil && a.backend != nil }

// IsAvailable reports whether there is a device. It initialises nothing.
func (a *Accelerator) IsAvailable() bool { return a.DeviceCount() > 0 }

// DeviceCount returns the number of devices, which is 0 if they cannot be counted.
// It initialises nothing.
func (a *Accelerator) DeviceCount() int {
	count, _ := a.count()
	return count
}

// Unavailable returns why there is no device, or nil if there is one.
func (a *Accelerator) Unavailable() error {
	_, err := a.count()
	return err
}

func (a *Accelerator) count() (int, error) {
	if !a.IsBuilt() {
		return 0, fmt.Errorf("%w: %s is not built into this program; %s", ErrUnavailable, a.Name(), howToBuild(a.Name()))
	}
	if devices := a.devices.Load(); devices != nil {
		return len(*devices), nil
	}
	switch count, err := a.backend.Count(); {
	case err != nil:
		return 0, fmt.Errorf("%w: %s: %w", ErrUnavailable, a.Name(), err)
	case count < 1:
		return 0, fmt.Errorf("%w: %s has no device", ErrUnavailable, a.Name())
	default:
		return count, nil
	}
}

// Device returns a device by index, or the [Current] one, initialising the
// accelerator if need be.
func (a *Accelerator) Device(index int) (*Device, error) {
	d, err := a.device(index)
	return d, failure("Accelerator.Device", DeviceName{a.Name(), index}.String(), err)
}

func (a *Accelerator) device(index int) (*Device, error) {
	entry, index, err := a.entry(index)
	if err != nil {
		return nil, err
	}
	if d := entry.device.Load(); d != nil {
		return d, nil
	}
	entry.opening.Lock()
	defer entry.opening.Unlock()
	if entry.device.Load() == nil {
		d, err := entry.open(a, index)
		if err != nil {
			return nil, err
		}
		entry.device.Store(d)
	}
	return entry.device.Load(), nil
}

// entry initialises the accelerator, and resolves and checks an index.
func (a *Accelerator) entry(index int) (*deviceEntry, int, error) {
	if err := a.init(); err != nil {
		return nil, 0, err
	}
	if index == Current {
		index = int(a.current.Load())
	}
	devices := *a.devices.Load()
	if index < 0 || index >= len(devices) {
		return nil, 0, invalid("device index %d is out of range; %s has %d", index, a.Name(), len(devices))
	}
	return &devices[index], index, nil
}

// Traits are the facts about an accelerator that a framework adapts to.
type Traits struct {
	driver.Traits

	// CompilesKernels says that a kernel is compiled at its first launch.
	CompilesKernels bool `json:"compiles_kernels"`

	// ResolvesDataDependencies says that work on different streams is ordered by
	// the memory that it touches, with no events from the program.
	ResolvesDataDependencies bool `json:"resolves_data_dependencies"`

	// HandlesMemoryBackpressure says that a program which runs ahead of the
	// device is made to wait, and does not run out of memory for that reason.
	HandlesMemoryBackpressure bool `json:"handles_memory_backpressure"`
}

// Traits returns the accelerator's traits. It initialises nothing.
func (a *Accelerator) Traits() Traits {
	if !a.IsBuilt() {
		return Traits{}
	}
	traits := Traits{a.info.Traits, a.driverCompileBackend() != "go", !a.anyStrict(), true}
	traits.VisibleDevicesEnvs = append([]string{}, traits.VisibleDevicesEnvs...)
	traits.ExportEnvPrefixes = append([]string{"ACCEL_"}, traits.ExportEnvPrefixes...)
	return traits
}

// anyStrict reports whether a device is in strict mode, or will open in it.
func (a *Accelerator) anyStrict() bool {
	byDefault, _ := setting.Bool("ACCEL_STRICT") // opening a device reports a bad setting
	devices := a.devices.Load()
	if devices == nil {
		return byDefault
	}
	for i := range *devices {
		if d := (*devices)[i].device.Load(); d == nil && byDefault || d != nil && d.Strict() {
			return true
		}
	}
	return false
}

// WithVisibleDevices returns a copy of an environment, in the form of [os.Environ], for a child that is
// to see only some devices. The indices count the devices that the environment's own masks leave, so
// under CUDA_VISIBLE_DEVICES=4,2 the index 0 becomes 4. It touches no driver.
func (a *Accelerator) WithVisibleDevices(environment []string, indices ...int) ([]string, error) {
	if a == nil {
		return nil, failure("Accelerator.WithVisibleDevices", "", errNil("accelerator"))
	}
	narrowed, err := visible.Backend{Name: a.Name(), Variables: a.Traits().VisibleDevicesEnvs}.Narrow(environment, indices...)
	if err != nil {
		return nil, failure("Accelerator.WithVisibleDevices", a.Name(), invalid("%v", err))
	}
	return narrowed, nil
}

// OpenedDevices returns the devices that have been opened so far. It opens none.
func (a *Accelerator) OpenedDevices() (open []*Device) {
	if a == nil || a.devices.Load() == nil {
		return nil
	}
	entries := *a.devices.Load()
	for i := range entries {
		if d := entries[i].device.Load(); d != nil {
			open = append(open, d)
		}
	}
	return open
}
