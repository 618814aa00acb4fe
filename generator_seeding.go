package accel

import (
	"errors"
	"math/rand/v2"
	"slices"
)

// The methods of this file set the default generators without initialising the
// accelerator: until it is, they are deferred as by [Accelerator.Defer], and an
// index is resolved when they run. To read a generator, see [Device.Generator].

// everyDevice is the target of a call for all devices.
const everyDevice = -2

// ManualSeed seeds the host generator and every device of every registered
// accelerator, as torch.manual_seed does.
func ManualSeed(seed uint64) error {
	DefaultHostGenerator().ManualSeed(seed)
	var failures []error
	for _, a := range Accelerators() {
		failures = append(failures, a.ManualSeedAll(seed))
	}
	return errors.Join(failures...)
}

// ManualSeed seeds one device. When deferred, it runs after every call that is not
// a manual seed, and only the latest for the device is kept.
func (a *Accelerator) ManualSeed(index int, seed uint64) error {
	if index == everyDevice {
		return failure("Accelerator.ManualSeed", a.Name(), invalid("device index %d is negative", index))
	}
	set := a.onGenerator("Accelerator.ManualSeed", index, func(g *Generator) error {
		g.ManualSeed(seed)
		return nil
	})
	return a.deferCall(deferredCall{run: set, target: index}, true)
}

// ManualSeedAll gives every device the same seed, and is deferred as
// [Accelerator.ManualSeed] is.
func (a *Accelerator) ManualSeedAll(seed uint64) error {
	return a.deferCall(deferredCall{run: a.seedEvery(seed), target: everyDevice}, true)
}

// Reseed gives one device a seed that nobody can predict.
func (a *Accelerator) Reseed(index int) error {
	return a.Defer(a.onGenerator("Accelerator.Reseed", index, func(g *Generator) error {
		g.Reseed()
		return nil
	}))
}

// ReseedAll gives every device the same seed, one that nobody can predict.
func (a *Accelerator) ReseedAll() error { return a.Defer(a.seedEvery(rand.Uint64())) }

// SetRNGState restores what [Generator.State] returned. It checks and copies the
// state at once.
func (a *Accelerator) SetRNGState(index int, state []byte) error {
	const op = "Accelerator.SetRNGState"
	if _, _, err := parseGeneratorState(state); err != nil {
		return failure(op, a.Name(), err)
	}
	state = slices.Clone(state)
	return a.Defer(a.onGenerator(op, index, func(g *Generator) error { return g.SetState(state) }))
}

// SetRNGOffset calls [Generator.SetOffset]. It checks the offset at once.
func (a *Accelerator) SetRNGOffset(index int, offset uint64) error {
	const op = "Accelerator.SetRNGOffset"
	if err := checkOffset(offset); err != nil {
		return failure(op, a.Name(), err)
	}
	return a.Defer(a.onGenerator(op, index, func(g *Generator) error { return g.SetOffset(offset) }))
}

// RNGStates initialises the accelerator and returns each device's state.
func (a *Accelerator) RNGStates() ([][]byte, error) {
	if err := a.Init(); err != nil {
		return nil, err
	}
	devices := *a.devices.Load()
	states := make([][]byte, len(devices))
	for i := range devices {
		states[i] = devices[i].generator.State()
	}
	return states, nil
}

// SetRNGStates restores the first len(states) devices, or none if a state is bad
// or there are too many.
func (a *Accelerator) SetRNGStates(states [][]byte) error {
	const op = "Accelerator.SetRNGStates"
	if a == nil {
		return failure(op, "", errNil("accelerator"))
	}
	if count := a.DeviceCount(); len(states) > count {
		return failure(op, a.Name(), invalid("there are %d states for %d devices", len(states), count))
	}
	for _, state := range states {
		if _, _, err := parseGeneratorState(state); err != nil {
			return failure(op, a.Name(), err)
		}
	}
	var failures []error
	for index, state := range states {
		failures = append(failures, a.SetRNGState(index, state))
	}
	return errors.Join(failures...)
}

func (a *Accelerator) onGenerator(op string, index int, change func(*Generator) error) func() error {
	return func() error {
		entry, _, err := a.entry(index)
		if err != nil {
			return failure(op, a.Name(), err)
		}
		return change(entry.generator)
	}
}

func (a *Accelerator) seedEvery(seed uint64) func() error {
	return func() error {
		devices := *a.devices.Load()
		for i := range devices {
			devices[i].generator.ManualSeed(seed)
		}
		return nil
	}
}
