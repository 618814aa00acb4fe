package stress

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"

	"go.uber.org/goleak"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
)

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
	start, end := accel.NewEvent(accel.EventOptions{Timing: true}), accel.NewEvent(accel.EventOptions{Timing: true})
	for _, next := range []func() error{
		func() error { return streams[0].Record(start) },
		func() error { return streams[0].Upload(buffers[0], []byte{2, 0, 0, 0}) },
		func() error { return streams[0].Fill(buffers[1], []byte{0}) },
		func() error { return step(streams[1], buffers[0], 3, 1) },
		func() (err error) {
			g, err = streams[0].Capture(accel.GraphOptions{}, func(s *accel.Stream) error {
				temporary, err := s.Alloc(4)
				if err != nil {
					return err
				}
				defer temporary.Free()
				return errors.Join(s.Copy(temporary, buffers[0]), step(s, temporary, 2, 0), s.Copy(buffers[1], temporary))
			})
			return err
		},
		func() error { defer g.Close(); return streams[0].Replay(g) },
		func() error { return streams[0].Record(end) },
		func() error { return ErrorOf(end.Query()) },
		func() error { return streams[2].Copy(buffers[2], buffers[1]) },
		func() error { return part{&site{}, buffers[2], []uint32{14}}.check(ctx, streams[2]) },
		func() error { return end.Synchronize(ctx) },
		func() error { return ErrorOf(start.Elapsed(end)) },
		func() error { _, _, err := streams[0].Device().MemoryInfo(); return err },
		func() error {
			for _, b := range buffers {
				b.Free()
			}
			return streams[0].Device().EmptyCache(ctx)
		},
	} {
		if err := next(); err != nil {
			return err
		}
	}
	return nil
}

func threads() int {
	sample := []metrics.Sample{{Name: "/sched/threads/total:threads"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// methods are all that can fail but Event.Close, whose error has nobody to go to, and Faults, which fails only after a loss.
var methods = []string{
	"Alloc", "AllocPinned", "Copy", "Count", "Event.Query", "Event.Since", "Event.Wait", "Fill", "Free", "Init", "Launch", "Load",
	"Map", "MemoryInfo", "NewEvent", "NewQueue", "Open", "Record", "Reserve", "Unmap", "Unreserve", "Wait",
}

// upset runs the program once for each call that it makes of a method, upsetting that one, and returns how many there
// were. Each run must give the right result or an error that carries the driver's, and leave nothing behind.
func upset(t *testing.T, method string, config sim.Config, loses bool, afterwards func(*testing.T, *accel.Accelerator)) int {
	for turn := 0; ; turn++ {
		f := &flaky{Backend: sim.New(config), method: method, loses: loses}
		f.before.Store(int64(turn))
		a := accel.NewAccelerator(f)
		err := program(t.Context(), a)
		f.before.Store(-1)
		if !f.refused.Load() {
			OK(t, err)
			return turn
		}
		t.Run(fmt.Sprintf("unpaged=%v/%s-%d", config.NoVirtualMemory, method, turn), func(t *testing.T) {
			if err != nil {
				Fails(t, err, sim.ErrInjected)
			}
			afterwards(t, a)
			for _, d := range a.OpenedDevices() {
				wantEmpty(t, d)
				if f.Device(d.Index()).MemoryInUse() != 0 || len(d.Leaks()) > 0 {
					t.Errorf("%v has not had %d bytes back, and has the leaks %v", d, f.Device(d.Index()).MemoryInUse(), d.Leaks())
				}
			}
			if left := f.ranges.Load(); left != 0 {
				t.Errorf("%d ranges of addresses are still reserved", left)
			}
		})
	}
}

func sweep(t *testing.T, loses bool, afterwards func(*testing.T, *accel.Accelerator)) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	threadsBefore := threads()
	for _, method := range methods {
		if upset(t, method, sim.Config{}, loses, afterwards)+upset(t, method, sim.Config{NoVirtualMemory: true}, loses, afterwards) == 0 {
			t.Errorf("the program never calls %s", method)
		}
	}
	// Go keeps a thread for each call that has blocked at once, but that does not grow with the turns.
	if grown := threads() - threadsBefore; grown > runtime.GOMAXPROCS(0)+8 {
		t.Errorf("there are %d more threads", grown)
	}
}

func TestEachDriverCallFailsInTurn(t *testing.T) {
	sweep(t, false, func(t *testing.T, a *accel.Accelerator) { OK(t, program(t.Context(), a)) })
}

func TestADeviceIsLostAtEachDriverCallInTurn(t *testing.T) {
	sweep(t, true, func(t *testing.T, a *accel.Accelerator) {
		s := Must(a.Device(1)).DefaultStream()
		b := Must(s.Alloc(4))
		defer b.Free()
		OK(t, errors.Join(s.Fill(b, []byte{0}), step(s, b, 1, 7), part{&site{}, b, []uint32{7}}.check(t.Context(), s)))
	})
}
