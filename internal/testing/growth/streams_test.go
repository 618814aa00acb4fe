package growth

import (
	"context"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

// block is the size of a small buffer.
const block = 512

func (r *trial) stream() *accel.Stream { return Must(r.dev.NewStream(accel.StreamOptions{})) }

func (r *trial) streams(n int) []*accel.Stream {
	return many(n, func(int) *accel.Stream { return r.stream() })
}

func (r *trial) buffers(n int) []*accel.Buffer {
	return many(n, func(int) *accel.Buffer { return Must(r.s.Alloc(block)) })
}

func (r *trial) fill(s *accel.Stream, b *accel.Buffer) { OK(r, s.Fill(b, []byte{1})) }

// useTemporary allocates, fills and frees a buffer.
func (r *trial) useTemporary(s *accel.Stream, size int) {
	b := Must(s.Alloc(size))
	r.fill(s, b)
	b.Free()
}

// hold keeps a stream's later work from starting until release is called.
func (r *trial) hold(s *accel.Stream) (release func()) {
	released := make(chan struct{})
	OK(r, s.RunOnHost("hold", func(context.Context, [][]byte, error) error {
		<-released
		return nil
	}))
	return func() { close(released) }
}

func doNothing(context.Context, [][]byte, error) error { return nil }

// part returns the i-th block of a buffer.
func part(b *accel.Buffer, i int) *accel.Buffer { return Must(b.View(i*block, block)) }

var streamCases = []growthCase{
	{"streams/open_at_once", 500, linear, func(r *trial, n int) {
		all := r.streams(n)
		for _, s := range all {
			r.useTemporary(s, block)
		}
		closeAll(all)
	}},
	{"streams/closed_in_turn", 1000, streaming, func(r *trial, n int) {
		for range n {
			s := r.stream()
			r.useTemporary(s, block)
			OK(r, s.Synchronize(r.ctx))
			s.Close()
		}
	}},
	{"streams/closed_while_busy", 500, linear, func(r *trial, n int) {
		defer r.hold(r.s)()
		for range n {
			s := Must(r.s.Fork())
			r.useTemporary(s, block)
			s.Close()
		}
	}},
	{"streams/chained", 500, linear, func(r *trial, n int) {
		b := Must(r.s.Alloc(block))
		defer b.Free()
		all := r.streams(n)
		for _, s := range all {
			r.fill(s, b)
		}
		closeAll(all)
	}},
	{"streams/forked_and_joined_in_rounds", 200, linear, func(r *trial, n int) {
		all := r.streams(n)
		for range 3 {
			r.useTemporary(r.s, block)
			for _, s := range all {
				OK(r, s.WaitStream(r.s))
				r.useTemporary(s, block)
			}
			for _, s := range all {
				OK(r, r.s.WaitStream(s))
			}
		}
		closeAll(all)
	}},
	{"streams/busy_at_once", 500, linear, func(r *trial, n int) {
		defer r.hold(r.s)()
		forks := many(n, func(int) *accel.Stream { return Must(r.s.Fork()) })
		for _, fork := range forks {
			r.useTemporary(fork, block)
		}
		closeAll(forks)
	}},
	{"streams/reading_one_buffer", 300, linear, func(r *trial, n int) {
		weights, copies := Must(r.s.Alloc(block)), r.buffers(n)
		defer weights.Free()
		defer freeAll(copies)
		release := r.hold(r.s)
		r.fill(r.s, weights)
		all := r.streams(n)
		for i, s := range all {
			OK(r, s.Copy(copies[i], weights))
		}
		release()
		r.fill(r.s, weights)
		closeAll(all)
	}},
	{"streams/writing_parts_of_one_buffer", 300, linear, func(r *trial, n int) {
		b := Must(r.s.Alloc(n * block))
		defer b.Free()
		all := r.streams(n)
		for i, s := range all {
			r.fill(s, part(b, i))
		}
		closeAll(all)
	}},
	{"streams/opened_at_high_priority/closed_others", 500, constant, func(r *trial, n int) {
		closeAll(r.streams(n))
		r.start()
		high := accel.StreamOptions{Priority: r.dev.Properties().HighestPriority}
		closeAll(many(200, func(int) *accel.Stream { return Must(r.dev.NewStream(high)) }))
		r.stop()
	}},
	{"streams/work_on_one/idle_others", 500, constant, func(r *trial, n int) {
		all := r.streams(n)
		defer closeAll(all)
		for _, s := range all {
			r.useTemporary(s, block)
		}
		r.start()
		for range 1000 {
			r.useTemporary(r.s, block)
			OK(r, r.s.Synchronize(r.ctx))
		}
		r.stop()
	}},
	{"streams/synchronize_device/closed_streams", 500, constant, func(r *trial, n int) {
		closeAll(r.streams(n))
		r.start()
		for range 100 {
			r.useTemporary(r.s, block)
			r.wait()
		}
	}},
	{"streams/operations", 10000, streaming, func(r *trial, n int) {
		b := Must(r.s.Alloc(block))
		defer b.Free()
		for range n {
			r.fill(r.s, b)
		}
	}},
	{"streams/turns_of_two", 2000, streaming, func(r *trial, n int) {
		b := Must(r.s.Alloc(block))
		defer b.Free()
		pair := r.streams(2)
		for i := range n {
			r.fill(pair[i%2], b)
		}
		closeAll(pair)
	}},

	{"events/live", 2000, linear, func(r *trial, n int) {
		other := r.stream()
		defer other.Close()
		events := many(n, func(int) *accel.Event {
			r.useTemporary(r.s, block)
			return Must(r.s.RecordEvent())
		})
		for _, e := range events {
			OK(r, other.WaitEvent(e))
			OK(r, e.Synchronize(r.ctx))
		}
		closeAll(events)
	}},
	{"events/timed", 2000, linear, func(r *trial, n int) {
		events := many(n, func(int) *accel.Event { return accel.NewEvent(accel.EventOptions{Timing: true}) })
		for _, e := range events {
			OK(r, r.s.Record(e))
		}
		r.wait()
		for _, e := range events {
			Must(events[0].Elapsed(e))
		}
		closeAll(events)
	}},
	{"events/records_of_one", 5000, streaming, func(r *trial, n int) {
		e := accel.NewEvent(accel.EventOptions{})
		defer e.Close()
		for range n {
			r.useTemporary(r.s, block)
			OK(r, r.s.Record(e))
		}
	}},

	{"host_functions/calls", 1000, streaming, func(r *trial, n int) {
		for range n {
			OK(r, r.s.RunOnHost("nothing", doNothing))
		}
	}},
	{"host_functions/buffers_of_one", 2000, linear, func(r *trial, n int) {
		all := r.buffers(n)
		defer freeAll(all)
		uses := many(n, func(i int) accel.Use { return accel.Use{Buffer: all[i], Writes: true} })
		OK(r, r.s.RunOnHost("nothing", doNothing, uses...))
	}},
	{"host_functions/views_of_one", 2000, linear, func(r *trial, n int) {
		b := Must(r.s.Alloc(2 * n * block))
		defer b.Free()
		uses := many(n, func(i int) accel.Use { return accel.Use{Buffer: part(b, 2*i), Writes: true} })
		OK(r, r.s.RunOnHost("nothing", doNothing, uses...))
	}},
	{"host_functions/blocked_at_once", 200, linear, func(r *trial, n int) {
		all := r.streams(n)
		defer closeAll(all)
		for _, s := range all {
			defer r.hold(s)()
		}
	}},
}
