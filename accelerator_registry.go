package accel

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	_ "github.com/accel/accel/backend/cpu" // every program has it
	"github.com/accel/accel/driver"
)

// vendorBackends are listed even by a program that does not link them.
var vendorBackends = []string{"cuda", "hip", "xpu", "mlu", "mtia", "opencl"}

func howToBuild(name string) string {
	if name == "mtia" {
		return "its runtime comes as a plugin, so import accel's backend/plugin and name the vendor's library in ACCEL_PLUGINS"
	}
	return "import accel's backend/" + name
}

var registry struct {
	mu      sync.Mutex
	built   []*Accelerator // one for each registered backend, in that order
	unbuilt map[string]*Accelerator

	chosen atomic.Pointer[Accelerator]
}

// Accelerators returns one for each registered backend, in the order in which
// detection tries them, and then one for each vendor that is not built in. It
// touches no driver.
func Accelerators() []*Accelerator {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	for _, backend := range driver.Backends()[len(registry.built):] {
		registry.built = append(registry.built, NewAccelerator(backend))
	}
	all := slices.Clone(registry.built)
	slices.SortStableFunc(all, func(a, b *Accelerator) int { return cmp.Compare(b.info.Preference, a.info.Preference) })
	for _, name := range vendorBackends {
		if !slices.ContainsFunc(all, func(a *Accelerator) bool { return a.Name() == name }) {
			all = append(all, unbuiltLocked(name))
		}
	}
	return all
}

func unbuiltLocked(name string) *Accelerator {
	if registry.unbuilt == nil {
		registry.unbuilt = map[string]*Accelerator{}
	}
	if registry.unbuilt[name] == nil {
		registry.unbuilt[name] = &Accelerator{info: driver.Info{Name: name, Preference: -1}}
	}
	return registry.unbuilt[name]
}

func findAccelerator(name string) *Accelerator {
	all := Accelerators()
	if i := slices.IndexFunc(all, func(a *Accelerator) bool { return a.Name() == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func listBuilt() string {
	var names []string
	for _, a := range Accelerators() {
		if a.IsBuilt() {
			names = append(names, a.Name())
		}
	}
	return "this program has " + strings.Join(names, ", ")
}

// LookupAccelerator returns the one of [Accelerators] with that name, which may
// be unavailable.
func LookupAccelerator(name string) (*Accelerator, error) {
	a, err := lookup(name)
	return a, failure("LookupAccelerator", "", err)
}

func lookup(name string) (*Accelerator, error) {
	if a := findAccelerator(name); a != nil {
		return a, nil
	}
	return nil, fmt.Errorf("%w: there is none named %q; %s", ErrUnavailable, name, listBuilt())
}

// DefaultAccelerator returns the one that [SetAccelerator] chose, or else the one
// that ACCEL_BACKEND names, or else the best available. It initialises nothing,
// and remembers its answer. It fails only if ACCEL_BACKEND cannot be honoured.
func DefaultAccelerator() (*Accelerator, error) {
	if a := registry.chosen.Load(); a != nil {
		return a, nil
	}
	a, err := detect()
	if err != nil {
		return nil, failure("DefaultAccelerator", "", err)
	}
	registry.chosen.CompareAndSwap(nil, a)
	return registry.chosen.Load(), nil
}

func detect() (*Accelerator, error) {
	setting := os.Getenv("ACCEL_BACKEND")
	name := strings.ToLower(strings.TrimSpace(setting))
	if name == "" {
		all := Accelerators()
		return all[slices.IndexFunc(all, (*Accelerator).isDetectable)], nil // cpu, at the latest
	}
	a, err := lookup(name)
	if err == nil {
		_, err = a.count()
	}
	if err != nil {
		return nil, fmt.Errorf("ACCEL_BACKEND=%s: %w", setting, err)
	}
	return a, nil
}

func (a *Accelerator) isDetectable() bool {
	identities := a.identities()
	return a.IsAvailable() && (len(identities) == 0 || identities[0].Preferred)
}

// identities returns nil for a backend that does not enumerate its devices, or has none.
func (a *Accelerator) identities() []driver.Identity {
	if enumerator, ok := a.backend.(driver.Enumerator); ok && a.IsAvailable() {
		return enumerator.Devices()
	}
	return nil
}

// Devices names every device of every registered backend, in the order of [Accelerators]. A card
// that two backends see is listed under the first alone, though either name opens it. It
// initialises nothing.
func Devices() []DeviceName {
	var names []DeviceName
	seenBy := map[string]*Accelerator{}
	for _, a := range Accelerators() {
		identities := a.identities()
		for index := range a.DeviceCount() {
			var ids []string
			if index < len(identities) {
				ids = identities[index].IDs
			}
			if slices.ContainsFunc(ids, func(id string) bool { return seenBy[id] != nil && seenBy[id] != a }) {
				continue
			}
			for _, id := range ids {
				seenBy[id] = a
			}
			names = append(names, DeviceName{a.Name(), index})
		}
	}
	return names
}

// SetAccelerator replaces the default accelerator. With nil it is detected afresh.
func SetAccelerator(a *Accelerator) { registry.chosen.Store(a) }

// OpenDevice returns the device with a name such as "xpu:1", initialising its
// backend if need be. A name with no index means the backend's current device, and
// "" that of the default accelerator. A named device never falls back to another.
// Every call for one device returns the same pointer.
func OpenDevice(name string) (*Device, error) {
	if name == "" {
		a, err := DefaultAccelerator()
		if err != nil {
			return nil, err
		}
		return a.Device(Current)
	}
	parsed, err := parseDeviceName(name)
	if err != nil {
		return nil, failure("OpenDevice", "", err)
	}
	a, err := lookup(parsed.Backend)
	if err != nil {
		return nil, failure("OpenDevice", name, err)
	}
	d, err := a.device(parsed.Index)
	return d, failure("OpenDevice", name, err)
}
