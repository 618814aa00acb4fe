package backendtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// Rules checks, on a vendor's stand-in, what any driver of CUDA's shape may forbid. Each stand-in enforces those
// of the rules that its vendor has.
func Rules(t *testing.T, vendor string) {
	_, d := OnStandIn(t, vendor)
	for _, rule := range []struct {
		name  string
		check func(*testing.T, *accel.Accelerator, standin.Driver)
	}{
		{"peers-get-pages-once-open", peersGetPagesOnceOpen},
		{"copies-on-either-stream", CopiesOnEitherStream},
		{"abandoned-wait-blocks-nothing", abandonedWaitBlocksNothing},
		{"forks-wait-for-each-other", forksWaitForEachOther},
		{"closing-a-graph-spares-a-capture", closingAGraphSparesACapture},
	} {
		t.Run(rule.name, func(t *testing.T) { rule.check(t, Fresh(vendor), d) })
	}
}

// Fresh returns a vendor's accelerator with no device open.
func Fresh(vendor string) *accel.Accelerator {
	return accel.NewAccelerator(Registered(vendor).(*cudalike.Backend).Fresh())
}

// newGate returns a gate of the stand-in's and what opens it. If the test is stuck behind it, that is an error.
func newGate(t *testing.T, d standin.Driver) (gate uintptr, open func()) {
	gate = d.Func("standin_new_gate").Call()
	stuck := time.AfterFunc(20*time.Second, func() {
		t.Error("a call waited for work that it has no need of")
		d.Func("standin_open_gate").Call(gate)
	})
	open = func() {
		stuck.Stop()
		d.Func("standin_open_gate").Call(gate)
	}
	t.Cleanup(open)
	return gate, open
}

// Hold keeps a stream's later work from starting until release is called.
func Hold(t *testing.T, d standin.Driver, s *accel.Stream) (release func()) {
	gate, open := newGate(t, d)
	OK(t, s.RunNative("hold", func(h accel.NativeHandles, _ func(error)) error {
		if status := int32(d.Func("standin_hold_stream").Call(h.Stream, gate)); status != 0 {
			return fmt.Errorf("the stand-in gave status %d", status)
		}
		return nil
	}))
	return open
}

// Await returns once one of the stand-in's counts is above a level.
func Await(d standin.Driver, count string, above int) {
	for d.Count(count) <= above {
		time.Sleep(time.Millisecond)
	}
}

func newStream(t *testing.T, dev *accel.Device) *accel.Stream {
	s := Must(dev.NewStream(accel.StreamOptions{}))
	t.Cleanup(s.Close)
	return s
}

func filled(t *testing.T, s *accel.Stream, size int, value byte) *accel.Buffer {
	b := Must(s.Alloc(size))
	t.Cleanup(b.Free)
	OK(t, s.Fill(b, []byte{value}))
	return b
}

func holds(t *testing.T, s *accel.Stream, b *accel.Buffer, want byte) {
	t.Helper()
	got := make([]byte, b.Size())
	OK(t, s.Download(t.Context(), got, b))
	if at := slices.IndexFunc(got, func(x byte) bool { return x != want }); at >= 0 {
		t.Errorf("byte %d is %d, want %d", at, got[at], want)
	}
}

// A page that is granted to a peer is mapped on that card too, which a rank with one card has no use for.
func peersGetPagesOnceOpen(t *testing.T, a *accel.Accelerator, d standin.Driver) {
	dev := Must(a.Device(0))
	if dev.SetAllocatorSettings(accel.AllocatorSettings{Policy: accel.PagedPolicy}) != nil {
		t.Skip("the backend maps no pages")
	}
	before := d.Count("standin_shared_pages")
	early := filled(t, dev.DefaultStream(), 6<<20, 1)
	Equal(t, d.Count("standin_shared_pages"), before, "pages granted to a peer that is not open")

	peer := Must(a.Device(1)).DefaultStream()
	late := filled(t, dev.DefaultStream(), 30<<20, 2)
	holds(t, peer, early, 1)
	holds(t, peer, late, 2)
}

// CopiesOnEitherStream copies among pinned memory and two devices, in each direction and on each device's stream.
func CopiesOnEitherStream(t *testing.T, a *accel.Accelerator, _ standin.Driver) {
	const size = 4096
	streams := []*accel.Stream{Must(a.Device(0)).DefaultStream(), Must(a.Device(1)).DefaultStream()}
	for _, s := range streams {
		pinned := Must(s.Device().AllocPinned(t.Context(), size))
		t.Cleanup(pinned.Free)
		for _, from := range streams {
			for _, to := range streams {
				src, between, dst := filled(t, from, size, 7), filled(t, to, size, 0), filled(t, from, size, 0)
				OK(t, errors.Join(s.Fill(pinned, []byte{0}), s.Copy(between, src), s.Copy(pinned, between), s.Copy(dst, pinned)))
				holds(t, from, dst, 7)
			}
		}
	}
}

