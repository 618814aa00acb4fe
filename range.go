package accel

import (
	"context"
	"runtime/trace"
	"sync/atomic"
	"time"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/timeline"
)

// Range is a named stretch of a program, for profilers to show. A nil one does nothing.
type Range struct {
	ended     atomic.Bool
	task      *trace.Task
	endVendor func()

	// While a recorder runs.
	stream *Stream
	name   string
	start  time.Duration
	nest   *timeline.Nest
	timer  *timeline.Timer
}

type rangeKey struct{}

// StartRange begins a range, inside the one that ctx has if any, and returns a context that has it. It shows in
// a [Recorder], along with the work that s is given meanwhile; as a task in [runtime/trace]; and in the vendor's
// profiler if its library is installed. If none of them is there to see it, the range is nil and costs nothing.
//
// A range is the host's, so a graph does not replay it.
func (s *Stream) StartRange(ctx context.Context, name string) (context.Context, *Range) {
	ctx = orBackground(ctx)
	if s.check() != nil {
		return ctx, nil
	}
	var endVendor func()
	if profiler, ok := s.Device().accelerator.backend.(driver.Profiler); ok {
		endVendor = profiler.BeginRange(name)
	}
	recording, tracing := timeline.On(), trace.IsEnabled()
	if endVendor == nil && !recording && !tracing {
		return ctx, nil
	}

	r := &Range{endVendor: endVendor}
	if tracing {
		ctx, r.task = trace.NewTask(ctx, name)
	}
	if recording {
		parent, _ := ctx.Value(rangeKey{}).(*timeline.Nest)
		r.stream = s
		r.name = name
		r.nest = timeline.Open(parent)
		r.start = timeline.Now()
		if s.capturing == nil {
			r.timer = s.beginSpan(timeline.StreamRange, name)
		}
		ctx = context.WithValue(ctx, rangeKey{}, r.nest)
	}
	return ctx, r
}

// End ends the range, from any goroutine. Ending it again does nothing.
func (r *Range) End() {
	if r == nil || r.ended.Swap(true) {
		return
	}
	if r.nest != nil {
		r.stream.endSpan(r.timer)
		took := timeline.Now() - r.start
		timeline.Add(timeline.Entry{Kind: timeline.HostRange, Name: r.name, Track: r.nest.Close(), Queued: r.start, Start: r.start, Duration: took})
		timeline.Flush()
	}
	if r.task != nil {
		r.task.End()
	}
	if r.endVendor != nil {
		r.endVendor()
	}
}
