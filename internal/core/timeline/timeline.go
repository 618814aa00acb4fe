// Package timeline records what the process asks of its devices, and when they do it.
package timeline

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Kind is what an entry is of.
type Kind uint8

// The kinds. The first three have the device's times, and the others the host's.
const (
	Operation    Kind = iota // a launch, copy or fill
	StreamWait               // of one stream for another
	StreamRange              // the work that a stream was given during a range
	InsertedWait             // at the time that it was queued
	HostWait
	HostRange
	Memory // an allocation, or with negative bytes a free
)

// Entry is one thing that happened.
type Entry struct {
	Kind   Kind
	Name   string
	Device string
	Track  uint64 // the ID of a stream, or for a HostRange a number that ranges which nest share

	Queued, Start, Duration time.Duration // the first two as [Now] gives them

	Bytes, Allocated, Reserved int64
}

// Sink takes entries, one call at a time, each when it is complete.
type Sink interface {
	Add(*Entry)
	Flush() // the program has caught up with a device, and may be about to end
}

var (
	on    atomic.Bool
	epoch = time.Now()

	mu      sync.Mutex
	sinks   []Sink
	pending []*Timer
	sweepAt int // the length of pending at which to look for finished ones
)

// On reports whether anything is being recorded.
func On() bool { return on.Load() }

// Now returns the host's time.
func Now() time.Duration { return time.Since(epoch) }

// Attach starts passing entries to a sink.
func Attach(s Sink) {
	mu.Lock()
	defer mu.Unlock()
	sinks = append(sinks, s)
	on.Store(true)
}

// Detach waits for the work that is being timed, or for ctx to end, and then passes nothing more to the sink.
func Detach(ctx context.Context, s Sink) error {
	mu.Lock()
	awaited := pending
	pending = nil
	mu.Unlock()
	var err error
	for _, t := range awaited {
		if t.end.Wait(ctx) != nil { // a lost device's entries are dropped
			err = ctx.Err()
		}
	}

	mu.Lock()
	defer mu.Unlock()
	pending = append(awaited, pending...)
	sweepLocked()
	sinks = slices.DeleteFunc(sinks, func(other Sink) bool { return other == s })
	if len(sinks) == 0 {
		on.Store(false)
		for _, t := range pending {
			t.Abandon()
		}
		pending = nil
	}
	return err
}

// Add records an entry that has its times.
func Add(e Entry) {
	mu.Lock()
	defer mu.Unlock()
	emitLocked(&e)
}

// Flush passes on the entries whose work has finished.
func Flush() {
	mu.Lock()
	defer mu.Unlock()
	sweepLocked()
	for _, s := range sinks {
		s.Flush()
	}
}

func emitLocked(e *Entry) {
	for _, s := range sinks {
		s.Add(e)
	}
}

func sweepLocked() {
	pending = slices.DeleteFunc(pending, func(t *Timer) bool {
		finished, err := t.end.Query()
		switch {
		case err != nil:
			t.Abandon()
		case finished:
			if t.read() == nil {
				emitLocked(&t.entry)
			}
			t.clock.recycle(t)
		}
		return finished || err != nil
	})
	sweepAt = 2*len(pending) + 256
}