func abandonedWaitBlocksNothing(t *testing.T, a *accel.Accelerator, d standin.Driver) {
	dev := Must(a.Device(0))
	held, other := newStream(t, dev), newStream(t, dev)
	release := Hold(t, d, held)
	event := Must(held.RecordEvent())
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		Fails(t, event.Synchronize(ctx), context.DeadlineExceeded)
		cancel()
	}
	Equal(t, Must(event.Query()), false, "the event of a held stream has finished")
	OK(t, other.WaitEvent(event))
	release()
	OK(t, errors.Join(event.Synchronize(t.Context()), other.Synchronize(t.Context())))
}

// Each of four chains of work reads, at each step, what another wrote at the step before, and so each waits for every other.
func forksWaitForEachOther(t *testing.T, a *accel.Accelerator, d standin.Driver) {
	const chains, steps = 4, 3
	dev := Must(a.Device(0))
	s := dev.DefaultStream()
	var cells [steps + 1][chains]*accel.Buffer
	for step := range cells {
		for chain := range chains {
			cells[step][chain] = filled(t, s, 4, 0)
		}
	}
	g := Must(s.Capture(accel.GraphOptions{}, func(s *accel.Stream) (err error) {
		var forks [chains]*accel.Stream
		for chain := range forks {
			forks[chain] = Must(s.Fork())
			defer forks[chain].Close()
			err = errors.Join(err, forks[chain].Fill(cells[0][chain], []byte{byte(chain + 1)}))
		}
		for step := range steps {
			for chain, fork := range forks {
				err = errors.Join(err, fork.Launch(testkernels.StepKernel, []int{1}, accel.Array(cells[step+1][chain], dtype.I32), accel.Value(1), accel.Value(0)))
			}
			for chain, fork := range forks {
				err = errors.Join(err, fork.Copy(cells[step+1][chain], cells[step][(chain+step+1)%chains]))
			}
		}
		return err
	}))
	defer g.Close()
	before := d.Count("standin_graph_launches")
	OK(t, s.Replay(g))
	for chain, cell := range cells[steps] {
		holds(t, s, cell, byte((chain+1+2+3)%chains+1))
	}
	Equal(t, d.Count("standin_graph_launches"), before+1, "graphs of the driver's own")
}

func closingAGraphSparesACapture(t *testing.T, a *accel.Accelerator, d standin.Driver) {
	dev := Must(a.Device(0))
	capture := func(s *accel.Stream) (*accel.Graph, error) {
		return s.Capture(accel.GraphOptions{}, func(s *accel.Stream) error {
			return tensor.Do(s, func(s *tensor.Scope) { s.MatMul(s.Zeros(dtype.F32, 2, 3), s.Zeros(dtype.F32, 3, 4)) })
		})
	}
	old, s := Must(capture(dev.DefaultStream())), newStream(t, dev)
	paused, closed := d.Count("standin_paused_captures"), d.Count("standin_closed_graphs")
	frees := d.Count("standin_waiting_frees")
	gate, resume := newGate(t, d)
	d.Func("standin_hold_captures").Call(gate)
	go func() {
		defer resume()
		Await(d, "standin_paused_captures", paused)
		old.Close()
		Await(d, "standin_closed_graphs", closed)
		time.Sleep(20 * time.Millisecond) // for the rest of its closing, which nothing signals
	}()
	g := Must(capture(s))
	defer g.Close()
	Near(t, dev.Fallbacks(), nil, 0, 0)
	Equal(t, d.Count("standin_waiting_frees"), frees, "frees that wait for every stream")
}

// Statuses checks the kind of error that each of a vendor's statuses becomes, where nil is for none of accel's kinds.
func Statuses(t *testing.T, vendor string, kinds map[int]error) {
	_, d := OnStandIn(t, vendor)
	for status, want := range kinds {
		dev := Must(Fresh(vendor).Device(0))
		d.Func("standin_fail_with").Call(uintptr(status))
		_, err := dev.AllocPinned(t.Context(), 1)
		d.Func("standin_fail_with").Call(0)
		for _, kind := range []error{accel.ErrDeviceLost, accel.ErrOutOfMemory} {
			if err == nil || errors.Is(err, kind) != errors.Is(want, kind) {
				t.Errorf("status %d gives the error %v, want %v", status, err, want)
				break
			}
		}
	}
}
