package ccl

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/dist/fabric"
)

// A call that is in progress is polled flat out at first, since most only wait for another thread to launch a kernel.
const (
	nap      = time.Millisecond
	napAfter = 2 * nap
)

type communicator struct {
	*library
	handle uintptr
}

func (l *library) Connect(ctx context.Context, id []byte, rank, size, ordinal int) (fabric.Communicator, error) {
	if len(id) != l.idSize {
		return nil, fmt.Errorf("the id is not one of this library's: it has %d bytes, not %d", len(id), l.idSize)
	}
	defer dl.KeepSignals()() // it loads the network's plugins
	c := &communicator{library: l}
	err := l.connect(&c.handle, id, rank, size, ordinal)
	if l.failure(err) != nil {
		return nil, err
	}
	if err := c.complete(ctx, err); err != nil {
		c.Abort()
		return nil, err
	}
	return c, nil
}

func (l *library) isInProgress(err error) bool { return cudalike.Status(err) == l.inProgress }

// failure returns nil for a status that only says that something is in progress.
func (l *library) failure(err error) error {
	if l.isInProgress(err) {
		return nil
	}
	return err
}

// complete takes the result of a call, and waits while that is in progress.
func (c *communicator) complete(ctx context.Context, err error) error {
	for start := time.Now(); c.isInProgress(err); err = c.asyncError(c.handle) {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case time.Since(start) > napAfter:
			time.Sleep(nap)
		default:
			runtime.Gosched()
		}
	}
	return err
}

func (c *communicator) Enqueue(ctx context.Context, stream uintptr, steps []fabric.Step) error {
	err := c.groupStart.DoQuick()
	if err != nil {
		return err
	}
	for i := 0; i < len(steps) && err == nil; i++ {
		err = c.failure(c.call(stream, &steps[i]))
	}
	return errors.Join(err, c.complete(ctx, c.groupEnd.DoQuick()))
}

func (c *communicator) call(stream uintptr, s *fabric.Step) error {
	f := &c.verbs[s.Verb]
	dst := uintptr(s.Dst)
	src := uintptr(s.Src)
	count := uintptr(s.Count)
	element := c.types[s.Type]
	peer := uintptr(s.Peer)
	switch s.Verb {
	case fabric.Send:
		return f.DoQuick(src, count, element, peer, c.handle, stream)
	case fabric.Receive:
		return f.DoQuick(dst, count, element, peer, c.handle, stream)
	case fabric.AllGather:
		return f.DoQuick(src, dst, count, element, c.handle, stream)
	case fabric.Broadcast:
		return f.DoQuick(src, dst, count, element, peer, c.handle, stream)
	case fabric.Reduce:
		return f.DoQuick(src, dst, count, element, uintptr(s.Op), peer, c.handle, stream)
	default:
		return f.DoQuick(src, dst, count, element, uintptr(s.Op), c.handle, stream)
	}
}

func (c *communicator) Err() error { return c.failure(c.asyncError(c.handle)) }
func (c *communicator) Abort()     { _ = c.abort.DoQuick(c.handle) } // the group has already failed

func (c *communicator) Close(ctx context.Context) error {
	if !c.blocks { // then only the destruction itself would, and it has nothing left to wait for
		if err := c.complete(ctx, c.finalize.DoQuick(c.handle)); err != nil {
			c.Abort()
			return err
		}
	}
	return c.failure(c.destroy.DoQuick(c.handle))
}
