package accel_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testing/testenv"
)

// watched counts what is asked of a backend.
type watched struct {
	*sim.Backend
	info         driver.Info
	inits, opens atomic.Int32
	initErr      error
}

func newWatched(info driver.Info, devices int) *watched {
	return &watched{Backend: sim.New(sim.Config{Devices: devices}), info: info}
}

func (w *watched) Info() driver.Info { return w.info }
func (w *watched) Init() error       { w.inits.Add(1); return w.initErr }

func (w *watched) Open(index int) (driver.Device, error) {
	w.opens.Add(1)
	return w.Backend.Open(index)
}

func TestQuestionsDoNotInitialise(t *testing.T) {
	backend := newWatched(driver.Info{Name: "w"}, 3)
	a := accel.NewAccelerator(backend)
	Equal(t, a.IsBuilt() && a.IsAvailable() && a.Traits().ResolvesDataDependencies, true)
	Equal(t, a.DeviceCount(), 3)
	OK(t, errors.Join(a.ManualSeedAll(1), a.Reseed(0), a.SetRNGOffset(1, 8)))
	Equal(t, a.IsInitialized(), false)
	Equal(t, backend.inits.Load(), 0)
}

func TestInitRunsOnceForManyGoroutines(t *testing.T) {
	backend := newWatched(driver.Info{Name: "w"}, 3)
	a := accel.NewAccelerator(backend)
	OK(t, a.ManualSeedAll(77))
	var group sync.WaitGroup
	for range 64 {
		group.Go(func() {
			if seed := Must(a.Device(1)).Generator().InitialSeed(); seed != 77 {
				t.Errorf("a goroutine got its device with seed %d, before the deferred seed", seed)
			}
		})
	}
	group.Wait()
	Equal(t, a.IsInitialized(), true)
	Equal(t, backend.inits.Load(), 1)
	Equal(t, backend.opens.Load(), 1)
}

func TestFailedInitIsTriedAgain(t *testing.T) {
	backend := newWatched(driver.Info{Name: "w"}, 1)
	backend.initErr = &driver.Error{Call: "wInit", Code: 35, Err: errors.New("the driver is too old")}
	a := accel.NewAccelerator(backend)
	err := a.Init()
	Fails(t, err, accel.ErrUnavailable, "too old")
	e, _ := errors.AsType[*accel.Error](err)
	Equal(t, fmt.Sprint(e.Call, e.Code), "wInit35")
	backend.initErr = nil
	OK(t, a.Init())
}

func TestDeferredCallsRunInOrderWithSeedsLast(t *testing.T) {
	a := newMachine(sim.Config{})
	var order []int
	OK(t, a.ManualSeed(accel.Current, 1))
	OK(t, a.ManualSeedAll(2))
	OK(t, a.ManualSeed(accel.Current, 3))
	OK(t, a.SetRNGState(0, accel.NewGenerator(99).State()))
	for i := range 2 {
		OK(t, a.Defer(func() error {
			order = append(order, i)
			Equal(t, Must(a.Device(0)).Generator().InitialSeed(), 99) // it may use the accelerator
			return a.Defer(func() error { order = append(order, 10+i); return nil })
		}))
	}
	OK(t, a.Init())
	Equal(t, fmt.Sprint(order), "[0 1 10 11]")
	Equal(t, Must(a.Device(0)).Generator().InitialSeed(), 3)
	Equal(t, Must(a.Device(1)).Generator().InitialSeed(), 2)

	now := errors.New("ran at once")
	Fails(t, a.Defer(func() error { return now }), now)
}

func TestDeferredFailureSaysWhereAndRunsNothingTwice(t *testing.T) {
	a, cause := newMachine(sim.Config{}), errors.New("no good")
	var runs [3]int
	for i := range runs {
		OK(t, a.Defer(func() error { runs[i]++; return []error{nil, cause, nil}[i] }))
	}
	err := ErrorOf(a.Device(0))
	Fails(t, err, accel.ErrDeferredCall, "queued at ", "accelerator_test.go:")
	Fails(t, err, cause)
	Equal(t, a.IsInitialized(), false)
	Equal(t, runs, [3]int{1, 1, 0})
	OK(t, a.Init())
	Equal(t, runs, [3]int{1, 1, 1})
}

