package comm

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/dist/fabric"
)

const watchEvery = 100 * time.Millisecond

// communicator is one of the vendor's, with the calls on it that may not have finished.
type communicator struct {
	fabric.Communicator
	blocks  bool
	calling sync.Mutex // held across a call of the library

	mu      sync.Mutex
	stopped error
	running []func(error) // each makes a fault of its call
}

func (c *communicator) use(register func(error), call func() error) error {
	c.calling.Lock()
	defer c.calling.Unlock()
	c.mu.Lock()
	err := c.stopped
	if err == nil && register != nil {
		c.running = append(c.running, register)
	}
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return call()
}

func (c *communicator) oldestFinished() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = c.running[1:]
}

// abort spoils the calls before it ends them, so that nobody reads their results.
func (c *communicator) abort(cause error) {
	c.mu.Lock()
	c.stopped = cause
	for _, fail := range c.running {
		fail(cause)
	}
	c.mu.Unlock()
	// The failure has ended the context of any call that is under way. One that ignores it, and is stuck, as in
	// connecting to a dead rank, is ended only by the abort.
	for start := time.Now(); !c.calling.TryLock(); time.Sleep(time.Millisecond) {
		if c.blocks && time.Since(start) > time.Second {
			c.Abort()
			return
		}
	}
	defer c.calling.Unlock()
	c.Abort()
}

// connect waits for the group's other ranks. The result is aborted if the group fails.
func (g *Group) connect(id []byte) (*communicator, error) {
	c := &communicator{blocks: g.library.Blocks()}
	abortOnFailure := func() {
		if cause := g.Err(); !errors.Is(cause, errLeft) {
			c.abort(cause)
		}
	}
	err := g.withTimeout(g.ctx, "connecting", func(ctx context.Context) error {
		return fabric.Detach(ctx, func() error {
			return g.device.CallNative(func(h accel.NativeHandles) (err error) {
				if c.Communicator, err = g.library.Connect(ctx, id, g.rank, g.Size(), h.Ordinal); err == nil {
					context.AfterFunc(g.ctx, abortOnFailure) // even if nobody waits for it any more
				}
				return err
			})
		})
	})
	if err != nil {
		return nil, g.fail(err)
	}
	return c, nil
}

// watch gives each call the group's timeout, from when those before it finished.
func (g *Group) watch() {
	c := g.deviceComm
	defer close(c.idle)
	for {
		select {
		case <-g.ctx.Done():
			return
		case call, more := <-c.queued:
			if !more || awaitCalls(g.ctx, call.follows) != nil {
				return
			}
			if err := g.awaitCall(call.end); err != nil {
				_ = g.fail(err) // which spoils the call
				return
			}
			c.oldestFinished()
			c.order.finish(call.queuedCall)
		}
	}
}

func (g *Group) awaitCall(event *accel.Event) error {
	for start := time.Now(); time.Since(start) < g.timeout; {
		ctx, cancel := context.WithTimeout(g.ctx, watchEvery)
		err := event.Synchronize(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if err := g.deviceComm.use(nil, g.deviceComm.Err); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: a call that the ranks had agreed on did not finish on rank %d in %v", ErrTimeout, g.rank, g.timeout)
}

// enqueue puts steps on a stream. If they are watched, an abort spoils them.
func (g *Group) enqueue(c *communicator, s *accel.Stream, name string, watched bool, steps []fabric.Step, uses ...accel.Use) error {
	defer time.AfterFunc(g.timeout, func() {
		_ = g.fail(fmt.Errorf("%w: %s did not return from %s on rank %d in %v", ErrTimeout, g.Transport(), name, g.rank, g.timeout))
	}).Stop()
	return s.RunNative(name, func(h accel.NativeHandles, fail func(error)) error {
		if !watched {
			fail = nil
		}
		return c.use(fail, func() error { return c.Enqueue(g.ctx, h.Stream, steps) })
	}, uses...)
}
