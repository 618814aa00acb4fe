package accel_test

import (
	"context"
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/jit"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

// block keeps a stream in a host function until release is called.
func block(t *testing.T, s *accel.Stream) (release func()) {
	ctx, release := context.WithCancel(t.Context())
	started := make(chan struct{})
	OK(t, s.RunOnHost("block", func(context.Context, [][]byte, error) error {
		close(started)
		<-ctx.Done()
		return nil
	}))
	<-started
	return release
}

// rawFirst returns the first byte of a buffer of cpu, even if it is spoiled.
func rawFirst(t *testing.T, s *accel.Stream, b *accel.Buffer) (value byte) {
	OK(t, s.RunOnHost("look", func(_ context.Context, bytes [][]byte, _ error) error {
		value = bytes[0][0]
		return nil
	}, accel.Use{Buffer: b, Reads: true}))
	OK(t, s.Synchronize(t.Context()))
	return value
}

func newCPUStreams() (s, other *accel.Stream) {
	d := Must(accel.NewAccelerator(cpu.New("")).Device(0))
	return Must(d.NewStream(accel.StreamOptions{})), d.DefaultStream()
}

func TestAbandonedWorkDoesNotRunAndSpoilsWhatItWouldWrite(t *testing.T) {
	const count = 1 << 19 // more than a chunk of staging
	for name, work := range map[string]func(s *accel.Stream, b *accel.Buffer) error{
		"launch": func(s *accel.Stream, b *accel.Buffer) error { return step(s, b, 2, 1) },
		"fill":   func(s *accel.Stream, b *accel.Buffer) error { return s.Fill(b, []byte{9}) },
		"copy": func(s *accel.Stream, b *accel.Buffer) error {
			return s.Copy(b, filled(s.Device().DefaultStream(), count, 9))
		},
		"upload": func(s *accel.Stream, b *accel.Buffer) error { return s.Upload(b, make([]byte, b.Size())) },
		"replay": func(s *accel.Stream, b *accel.Buffer) error {
			g := Must(s.Capture(accel.GraphOptions{}, func(s *accel.Stream) error {
				OK(t, s.Fill(b, []byte{9}))
				return step(s, b, 2, 1)
			}))
			defer g.Close()
			return s.Replay(g)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, other := newCPUStreams()
			b, finished, derived := filled(s, count, 5), filled(s, count, 6), filled(s, count, 7)
			release := block(t, s)
			OK(t, work(s, b))
			OK(t, other.Copy(derived, b))
			OK(t, s.Abandon())
			later := filled(s, count, 8)
			release()

			Fails(t, ErrorOf(first(s, b)), accel.ErrAbandoned)
			Fails(t, ErrorOf(first(other, derived)), accel.ErrFault, "abandoned")
			Equal(t, rawFirst(t, other, b), 5)
			Equal(t, Must(first(s, finished)), 6)
			Equal(t, Must(first(s, later)), 8)
			Fails(t, s.Synchronize(t.Context()), accel.ErrAbandoned)
			OK(t, s.Fill(b, []byte{0}))
			Equal(t, Must(first(s, b)), 0)
			OK(t, s.Synchronize(t.Context()))
		})
	}
}

func TestAbandonStopsAKernelThatIsRunning(t *testing.T) {
	if err := jit.Unavailable(Must(simd.Choose(""))); err != nil {
		t.Skipf("only machine code can be stopped inside a piece: %v", err)
	}
	s, _ := newCPUStreams()
	state := filled(s, 128, 1)
	started := make(chan struct{})
	OK(t, s.RunOnHost("start", func(context.Context, [][]byte, error) error {
		close(started)
		return nil
	}))
	OK(t, s.Launch(testkernels.ChurnKernel, []int{64}, accel.Array(state, dtype.I64), accel.Value(math.MaxInt64)))
	<-started
	Equal(t, Must(first(s.Device().DefaultStream(), filled(s.Device().DefaultStream(), mib, 3))), 3) // which takes turns with it
	OK(t, s.Abandon())
	Fails(t, s.Synchronize(t.Context()), accel.ErrAbandoned, "Churn")
}

func TestAnAbandonedHostFunctionIsCalledWithTheFault(t *testing.T) {
	s, _ := newCPUStreams()
	b := filled(s, 1, 5)
	release := block(t, s)
	var told error
	OK(t, s.RunOnHost("late", func(_ context.Context, _ [][]byte, inputFault error) error {
		told = inputFault
		return nil
	}, accel.Use{Buffer: b, Writes: true}))
	OK(t, s.Abandon())
	release()
	Fails(t, s.Synchronize(t.Context()), accel.ErrAbandoned, "late")
	Fails(t, told, accel.ErrAbandoned, "late")
	Fails(t, ErrorOf(first(s, b)), accel.ErrAbandoned)
}

func TestAbandonSparesClosedStreamsThatShareItsQueue(t *testing.T) {
	m := newMachine(sim.Config{})
	var buffers []*accel.Buffer
	var releases []func()
	for i := range 200 { // enough that they queue behind one another
		s := m.stream(0)
		releases = append(releases, m.hold(t, s))
		buffers = append(buffers, filled(s, 1, uint32(i)))
		if i%3 == 0 {
			OK(t, s.Abandon())
		}
		s.Close()
	}
	for _, release := range releases {
		release()
	}
	s := m.stream(0)
	for i, b := range buffers {
		if i%3 == 0 {
			Fails(t, ErrorOf(first(s, b)), accel.ErrAbandoned)
		} else {
			Equal(t, Must(first(s, b)), uint32(i))
		}
	}
	OK(t, s.Device().Synchronize(t.Context()))
}

func TestAbandonLeavesWorkThatADriverCannotDrop(t *testing.T) {
	backend := sim.New(sim.Config{})
	m := machine{accel.NewAccelerator(plainBackend{backend}), backend}
	s := m.stream(0)
	release := m.hold(t, s)
	b := filled(s, 1, 5)
	OK(t, s.Abandon())
	release()
	Equal(t, Must(first(s, b)), 5)
	OK(t, s.Synchronize(t.Context()))
}

func TestAbandonNeedsAnOpenStreamOutsideACapture(t *testing.T) {
	s, _ := newCPUStreams()
	OK(t, s.Abandon())
	Fails(t, ErrorOf(s.Capture(accel.GraphOptions{}, (*accel.Stream).Abandon)), accel.ErrCapture)
	s.Close()
	Fails(t, s.Abandon(), accel.ErrFreed)
}
