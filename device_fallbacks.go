package accel

import (
	"maps"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/fallback"
	"github.com/accel/accel/internal/core/hooks"
)

// Fallback is a slower way in which a device does some of its work.
type Fallback struct {
	// Kind is "ptx", "no_blas", "replay_by_node", "copy_through_host" or "collectives_through_host". More may come.
	Kind string `json:"kind"`

	Cause string `json:"cause"` // the latest one, for people to read
}

// Fallbacks returns those that the device's work has met so far, sorted by kind. It never waits.
func (d *Device) Fallbacks() []Fallback {
	if d.check() != nil {
		return nil
	}
	var met []Fallback
	causes := d.fallbacks.Causes()
	for _, kind := range slices.Sorted(maps.Keys(causes)) {
		met = append(met, Fallback{string(kind), causes[kind]})
	}
	return met
}

func init() {
	hooks.FallbacksOf = func(d hooks.Device) *fallback.Log { return d.(*Device).fallbacks }
}

func fallbackLogOf(d driver.Device) *fallback.Log {
	if keeper, ok := d.(fallback.Keeper); ok {
		return keeper.FallbackLog()
	}
	return new(fallback.Log)
}
