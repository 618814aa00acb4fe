package accel_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
)

type traceEvent struct {
	Ph, Cat, Name string
	Tid           int
	Ts, Dur       float64
}

func parseTrace(t *testing.T, text []byte) []traceEvent {
	var file struct{ TraceEvents []traceEvent }
	OK(t, json.Unmarshal(text, &file))
	return file.TraceEvents
}

func record(t *testing.T, options accel.RecorderOptions, work func()) (*accel.Recorder, []traceEvent) {
	r := Must(accel.StartRecorder(options))
	work()
	OK(t, r.Stop(t.Context()))
	var text bytes.Buffer
	OK(t, r.WriteTrace(&text))
	return r, parseTrace(t, text.Bytes())
}

func named(events []traceEvent, phase, part string) []traceEvent {
	return slices.DeleteFunc(slices.Clone(events), func(e traceEvent) bool { return e.Ph != phase || !strings.Contains(e.Name, part) })
}

func TestRecorderSeesEachKindOfWork(t *testing.T) {
	m := newMachine(sim.Config{})
	s, other := m.stream(0), m.stream(0)
	b := filled(s, 100, 0)
	g := Must(capture(s, func(s *accel.Stream) error { return step(s, b, 1, 1) }))
	r, events := record(t, accel.RecorderOptions{}, func() {
		release := m.hold(t, s)
		OK(t, step(s, b, 1, 1))
		OK(t, step(other, b, 1, 1))
		release()
		OK(t, s.Replay(g))
		OK(t, s.Copy(Must(s.Alloc(400)), b))
		OK(t, s.Synchronize(t.Context()))
	})
	OK(t, step(s, b, 1, 1)) // too late to count

	steps := named(events, "X", "Step")
	if len(steps) != 3 || steps[0].Tid == steps[1].Tid && steps[1].Tid == steps[2].Tid {
		t.Errorf("the launches are %+v", steps)
	}
	for part, phase := range map[string]string{"Copy": "X", "Fill": "X", "inserted wait before": "i", "Synchronize": "b", "memory": "C"} {
		if len(named(events, phase, part)) == 0 {
			t.Errorf("the trace lacks %s", part)
		}
	}
	times := r.Operations()
	if i := slices.IndexFunc(times, func(o accel.OperationTime) bool { return o.Name == "Step" }); i < 0 || times[i].Count != 3 || times[i].Device != "sim:0" {
		t.Errorf("the times are %+v", times)
	}
	var table strings.Builder
	OK(t, r.WriteTable(&table))
	Equal(t, strings.Count(table.String(), "sim:0"), len(times))
}

func TestRecorderIsBounded(t *testing.T) {
	if !inFreshProcess(t) { // where no other test's leaks are being freed
		return
	}
	s := newMachine(sim.Config{}).stream(0)
	b := filled(s, 1, 0)
	r, events := record(t, accel.RecorderOptions{MaxEntries: 10}, func() {
		for range 5000 {
			OK(t, step(s, b, 1, 1))
		}
	})
	Equal(t, len(named(events, "X", "Step")), 10)
	Equal(t, len(named(events, "i", "4990 earlier entries were dropped")), 1)
	Equal(t, r.Operations()[0].Count, 5000)
	Fails(t, ErrorOf(accel.StartRecorder(accel.RecorderOptions{MaxEntries: -1})), accel.ErrInvalid, "-1")
}

func TestRangesNestOnEachGoroutine(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	const hostile = "inner \"}],\n"
	_, events := record(t, accel.RecorderOptions{}, func() {
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				ctx, outer := s.StartRange(t.Context(), "outer")
				defer outer.End()
				_, inner := s.StartRange(ctx, hostile)
				inner.End()
				inner.End()
			})
		}
		all.Wait()
	})
	outers, inners := named(events, "X", "outer"), named(events, "X", hostile)
	Equal(t, [2]int{len(outers), len(inners)}, [2]int{8, 8})
	for _, in := range inners {
		const rounding = 0.002
		if !slices.ContainsFunc(outers, func(out traceEvent) bool {
			return out.Tid == in.Tid && out.Ts <= in.Ts && in.Ts+in.Dur <= out.Ts+out.Dur+rounding
		}) {
			t.Errorf("%+v is in none of %+v", in, outers)
		}
	}
}

func TestRangesReachTheRuntimeTraceAndAreOtherwiseFree(t *testing.T) {
	s := newMachine(sim.Config{}).stream(0)
	mark := func() {
		_, r := s.StartRange(context.Background(), "a marked stretch")
		r.End()
	}
	Equal(t, testing.AllocsPerRun(10, mark), 0)
	var recorded bytes.Buffer
	OK(t, trace.Start(&recorded))
	mark()
	trace.Stop()
	Equal(t, bytes.Contains(recorded.Bytes(), []byte("a marked stretch")), true)
}

func TestTraceFromTheEnvironment(t *testing.T) {
	if os.Getenv("ACCEL_TRACE") == "" {
		t.Setenv("ACCEL_TRACE", filepath.Join(t.TempDir(), "trace.json"))
	}
	if !inFreshProcess(t) {
		Equal(t, len(named(parseTrace(t, Must(os.ReadFile(os.Getenv("ACCEL_TRACE")))), "X", "Step")), 1)
		return
	}
	s := Must(accel.OpenDevice("cpu")).DefaultStream()
	b := filled(s, 1, 1)
	OK(t, step(s, b, 2, 0))
	Equal(t, Must(first(s, b)), 2)
}

func BenchmarkLaunchUnderARecorder(b *testing.B) {
	s := Must(accel.OpenDevice("cpu")).DefaultStream()
	x := filled(s, 1, 1)
	launch := func(b *testing.B) {
		for b.Loop() {
			OK(b, step(s, x, 1, 1))
		}
		OK(b, s.Synchronize(b.Context()))
	}
	b.Run("off", launch)
	r := Must(accel.StartRecorder(accel.RecorderOptions{}))
	b.Run("on", launch)
	OK(b, r.Stop(b.Context()))
	b.Run("range", func(b *testing.B) {
		for b.Loop() {
			_, r := s.StartRange(context.Background(), "unseen")
			r.End()
		}
	})
}
