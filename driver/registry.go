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
	return slices.Clone(registry.backends)
}

// ValidName reports whether name has the form that [Info] asks for.
func ValidName(name string) bool {
	return name != "" && 'a' <= name[0] && name[0] <= 'z' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
