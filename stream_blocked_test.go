package accel_test

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

// hookedBackend is a simulated machine whose queues call a test's function before a launch or a wait.
type hookedBackend struct {
	driver.Backend
	depth                    int
	beforeLaunch, beforeWait atomic.Pointer[func() error] // each is called once
}

type hookedDevice struct {
	driver.Device
	backend *hookedBackend
}

type hookedQueue struct {
	driver.Queue
	backend *hookedBackend
}

func (b *hookedBackend) Open(index int) (driver.Device, error) {
	d, err := b.Backend.Open(index)
	return hookedDevice{d, b}, err
}

func (d hookedDevice) NewQueue(priority int) (driver.Queue, error) {
	q, err := d.Device.NewQueue(priority)
	return hookedQueue{q, d.backend}, err
}

func callOnce(hook *atomic.Pointer[func() error]) error {
	if f := hook.Swap(nil); f != nil {
		return (*f)()
	}
	return nil
}

func (q hookedQueue) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	if err := callOnce(&q.backend.beforeLaunch); err != nil {
		return err
	}
	return q.Queue.Launch(p, calls, tag)
}

func (q hookedQueue) Wait(e driver.Event) error {
	if err := callOnce(&q.backend.beforeWait); err != nil {
		return err
	}
	return q.Queue.Wait(e)
}

func (q hookedQueue) QueueDepth() int { return q.backend.depth }

// hookedMachine has weights that hold 7, with no work outstanding.
type hookedMachine struct {
	machine
	hooks   *hookedBackend
	weights *accel.Buffer
	zero    *accel.Buffer
}

func newHookedMachine(t *testing.T, depth int) hookedMachine {
	t.Helper()
	backend := sim.New(sim.Config{})
	m := hookedMachine{hooks: &hookedBackend{Backend: backend, depth: depth}}
	m.machine = machine{accel.NewAccelerator(m.hooks), backend}
	s := Must(m.Device(0)).DefaultStream()
	m.weights, m.zero = filled(s, 1, 7), filled(s, 1, 0)
	OK(t, s.Synchronize(t.Context()))
	return m
}

// read queues a launch that copies the weights to out.
func (m hookedMachine) read(s *accel.Stream, out *accel.Buffer) error {
	return s.Launch(testkernels.LookupKernel, []int{1}, accel.Array(out, dtype.I32), accel.Array(m.zero, dtype.I32), accel.Array(m.weights, dtype.I32))
}

// block starts a launch and returns once it is in the driver. It stays there until finish gives it its result,
// and finish returns the launch's.
func (m hookedMachine) block(t *testing.T, launch func() error) (finish func(error) error) {
	entered, result := make(chan struct{}), make(chan error)
	m.hooks.beforeLaunch.Store(new(func() error {
		close(entered)
		return <-result
	}))
	t.Cleanup(func() { close(result) })
	launched := inBackground(launch)
	<-entered
	return func(err error) error {
		result <- err
		return <-launched
	}
}

func inBackground(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}

// isNotHeldUp turns a call that never returns into a failure. The time is no measure of speed.
func isNotHeldUp(t *testing.T, what string, f func() error) {
	t.Helper()
	select {
	case err := <-inBackground(f):
		OK(t, err)
	case <-time.After(20 * time.Second):
		t.Fatalf("%s is held up by a launch that is blocked on another stream", what)
	}
}

func TestABlockedLaunchHoldsUpWritersButNotReaders(t *testing.T) {
	m := newHookedMachine(t, 0)
	blocked, reader, writer := m.stream(0), m.stream(0), m.stream(0)
	early, other, queuedBehind := Must(blocked.Alloc(4)), Must(reader.Alloc(4)), Must(blocked.Alloc(4))
	startDevice := m.hold(t, blocked) // so that a writer which was not ordered would run first
	finish := m.block(t, func() error { return m.read(blocked, early) })

	// Neither those who wait for the blocked stream, nor the locks that they have taken, may stop a reader.
	written := inBackground(func() error { return writer.Fill(m.weights, []byte{9, 0, 0, 0}) })
	copied := inBackground(func() error { return blocked.Copy(queuedBehind, m.zero) })
	var seen uint32
	for range 100 {
		isNotHeldUp(t, "a reader", func() (err error) {
			if err := m.read(reader, other); err != nil {
				return err
			}
			seen, err = first(reader, other)
			return err
		})
		Equal(t, seen, 7)
	}
	Equal(t, len(written), 0, "writes that returned before the launch that they must follow")

	OK(t, finish(nil))
	OK(t, <-written)
	OK(t, <-copied)
	Equal(t, Must(writer.Query()), false, "the writer has finished before the read")
	startDevice()
	Equal(t, Must(first(blocked, early)), 7)
	Equal(t, Must(first(reader, m.weights)), 9)
}

