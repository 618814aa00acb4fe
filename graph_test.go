package accel_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

func capture(s *accel.Stream, record func(*accel.Stream) error) (*accel.Graph, error) {
	return s.Capture(accel.GraphOptions{}, record)
}

func allocated(s *accel.Stream) int64 { return s.Device().MemoryStats().AllocatedBytes.All.Current }

// throughTemporary adds one to b by way of a buffer of the capture's.
func throughTemporary(b *accel.Buffer) func(*accel.Stream) error {
	return func(s *accel.Stream) error {
		temporary := Must(s.Alloc(b.Size()))
		defer temporary.Free()
		return errors.Join(s.Copy(temporary, b), step(s, temporary, 1, 1), s.Copy(b, temporary))
	}
}

func TestCallsThatAReplayCouldNotRepeatFailTheCapture(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	b, event := filled(s, 1, 1), Must(s.RecordEvent())
	inner := Must(capture(s, throughTemporary(b)))
	for name, call := range map[string]func(*accel.Stream) error{
		"Stream.Synchronize": func(s *accel.Stream) error { return s.Synchronize(t.Context()) },
		"Stream.Query":       func(s *accel.Stream) error { return ErrorOf(s.Query()) },
		"Stream.Download":    func(s *accel.Stream) error { return ErrorOf(first(s, b)) },
		"Stream.Upload":      func(s *accel.Stream) error { return s.Upload(b, make([]byte, 4)) },
		"Stream.WaitEvent":   func(s *accel.Stream) error { return s.WaitEvent(event) },
		"Stream.Replay":      func(s *accel.Stream) error { return s.Replay(inner) },
		"Stream.Capture":     func(s *accel.Stream) error { return ErrorOf(capture(s, throughTemporary(b))) },
	} {
		_, err := capture(s, func(s *accel.Stream) error {
			Fails(t, call(s), accel.ErrCapture, name)
			return nil // ignoring the error does not save the capture
		})
		Fails(t, err, accel.ErrCapture, name)
	}
	OK(t, s.Replay(inner))
	Equal(t, Must(first(s, b)), 2)
}

func TestAnErrorOrPanicEndsTheCapture(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	b, mistake := filled(s, 1, 1), errors.New("a mistake")
	before := allocated(s)
	var capturing *accel.Stream
	var made *accel.Buffer
	for _, end := range []func() error{func() error { return mistake }, func() error { panic(mistake) }} {
		func() {
			defer func() { _ = recover() }()
			Fails(t, ErrorOf(capture(s, func(s *accel.Stream) error {
				capturing, made = s, filled(s, 100, 0)
				OK(t, step(s, b, 0, 9))
				return end()
			})), mistake)
		}()
		Equal(t, capturing.IsCapturing(), false)
		Fails(t, step(capturing, b, 0, 9), accel.ErrFreed, "capture has ended")
		Fails(t, step(s, made, 0, 9), accel.ErrFreed)
		Equal(t, Must(first(s, b)), 1)
		Equal(t, allocated(s), before)
		Must(s.Alloc(20480)).Free()
	}
	OK(t, s.Replay(Must(capture(s, throughTemporary(b)))))
	Equal(t, Must(first(s, b)), 2)
}

func TestAGraphKeepsItsBuffersAlive(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	in, out := filled(s, mib, 7), filled(s, mib, 0)
	g := Must(capture(s, func(s *accel.Stream) error { return s.Copy(out, in) }))
	in.Free()
	other := filled(s, mib, 9) // which would have had its memory
	OK(t, s.Replay(g))
	Equal(t, Must(first(s, out)), 7)

	g.Close()
	g.Close()
	Fails(t, s.Replay(g), accel.ErrFreed, "graph")
	out.Free()
	other.Free()
	Equal(t, allocated(s), 0)
}

func TestTemporariesArePlannedOnceAndShared(t *testing.T) {
	m := newMachine(sim.Config{})
	s, other := m.stream(0), m.stream(0)
	a, b := filled(s, mib, 0), filled(s, mib, 10)
	before := allocated(s)
	thrice := func(b *accel.Buffer) func(*accel.Stream) error {
		return func(s *accel.Stream) error {
			return errors.Join(throughTemporary(b)(s), throughTemporary(b)(s), throughTemporary(b)(s))
		}
	}
	g := Must(capture(s, thrice(a)))
	sharing := Must(s.Capture(accel.GraphOptions{Pool: g.Pool()}, thrice(b)))
	Equal(t, allocated(s)-before, 4*mib)

	allocations := s.Device().MemoryStats().Allocation.All.Allocated
	for range 5 {
		OK(t, errors.Join(s.Replay(g), other.Replay(sharing)))
	}
	Equal(t, s.Device().MemoryStats().Allocation.All.Allocated, allocations)
	g.Close()
	OK(t, s.Replay(sharing))
	Equal(t, [2]uint32{Must(first(s, a)), Must(first(s, b))}, [2]uint32{15, 28})
}

func TestOthersUseTheDeviceDuringACapture(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	b := filled(s, 1, 0)
	g := Must(capture(s, func(capturing *accel.Stream) error {
		var others sync.WaitGroup
		others.Go(func() {
			if got, err := first(s, filled(s, 1, 5)); got != 5 || err != nil { // and drops the buffer
				t.Errorf("the stream gives %d, %v", got, err)
			}
			runtime.GC()
			if err := errors.Join(s.Device().Synchronize(t.Context()), s.Device().EmptyCache(t.Context())); err != nil {
				t.Error(err)
			}
		})
		defer others.Wait()
		return throughTemporary(b)(capturing)
	}))
	Equal(t, g.Len(), 3)
	OK(t, s.Replay(g))
	Equal(t, Must(first(s, b)), 1)
}

