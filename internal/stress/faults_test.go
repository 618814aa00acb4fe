package stress

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testenv"
	"github.com/accel/accel/kernel"
)

// flaky is a simulated machine that refuses one call: the one that finds no others left before it.
type flaky struct {
	*sim.Backend
	before  atomic.Int64
	refused atomic.Pointer[string]
}

func (f *flaky) admit(call string) error {
	if f.before.Add(-1) != -1 {
		return nil
	}
	f.refused.Store(&call)
	return &driver.Error{Call: call, Code: 1, Err: sim.ErrInjected}
}

func do(f *flaky, name string, call func() error) error {
	if err := f.admit(name); err != nil {
		return err
	}
	return call()
}

func get[T any](f *flaky, name string, call func() (T, error)) (none T, err error) {
	if err := f.admit(name); err != nil {
		return none, err
	}
	return call()
}

func (f *flaky) Open(index int) (driver.Device, error) {
	d := Must(f.Backend.Open(index))
	return flakyDevice{d, d.(driver.VirtualMemory), f}, nil
}

type flakyDevice struct {
	driver.Device
	driver.VirtualMemory
	f *flaky
}

func (d flakyDevice) Alloc(size int) (driver.Memory, error) {
	return get(d.f, "Alloc", func() (driver.Memory, error) { return d.Device.Alloc(size) })
}

func (d flakyDevice) AllocPinned(size int) (driver.PinnedMemory, error) {
	return get(d.f, "AllocPinned", func() (driver.PinnedMemory, error) { return d.Device.AllocPinned(size) })
}

func (d flakyDevice) Reserve(size int) (driver.Memory, error) {
	return get(d.f, "Reserve", func() (driver.Memory, error) { return d.VirtualMemory.Reserve(size) })
}

func (d flakyDevice) Map(pages driver.Span) error {
	return do(d.f, "Map", func() error { return d.VirtualMemory.Map(pages) })
}

func (d flakyDevice) NewEvent(timing bool) (driver.Event, error) {
	return get(d.f, "NewEvent", func() (driver.Event, error) { return d.Device.NewEvent(timing) })
}

func (d flakyDevice) Load(k *kernel.Kernel, backend string) (driver.Program, error) {
	return get(d.f, "Load", func() (driver.Program, error) { return d.Device.Load(k, backend) })
}

func (d flakyDevice) NewQueue(priority int) (driver.Queue, error) {
	return get(d.f, "NewQueue", func() (driver.Queue, error) { return flakyQueue{Must(d.Device.NewQueue(priority)), d.f}, nil })
}

type flakyQueue struct {
	driver.Queue
	f *flaky
}

func (q flakyQueue) Copy(dst, src driver.Span) error {
	return do(q.f, "Copy", func() error { return q.Queue.Copy(dst, src) })
}

func (q flakyQueue) Fill(dst driver.Span, pattern uint64, width int) error {
	return do(q.f, "Fill", func() error { return q.Queue.Fill(dst, pattern, width) })
}

func (q flakyQueue) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	return do(q.f, "Launch", func() error { return q.Queue.Launch(p, calls, tag) })
}

func (q flakyQueue) Record(e driver.Event) error {
	return do(q.f, "Record", func() error { return q.Queue.Record(e) })
}

func (q flakyQueue) Wait(e driver.Event) error {
	return do(q.f, "Wait", func() error { return q.Queue.Wait(e) })
}

// program works on two streams of one device and one of another, and stops at the first error.
func program(ctx context.Context, a *accel.Accelerator) error {
	var streams [3]*accel.Stream
	var buffers [3]*accel.Buffer
	for i := range streams {
		d, err := a.Device(i / 2)
		if err != nil {
			return err
		}
		if streams[i], err = d.NewStream(accel.StreamOptions{}); err != nil {
			return err
		}
		defer streams[i].Close()
		if buffers[i], err = streams[i].Alloc(4); err != nil {
			return err
		}
		defer buffers[i].Free()
	}
	var g *accel.Graph
	for _, next := range []func() error{
		func() error { return streams[0].Upload(buffers[0], []byte{2, 0, 0, 0}) },
		func() error { return streams[0].Fill(buffers[1], []byte{0}) },
		func() error { return step(streams[1], buffers[0], 3, 1) },
		func() (err error) {
			g, err = streams[0].Capture(accel.GraphOptions{}, func(s *accel.Stream) error {
				return errors.Join(s.Copy(buffers[1], buffers[0]), step(s, buffers[1], 2, 0))
			})
			return err
		},
		func() error { defer g.Close(); return streams[0].Replay(g) },
		func() error { return streams[2].Copy(buffers[2], buffers[1]) },
		func() error { return part{&site{}, buffers[2], []uint32{14}}.check(ctx, streams[2]) },
	} {
		if err := next(); err != nil {
			return err
		}
	}
	return nil
}

// A refused call gives an error that carries the driver's, or is got round. It never gives a wrong result or a leak.
func TestEachDriverCallFailsInTurn(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for _, unpaged := range []bool{false, true} {
		for turn, more := 0, true; more; turn++ {
			f := &flaky{Backend: sim.New(sim.Config{NoVirtualMemory: unpaged})}
			f.before.Store(int64(turn))
			a := accel.NewAccelerator(f)
			err := program(t.Context(), a)
			f.before.Store(-1)
			if more = f.refused.Load() != nil; !more {
				if OK(t, err); turn < 20 {
					t.Fatalf("the program made only %d calls", turn)
				}
				continue
			}
			t.Run(fmt.Sprintf("unpaged=%v/%d-%s", unpaged, turn, *f.refused.Load()), func(t *testing.T) {
				if err != nil {
					Fails(t, err, sim.ErrInjected)
				}
				for _, d := range a.OpenDevices() {
					if wantEmpty(t, d); f.Device(d.Index()).MemoryInUse() != 0 || len(d.Leaks()) > 0 {
						t.Errorf("%v has not had %d bytes back, and has the leaks %v", d, f.Device(d.Index()).MemoryInUse(), d.Leaks())
					}
				}
			})
		}
	}
}