func TestPanicInDeferredCallLeavesInitUsable(t *testing.T) {
	a := newMachine(sim.Config{})
	OK(t, a.Defer(func() error { panic("boom") }))
	func() {
		defer func() { Equal(t, recover(), any("boom")) }()
		t.Error(a.Init())
	}()
	OK(t, a.Init())
}

func TestSeedsAndStates(t *testing.T) {
	a := newMachine(sim.Config{})
	state := accel.NewGenerator(5).State()
	OK(t, a.ReseedAll())
	OK(t, a.SetRNGState(1, state))
	clear(state) // it was copied
	OK(t, a.SetRNGOffset(1, 16))
	states := Must(a.RNGStates())
	Equal(t, [16]byte(states[1]), [16]byte{0: 5, 8: 16})

	OK(t, a.ReseedAll())
	g0, g1 := Must(a.Device(0)).Generator(), Must(a.Device(1)).Generator()
	Equal(t, g0.InitialSeed(), g1.InitialSeed())
	OK(t, a.Reseed(1))
	Equal(t, g0.InitialSeed() != g1.InitialSeed(), true)
	OK(t, a.SetRNGStates(states))
	Equal(t, g1.Offset(), 16)
	OK(t, g1.SetState(states[1][:8]))
	Equal(t, g1.Offset(), 0)

	Fails(t, g1.SetState(make([]byte, 15)), accel.ErrInvalid, "wrong size", "15")
	Fails(t, a.SetRNGStates([][]byte{states[1], nil}), accel.ErrInvalid, "wrong size")
	Fails(t, a.SetRNGStates(slices.Repeat(states, 2)), accel.ErrInvalid, "4 states for 2")
	Fails(t, g1.SetOffset(6), accel.ErrInvalid, "6", "multiple of 4")
	Fails(t, a.ManualSeed(2, 1), accel.ErrInvalid, "index 2")
	Equal(t, [16]byte(g0.State()), [16]byte(states[0]))

	host := accel.NewHostGenerator(1)
	Equal(t, len(host.State()), 5056)
	Fails(t, host.SetState(states[0]), accel.ErrInvalid, "16", "5056")
	Fails(t, host.SetState(make([]byte, 5056)), accel.ErrInvalid, "MT19937")
	Fails(t, host.Integers(nil, 3, 3), accel.ErrInvalid, "[3, 3)")
}

func TestDeferredSeedsGoToTheDeviceThatIsCurrentWhenTheyRun(t *testing.T) {
	defer accel.SetAccelerator(nil)
	a := newMachine(sim.Config{})
	OK(t, errors.Join(a.ManualSeedAll(4), a.ManualSeed(accel.Current, 1), a.ReseedAll(), a.Reseed(0))) // random seeds run before manual ones
	OK(t, a.Defer(func() error { accel.SetDevice(Must(a.Device(1))); return nil }))
	g0, g1 := Must(a.Device(0)).Generator(), Must(a.Device(1)).Generator()
	Equal(t, [2]uint64{g0.InitialSeed(), g1.InitialSeed()}, [2]uint64{4, 1})

	OK(t, errors.Join(a.SetRNGState(accel.Current, accel.NewGenerator(8).State()), a.SetRNGOffset(accel.Current, 12)))
	Equal(t, [...]uint64{g0.InitialSeed(), g0.Offset(), g1.InitialSeed(), g1.Offset()}, [...]uint64{4, 0, 8, 12})
}