func TestAnotherGoroutineFreesDuringACapture(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	in, out := filled(s, mib, 7), filled(s, mib, 0)
	old := Must(capture(s, throughTemporary(out)))
	g := Must(s.Capture(accel.GraphOptions{Pool: old.Pool()}, func(capturing *accel.Stream) error {
		OK(t, capturing.Copy(out, in))
		emptied := make(chan error)
		go func() {
			in.Free()
			old.Close()
			emptied <- s.Device().EmptyCache(t.Context())
		}()
		return errors.Join(<-emptied, throughTemporary(out)(capturing))
	}))
	defer filled(s, mib, 9).Free()
	OK(t, s.Replay(g))
	Equal(t, Must(first(s, out)), 8)
}

func TestWorkBetweenReplaysNeverMeetsTheTemporaries(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, _ machine, s *accel.Stream) {
		b := filled(s, mib, 0)
		g := Must(capture(s, throughTemporary(b)))
		for replays := range uint32(4) {
			other := filled(s, mib, 99) // the temporary's size
			OK(t, s.Replay(g))
			Equal(t, [2]uint32{Must(first(s, b)), Must(first(s, other))}, [2]uint32{replays + 1, 99})
			other.Free()
			OK(t, s.Device().EmptyCache(t.Context()))
		}
	})
}

func TestCaptureAgainAfterClose(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	b := filled(s, mib, 0)
	for range 3 {
		g := Must(capture(s, throughTemporary(b)))
		OK(t, s.Replay(g))
		g.Close()
		g.Close()
		runtime.GC() // nor does the collector close it once more
	}
	Equal(t, Must(first(s, b)), 3)
	b.Free()
	OK(t, s.Device().EmptyCache(t.Context()))
	Equal(t, s.Device().MemoryStats().ReservedBytes.All.Current, 0)
}

func TestStrictModeBetweenTheStreamsOfACapture(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	s.Device().SetStrict(true)
	b := filled(s, 1, 0)
	for _, joined := range []bool{false, true} {
		g, err := capture(s, func(s *accel.Stream) error {
			side := Must(s.Fork())
			OK(t, step(side, b, 1, 1))
			if joined {
				OK(t, s.WaitStream(side))
			}
			return step(s, b, 3, 0)
		})
		if !joined {
			Fails(t, err, accel.ErrRace, "main_test.go")
			continue
		}
		OK(t, s.Replay(g))
		Equal(t, Must(first(s, b)), 3)
	}
}

func TestAReplayThatFailsLeavesTheStreamUsable(t *testing.T) {
	m := newMachine(sim.Config{})
	s := m.stream(0)
	b, mistake := filled(s, 1, 0), errors.New("no value")
	var next error
	g := Must(capture(s, func(s *accel.Stream) error {
		term := make([]accel.Arg, 1)
		OK(t, s.Vary(term, func(values []accel.Arg) error { values[0] = accel.Value(2); return next }))
		return errors.Join(s.Fill(b, []byte{0}), s.Launch(testkernels.StepKernel, []int{1}, accel.Array(b, dtype.I32), accel.Value(1), term[0]))
	}))
	next = mistake
	Fails(t, s.Replay(g), mistake)

	next = nil
	m.backend.Device(0).Fail(sim.LaunchRefused, 1)
	Fails(t, s.Replay(g), sim.ErrInjected)
	Fails(t, ErrorOf(first(s, b)), accel.ErrFault) // half of it ran
	OK(t, s.Replay(g))
	Equal(t, Must(first(s, b)), 2)
	Fails(t, m.stream(1).Replay(g), accel.ErrInvalid, "sim:0")
}

func TestWriteDOT(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	var text strings.Builder
	OK(t, Must(capture(s, throughTemporary(filled(s, 1, 0)))).WriteDOT(&text))
	if dot := text.String(); !strings.HasPrefix(dot, "digraph") || !strings.Contains(dot, "Step") || strings.Count(dot, "->") != 2 {
		t.Errorf("got:\n%s", dot)
	}
}

func TestEverLargerGraphsShareTheirPool(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	pool := Must(s.Device().NewMemoryPool(accel.MemoryPoolOptions{}))
	const graphs, unit = 200, 1024
	for i := 1; i <= graphs; i++ {
		defer Must(s.Capture(accel.GraphOptions{Pool: pool}, func(s *accel.Stream) error {
			temporary := Must(s.Alloc(i * unit))
			defer temporary.Free()
			return s.Fill(temporary, []byte{1})
		})).Close()
		if i == 3 {
			Equal(t, allocated(s), (1+2+3)*unit, "bytes of a few graphs, with none to spare")
		}
	}
	if held := allocated(s); held > 6*graphs*unit {
		t.Errorf("they hold %d times the largest one's temporary", held/(graphs*unit))
	}
}

func TestGraphAfterGraphTakesBoundedMemory(t *testing.T) {
	m := newMachine(sim.Config{})
	s := m.stream(0)
	b := filled(s, 1, 0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	release := m.backend.Device(0).HoldNext()
	var replays uint32
	for ; replays < 100; replays++ {
		g := Must(capture(s, throughTemporary(b)))
		err := s.WithContext(ctx).Replay(g)
		g.Close()
		if err != nil {
			Fails(t, err, context.Canceled) // it would have waited
			break
		}
	}
	release()
	Equal(t, Must(first(s, b)), replays)
	if peak := s.Device().MemoryStats().ReservedBytes.All.Peak; replays < 8 || peak > 64*mib {
		t.Errorf("%d replays were queued, in %d MiB", replays, peak/mib)
	}
}
