package driver

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

var registry struct {
	sync.Mutex
	backends []Backend
	finders  []func(known []Backend) []Backend
}

// RegisterFinder is [Register] for backends whose names are known only once a library has been loaded. Find is
// called once, by the next call of [Backends], and returns those whose names are valid and not among the known.
func RegisterFinder(find func(known []Backend) []Backend) {
	registry.Lock()
	defer registry.Unlock()
	registry.finders = append(registry.finders, find)
}

// Register makes a backend known by name. A backend's package calls it from
// init. It panics if the name is taken or malformed.
func Register(b Backend) {
	name := b.Info().Name
	if !ValidName(name) {
		panic(fmt.Sprintf("driver: the backend name %q is not a lower-case word", name))
	}
	registry.Lock()
	defer registry.Unlock()
	if slices.ContainsFunc(registry.backends, func(other Backend) bool { return other.Info().Name == name }) {
		panic(fmt.Sprintf("driver: the backend %q is registered twice", name))
	}
	registry.backends = append(registry.backends, b)
}

// Backends returns the registered backends, in the order of registration.
func Backends() []Backend {
	registry.Lock()
	defer registry.Unlock()
	for _, find := range registry.finders {
		registry.backends = append(registry.backends, find(slices.Clone(registry.backends))...)
	}
	registry.finders = nil
	return slices.Clone(registry.backends)
}

// ValidName reports whether name has the form that [Info] asks for.
func ValidName(name string) bool {
	return name != "" && 'a' <= name[0] && name[0] <= 'z' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