func TestTheLatestDeferredSeedOfEachDeviceIsKept(t *testing.T) {
	a := newMachine(sim.Config{})
	OK(t, errors.Join(a.ManualSeed(0, 1), a.ManualSeed(1, 2), a.ManualSeed(0, 3)))
	Equal(t, [2]uint64{Must(a.Device(0)).Generator().InitialSeed(), Must(a.Device(1)).Generator().InitialSeed()}, [2]uint64{3, 2})
	Fails(t, ErrorOf(a.Device(-2)), accel.ErrInvalid, "-2 is out of range")
}

func TestNotBuilt(t *testing.T) {
	a := Must(accel.LookupAccelerator("mtia"))
	Equal(t, a.IsBuilt() || a.IsAvailable() || a.IsInitialized() || a.DeviceCount() != 0, false)
	OK(t, a.ManualSeedAll(1))
	Fails(t, a.Init(), accel.ErrUnavailable, "not built")
	Fails(t, ErrorOf(accel.OpenDevice("mtia:0")), accel.ErrUnavailable, "mtia")
	Fails(t, ErrorOf(accel.OpenDevice("mps")), accel.ErrUnavailable, "mps", "cpu")
	Fails(t, ErrorOf(accel.OpenDevice("cpu:256")), accel.ErrInvalid, "256")
}

func TestDetection(t *testing.T) {
	if !inFreshProcess(t) {
		return
	}
	detect := func(override string) (*accel.Accelerator, error) {
		t.Setenv("ACCEL_BACKEND", override)
		accel.SetAccelerator(nil)
		return accel.DefaultAccelerator()
	}
	Equal(t, Must(detect("")).Name(), "cpu")
	driver.Register(newWatched(driver.Info{Name: "absent", Preference: 9}, -1))
	present := newWatched(driver.Info{Name: "present", Preference: 5}, 1)
	driver.Register(present)
	Equal(t, Must(detect("")).Name(), "present")
	Equal(t, present.inits.Load(), 0)
	Equal(t, Must(detect(" Sim\n")).Name(), "sim")
	Equal(t, Must(accel.OpenDevice("")).String(), "sim:0")
	Fails(t, ErrorOf(detect("absent")), accel.ErrUnavailable, "ACCEL_BACKEND=absent", "-1 devices")
	Fails(t, ErrorOf(detect("gpu")), accel.ErrUnavailable, "ACCEL_BACKEND=gpu", "present, cpu")

	OK(t, accel.ManualSeed(42))
	Equal(t, accel.DefaultHostGenerator().Uint32(), 1608637542)
	Equal(t, Must(accel.OpenDevice("present:0")).Generator().InitialSeed(), 42)
}

func TestTraits(t *testing.T) {
	a := accel.NewAccelerator(newWatched(driver.Info{Name: "w", Traits: driver.Traits{VisibleDevicesEnvs: []string{"W_VISIBLE"}}}, 1))
	Equal(t, fmt.Sprint(Must(a.WithVisibleDevices([]string{"W_VISIBLE=7,5,3", "A=b"}, 0, 2))), "[A=b W_VISIBLE=7,3]")
	Fails(t, ErrorOf(a.WithVisibleDevices([]string{"W_VISIBLE=7"}, 1)), accel.ErrInvalid, "W_VISIBLE")
	Must(a.Device(0)).SetStrict(true)
	Equal(t, a.Traits().ResolvesDataDependencies, false)

	t.Setenv("ACCEL_STRICT", "1")
	Equal(t, Must(newMachine(sim.Config{}).Device(0)).Strict(), true)
	t.Setenv("ACCEL_STRICT", "maybe")
	Fails(t, ErrorOf(newMachine(sim.Config{}).Device(0)), nil, "ACCEL_STRICT=maybe")
}

func TestTheCPUIsAsynchronousToo(t *testing.T) {
	traits := Must(accel.LookupAccelerator("cpu")).Traits()
	Equal(t, [...]bool{traits.Synchronous, traits.HostTimers, traits.HandlesMemoryBackpressure}, [...]bool{false, true, true})
}
