package accel

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/graph"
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
// It keeps neither slice, and once the stream is warm it allocates nothing. A device that
// compiles kernels may do so here; see [Device.Load].
func (s *Stream) Launch(k *kernel.Kernel, shape []int, args ...Arg) error {
	return s.launch(k, func(lb *launchBuilder) error { return lb.add(shape, args) })
}

// LaunchEach queues several calls of one kernel as a single operation, which a backend
// may run as one. No call may touch what another writes.
func (s *Stream) LaunchEach(k *kernel.Kernel, calls []Call) error {
	return s.launch(k, func(lb *launchBuilder) error {
		for i := range calls {
			if err := lb.add(calls[i].Shape, calls[i].Args); err != nil {
				return fmt.Errorf("call %d: %w", i, err)
			}
		}
		return lb.checkIndependent()
	})
}

// Launcher is where a generated launch function queues its kernel: a [Stream], or a tensor scope.
type Launcher interface {
	Launch(k *kernel.Kernel, shape []int, args ...Arg) error
}

// LaunchV1 is on.Launch for generated files, and for them alone. Unlike a call through the
// interface, it lets the arguments stay on the stack.
func LaunchV1(on Launcher, k *kernel.Kernel, shape []int, args ...Arg) error {
	switch on := on.(type) {
	case nil:
		return failure("Stream.Launch", "", errNil("stream"))
	case *Stream:
		return on.Launch(k, shape, args...)
	case interface {
		Stream() *Stream
		Err() error
		Fail(error)
	}:
		if on.Err() == nil {
			on.Fail(on.Stream().Launch(k, shape, args...))
		}
		return on.Err()
	}
	return on.Launch(k, slices.Clone(shape), slices.Clone(args)...)
}

func (s *Stream) launch(k *kernel.Kernel, addCalls func(*launchBuilder) error) error {
	if k == nil || k.Name() == "" {
		return failure("Stream.Launch", s.Device().String(), errNil("kernel"))
	}
	return s.do(k.Name(), func() error {
		d, pooled := s.state.device, s.state.pooled
		program, err := d.program(k)
		if err != nil {
			return err
		}
		builder := pooled.scratch.Swap(nil)
		if builder == nil {
			builder = &launchBuilder{}
		}
		builder.reset(s, k)
		if err = addCalls(builder); err == nil && len(builder.calls) > 0 {
			err = s.launchBuilt(program, builder)
		}
		runtime.KeepAlive(addCalls) // and so the buffers
		pooled.scratch.Store(builder)
		return err
	})
}

func (s *Stream) launchBuilt(program *program, builder *launchBuilder) error {
	k := builder.kernel
	if len(builder.draws) > 0 {
		if err := s.drawKeys(builder); err != nil {
			return err
		}
	}
	if s.capturing != nil {
		node := graph.Node{Name: k.Name(), Kernel: k, Varying: slices.Clone(builder.varying)}
		node.Calls = graph.CloneCalls(builder.calls)
		return s.capturing.add(node, builder.accesses)
	}
	if program.preparer != nil {
		if err := program.preparer.Prepare(builder.calls); err != nil {
			return err
		}
	}
	return s.submit(k.Name(), builder.accesses, func(q driver.Queue, seq uint64) error {
		return q.Launch(program.loaded, builder.calls, seq)
	})
}