func TestABlockedLaunchHoldsUpNoFreeOrAllocation(t *testing.T) {
	m := newHookedMachine(t, 0)
	blocked, other := m.stream(0), m.stream(0)
	out := Must(blocked.Alloc(4))
	finish := m.block(t, func() error { return m.read(blocked, out) })

	// The weights are in the default stream's cache, which would give their block out again first.
	isNotHeldUp(t, "Free", func() error {
		m.weights.Free()
		return nil
	})
	isNotHeldUp(t, "an allocation", func() error {
		s := other.Device().DefaultStream()
		defer filled(s, 1, 1).Free()
		return s.Synchronize(t.Context())
	})
	Fails(t, m.read(other, Must(other.Alloc(4))), accel.ErrFreed)
	OK(t, finish(nil))
	Equal(t, Must(first(blocked, out)), 7)
}

func TestABlockedLaunchHoldsUpNoOtherStreamsSynchronize(t *testing.T) {
	m := newHookedMachine(t, 0)
	blocked, follower, bystander := m.stream(0), m.stream(0), m.stream(0)
	out := filled(blocked, 1, 0)
	release := m.hold(t, blocked)
	OK(t, follower.WaitStream(blocked))
	finish := m.block(t, func() error { return m.read(blocked, out) })
	release()

	// The follower has to ask the blocked queue for its faults.
	followed := inBackground(func() error { return follower.Synchronize(t.Context()) })
	for range 100 {
		isNotHeldUp(t, "Synchronize", func() error {
			defer filled(bystander, 1, 1).Free()
			return bystander.Synchronize(t.Context())
		})
	}
	OK(t, finish(nil))
	OK(t, <-followed)
}

var errRefused = errors.New("the driver refuses")

func TestARefusedLaunchLeavesNoRecord(t *testing.T) {
	m := newHookedMachine(t, 0)
	a, b := m.stream(0), m.stream(0)
	dev := a.Device()
	dev.SetStrict(true)
	unused, used := Must(a.Alloc(4)), filled(a, 1, 1)
	before := dev.StreamStats().Operations
	for _, out := range []*accel.Buffer{unused, used} {
		finish := m.block(t, func() error { return m.read(a, out) })
		Fails(t, finish(errRefused), errRefused)
	}
	Equal(t, dev.StreamStats().Operations, before)

	OK(t, b.Fill(unused, []byte{2}))
	OK(t, b.Fill(m.weights, []byte{2}))
	Equal(t, dev.StreamStats().InsertedWaits, 0)
	Fails(t, step(b, used, 1, 1), accel.ErrRace, "Stream.Fill") // the record that the launch had displaced
}

func TestWhoeverWaitsForARefusedLaunchFollowsTheWorkBeforeIt(t *testing.T) {
	m := newHookedMachine(t, 0)
	a, b := m.stream(0), m.stream(0)
	startDevice := m.hold(t, a)
	x := filled(a, 1, 3)
	finish := m.block(t, func() error { return m.read(a, x) })
	doubled := inBackground(func() error { return step(b, x, 2, 0) })
	Fails(t, finish(errRefused), errRefused)
	OK(t, <-doubled)
	startDevice()
	Equal(t, Must(first(b, x)), 6)
}

func TestReadersCannotStarveAWriter(t *testing.T) {
	m := newHookedMachine(t, 0)
	reader, writer := m.stream(0), m.stream(0)
	early, late := Must(reader.Alloc(4)), Must(reader.Alloc(4))
	startDevice := m.hold(t, reader)
	OK(t, m.read(reader, early))

	// One read overtakes the writer during its first wait. The one that comes during its second cannot.
	var lateRead sync.WaitGroup
	var lateError error
	duringSecondWait := func() error { //nolint:unparam // a hook may fail
		lateRead.Go(func() { lateError = m.read(reader, late) })
		for range 10_000 { // it gets every chance
			runtime.Gosched()
		}
		return nil
	}
	m.hooks.beforeWait.Store(new(func() error {
		m.hooks.beforeWait.Store(&duringSecondWait)
		return m.read(reader, early)
	}))
	OK(t, writer.Fill(m.weights, []byte{9, 0, 0, 0}))
	lateRead.Wait()
	OK(t, lateError)
	startDevice()
	Equal(t, Must(first(reader, early)), 7)
	Equal(t, Must(first(reader, late)), 9)
}

func TestAProducerWaitsBeforeABoundedQueueIsFull(t *testing.T) {
	const depth = 64
	m := newHookedMachine(t, depth)
	s := m.stream(0)
	m.hold(t, s)
	x, queued := filled(s, 1, 0), 0
	for step(s.WithContext(cancelled()), x, 1, 1) == nil {
		queued++
	}
	if queued < depth/2 || queued > depth+depth/8 {
		t.Errorf("a queue with a depth of %d took %d launches", depth, queued)
	}
}
