package accel

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/kernel"
)

// Call is one run of a kernel. The shape is that of an elementwise kernel's elements,
// or holds a group kernel's number of groups. The arguments are those that
// [kernel.Kernel.Params] lists.
type Call struct {
	Shape []int
	Args  []Arg
}

// Launch queues one [Call] of a kernel, whose arrays must be on the stream's device.
// What it writes may not overlap its other arguments, except that an element may be
// computed in place. An array that it writes and does not read counts as overwritten.
//
// It keeps neither slice, and once the stream is warm it allocates nothing.
func (s *Stream) Launch(k *kernel.Kernel, shape []int, args ...Arg) error {
	return s.launch(k, func(p *launchPlan) error { return p.add(shape, args) })
}

// LaunchEach queues several calls of one kernel as a single operation, which a backend
// may run as one. No call may touch what another writes.
func (s *Stream) LaunchEach(k *kernel.Kernel, calls []Call) error {
	return s.launch(k, func(p *launchPlan) error {
		for i := range calls {
			if err := p.add(calls[i].Shape, calls[i].Args); err != nil {
				return fmt.Errorf("call %d: %w", i, err)
			}
		}
		return p.checkIndependent()
	})
}

func (s *Stream) launch(k *kernel.Kernel, addCalls func(*launchPlan) error) error {
	if k == nil || k.Name() == "" {
		return failure("Stream.Launch", s.Device().String(), errNil("kernel"))
	}
	return s.do(k.Name(), func() error {
		d, slot := s.lease.device, s.lease.slot
		program, err := d.program(k)
		if err != nil {
			return err
		}
		plan := slot.scratch.Swap(nil)
		if plan == nil {
			plan = &launchPlan{}
		}
		plan.reset(d, k)
		if err = addCalls(plan); err == nil && len(plan.calls) > 0 {
			err = s.submit(k.Name(), plan.accesses, func(q driver.Queue, seq uint64) error {
				return q.Launch(program, plan.calls, seq)
			})
		}
		runtime.KeepAlive(addCalls) // and so the buffers
		slot.scratch.Store(plan)
		return err
	})
}

// maxArgs is the most arguments that a kernel may have.
const maxArgs = 32

func (d *Device) program(k *kernel.Kernel) (driver.Program, error) {
	if loaded := *d.programs.Load(); k.ID() < len(loaded) && loaded[k.ID()] != nil {
		return loaded[k.ID()], nil
	}
	if len(k.Params()) > maxArgs {
		return nil, invalid("the kernel has %d arguments, and the limit is %d", len(k.Params()), maxArgs)
	}
	for _, p := range k.Params() {
		if !d.Supports(p.DType) {
			return nil, invalid("the device does not support %s, the type of %s", p.DType, p.Name)
		}
	}

	d.loading.Lock()
	defer d.loading.Unlock()
	loaded := slices.Clone(*d.programs.Load())
	loaded = append(loaded, make([]driver.Program, max(k.ID()+1-len(loaded), 0))...)
	if loaded[k.ID()] == nil {
		program, err := d.driver.Load(k)
		if err != nil {
			return nil, err
		}
		loaded[k.ID()] = program
		d.programs.Store(&loaded)
	}
	return loaded[k.ID()], nil
}
