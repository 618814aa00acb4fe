package accel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hazard"
)

// HostFunc is work for [Stream.RunOnHost]. It is lent the bytes of each argument until it returns. If a fault has
// spoiled what it reads, or its stream has abandoned it, that is inputFault, and what it writes is spoiled whatever it
// does. The context ends only if the call that asked for the work is waiting for it, and is cancelled.
type HostFunc func(ctx context.Context, bytes [][]byte, inputFault error) error

// SharesHostMemory reports whether the host can reach all of the device's buffers, as it can those of cpu.
func (d *Device) SharesHostMemory() bool {
	sharer, ok := d.orZero().driver.(driver.HostSharer)
	return ok && sharer.SharesHostMemory()
}

// RunOnHost queues a call of work, which is ordered as a kernel would be. Its buffers are pinned, or on a
// device that shares the host's memory. Its error, its panic or a call of runtime.Goexit is a fault under that name.
//
// Work may block, even on other streams, but must not use this one. On a backend whose queues cannot wait
// for the host, RunOnHost waits for the stream, under its context, and calls work itself; meanwhile operations
// that conflict with it fail with [ErrBusy].
func (s *Stream) RunOnHost(name string, work HostFunc, args ...Use) error {
	return s.doUncaptured(name, func() error {
		if work == nil {
			return errNil("function")
		}
		defer runtime.KeepAlive(args)
		call := &hostCall{work: work, queue: s.queue()}
		call.bytes = call.inline[:0]
		accesses, err := s.accessesOf(args)
		if err != nil {
			return err
		}
		for i, arg := range args {
			b := arg.Buffer
			if !b.IsPinned() && !b.Device().SharesHostMemory() {
				return invalid("argument %d: the host cannot reach the memory of %s; copy it to a pinned buffer", i, b.Device())
			}
			var bytes []byte
			if b.size > 0 {
				bytes = b.pinnedBytes()
			}
			call.bytes = append(call.bytes, bytes)
		}
		return s.submitToHost(name, accesses, call)
	})
}

func (s *Stream) submitToHost(name string, accesses []hazard.Access, call *hostCall) error {
	// Whoever waits for earlier work must not be left waiting for this too, which may be waiting for them.
	if _, err := call.queue.Mark(); err != nil {
		return err
	}
	queued := false
	err := s.submitOp(&hazard.Op{Name: name, Accesses: accesses, MayStall: true}, func(q driver.Queue, seq uint64) error {
		caller, ok := q.(driver.HostCaller)
		if !ok {
			return nil
		}
		queued = true
		call.seq = seq
		return caller.CallHost(call.runQueued, seq)
	})
	if err != nil || queued {
		return err
	}
	return call.queue.RunOnCaller(s.ctx, hazard.Op{Name: name, Accesses: accesses}, func(inputFault error) error { return call.run(s.ctx, inputFault) })
}

// hostCall holds no Buffer, so that queued work does not keep a dropped one reachable.
type hostCall struct {
	work   HostFunc
	bytes  [][]byte
	inline [2][]byte
	queue  *hazard.Queue
	seq    uint64
}

func (c *hostCall) runQueued() error { return c.run(context.Background(), c.queue.InputFault(c.seq)) }

func (c *hostCall) run(ctx context.Context, inputFault error) error {
	work := c.work
	c.work = nil
	// It has a goroutine of its own, which it may end with runtime.Goexit, as t.Fatal does.
	result := make(chan error)
	go func() {
		err := errGoexit
		defer func() { result <- err }()
		debug.SetPanicOnFault(true)
		err = guarded(func() error { return work(ctx, c.bytes, inputFault) })
	}()
	return <-result
}

var errGoexit = errors.New("the function called runtime.Goexit")

// guarded makes an error of a panic in a user's function.
func guarded(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return f()
}
