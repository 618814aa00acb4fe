package testenv

import (
	"slices"

	"github.com/accel/accel/driver"
)

// Registered returns the registered backend with that name.
func Registered(name string) driver.Backend {
	all := driver.Backends()
	return all[slices.IndexFunc(all, func(b driver.Backend) bool { return b.Info().Name == name })]
}
