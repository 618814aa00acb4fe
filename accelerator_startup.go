package accel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/internal/base/fork"
)

// startup is an accelerator's lazy initialisation.
type startup struct {
	done atomic.Bool

	running sync.Mutex // held throughout

	mu     sync.Mutex
	runner string // the goroutine that holds running
	queue  []deferredCall
	seeds  []deferredCall // run last; the latest for each device, and for all
}

type deferredCall struct {
	run    func() error
	site   string
	target int // of a seed
}

// Init starts the backend and runs the deferred calls, once. Other goroutines that
// need the accelerator wait until it has. After a failure the next call tries again,
// going on from the deferred call after the one that failed.
func (a *Accelerator) Init() error { return failure("Accelerator.Init", a.Name(), a.init()) }

// IsInitialized reports whether [Accelerator.Init] has succeeded in this process.
func (a *Accelerator) IsInitialized() bool {
	return a != nil && a.startup.done.Load() && !fork.InChild()
}

func (a *Accelerator) init() error {
	switch {
	case fork.InChild():
		return ErrBadFork
	case a == nil:
		return errNil("accelerator")
	case a.startup.done.Load() || a.startup.isRunner():
		return nil
	}
	s := &a.startup
	s.running.Lock()
	defer s.running.Unlock()
	if s.done.Load() {
		return nil
	}
	if err := a.startBackend(); err != nil {
		return err
	}
	s.setRunner(callsite.Goroutine())
	defer s.setRunner("")
	for {
		call, ok := s.next()
		if !ok {
			return nil
		}
		if err := call.run(); err != nil {
			return fmt.Errorf("%w; it was queued at %s: %w", ErrDeferredCall, call.site, err)
		}
	}
}

func (a *Accelerator) startBackend() error {
	if a.devices.Load() != nil {
		return nil
	}
	count, err := a.count()
	if err != nil {
		return err
	}
	fork.Watch()
	if err := a.backend.Init(); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrUnavailable, a.Name(), err)
	}
	devices := make([]deviceEntry, count)
	for i := range devices {
		devices[i].generator = NewGenerator(rand.Uint64())
	}
	a.devices.Store(&devices)
	return nil
}

func (s *startup) setRunner(goroutine string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runner = goroutine
}

// isRunner reports whether the caller is inside a deferred call.
func (s *startup) isRunner() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runner != "" && s.runner == callsite.Goroutine()
}

// next takes the next deferred call, or else marks the start-up as done.
func (s *startup) next() (call deferredCall, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, list := range []*[]deferredCall{&s.queue, &s.seeds} {
		if len(*list) > 0 {
			call = (*list)[0]
			*list = (*list)[1:]
			return call, true
		}
	}
	s.done.Store(true)
	return call, false
}

// Defer runs f at once if the accelerator is initialised, and returns its error.
// Otherwise it returns nil, and [Accelerator.Init] runs f. It may use all of accel,
// but must not wait for another goroutine that uses this accelerator.
func (a *Accelerator) Defer(f func() error) error {
	if f == nil {
		return failure("Accelerator.Defer", a.Name(), errNil("function"))
	}
	return a.deferCall(deferredCall{run: f}, false)
}

func (a *Accelerator) deferCall(call deferredCall, isSeed bool) error {
	switch {
	case fork.InChild():
		return ErrBadFork
	case a == nil:
		return errNil("accelerator")
	}
	s := &a.startup
	s.mu.Lock()
	if s.done.Load() {
		s.mu.Unlock()
		return call.run()
	}
	defer s.mu.Unlock()
	call.site = callsite.Find()
	if isSeed {
		s.seeds = slices.DeleteFunc(s.seeds, func(old deferredCall) bool { return old.target == call.target })
		s.seeds = append(s.seeds, call)
	} else {
		s.queue = append(s.queue, call)
	}
	return nil
}
