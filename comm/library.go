package comm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/dist/fabric"
	"github.com/accel/accel/tensor"
)

// A vendor's library checks nothing, and waits for ever. So the ranks' hosts agree on each call before it is queued,
// and a watchdog ends one that does not finish.

const watchEvery = 100 * time.Millisecond

// communicator is one of the vendor's, with the calls on it that may not have finished.
type communicator struct {
	fabric.Communicator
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
	// A call that is stuck, as in connecting to a dead rank, is ended only by the abort.
	for start := time.Now(); !c.calling.TryLock(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Second {
			c.Abort()
			return
		}
	}
	defer c.calling.Unlock()
	c.Abort()
}

// deviceComm moves a group's tensors over a vendor's library.
type deviceComm struct {
	*communicator
	token  *accel.Buffer // what a barrier reduces
	last   *accel.Event  // after the latest call
	queued chan *accel.Event
	idle   chan struct{} // closed when the watchdog has ended
}

// connect waits for the group's other ranks. The result is aborted if the group fails.
func (g *Group) connect(id []byte) (*communicator, error) {
	c := &communicator{}
	err := g.withTimeout(g.ctx, "connecting", func(ctx context.Context) error {
		return fabric.Detach(ctx, func() error {
			return g.device.CallNative(func(h accel.NativeHandles) (err error) {
				c.Communicator, err = g.library.Connect(id, g.rank, g.Size(), h.Ordinal)
				return err
			})
		})
	})
	if err != nil {
		return nil, g.fail(err)
	}
	context.AfterFunc(g.ctx, func() {
		if cause := g.Err(); !errors.Is(cause, errLeft) {
			c.abort(cause)
		}
	})
	return c, nil
}

// startDeviceComm connects with an id that rank 0 makes.
func (g *Group) startDeviceComm() error {
	id, err := g.shareID(g.link.others, 0, header{signature: signature{kind: join}})
	if err != nil {
		return err
	}
	c := &deviceComm{queued: make(chan *accel.Event, 4096), idle: make(chan struct{})}
	if c.communicator, err = g.connect(id); err != nil {
		return err
	}
	if c.token, err = g.device.DefaultStream().Alloc(1); err != nil {
		return g.fail(err)
	}
	if err := errors.Join(g.device.DefaultStream().Fill(c.token, []byte{0}), g.device.DefaultStream().Synchronize(g.ctx)); err != nil {
		return g.fail(err)
	}
	g.deviceComm = c
	go g.watch()
	return nil
}

// shareID meets some ranks, and returns an id that one of them, or this one, has made.
func (g *Group) shareID(others []int, maker int, h header) (id []byte, err error) {
	if g.rank == maker {
		if id, err = g.library.NewID(); err != nil {
			return nil, g.fail(err)
		}
	}
	if err := g.rendezvous(g.sequencer.take(), others, func(int) header { return h }, id); err != nil || g.rank == maker {
		return id, err
	}
	return append(id, g.link.peers[maker].payload...), nil
}

// watch gives each call the group's timeout, from when the one before it finished.
func (g *Group) watch() {
	c := g.deviceComm
	defer close(c.idle)
	for {
		select {
		case <-g.ctx.Done():
			return
		case event, more := <-c.queued:
			if !more {
				return
			}
			if err := g.awaitCall(event); err != nil {
				_ = g.fail(err) // which spoils the call
				return
			}
			c.oldestFinished()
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
		return c.use(fail, func() error { return c.Enqueue(h.Stream, steps) })
	}, uses...)
}

// queueOnLibrary waits for the other ranks to make the call, and queues it.
func (c *call) queueOnLibrary(s *accel.Stream, dst, src *accel.Buffer) (err error) {
	g, deviceComm := c.group, c.group.deviceComm
	if err := g.rendezvous(g.sequencer.take(), c.ranks(0), c.headerFor, nil); err != nil {
		return err
	}
	if c.kind == barrier {
		dst = deviceComm.token
		src = deviceComm.token
		c.inPlace = true
		c.op = Max
		c.sends = extent{dtype.U8, 1}
	}
	if c.blockSize() == 0 {
		return nil
	}
	if deviceComm.last != nil {
		if err := s.WaitEvent(deviceComm.last); err != nil {
			return err
		}
	}
	// A wait for earlier work must not come to include this call, which may be waiting for the waiter.
	before, err := s.RecordEvent()
	before.Close()
	if err != nil {
		return err
	}
	if err := g.enqueue(deviceComm.communicator, s, c.name, true, c.steps(dst.Address(), src.Address()), c.uses(dst, src)...); err != nil {
		return err
	}
	if deviceComm.last, err = s.RecordEvent(); err != nil {
		return err
	}
	select {
	case deviceComm.queued <- deviceComm.last:
	case <-g.ctx.Done():
		return g.Err()
	}
	if c.op != Mean || g.library.HasMean() || dst == nil {
		return nil
	}
	return tensor.Do(s, func(t *tensor.Scope) { t.Into(c.dst).Div(c.dst, tensor.Scalar(g.Size())) })
}

func (c *call) steps(dst, src uint64) (steps []fabric.Step) {
	whole := fabric.Step{Dst: cmp.Or(dst, src), Src: cmp.Or(src, dst), Type: dtype.U8, Count: c.sends.size(), Peer: c.root}
	between := func(verb fabric.Verb, peer, block int, l extent) {
		if l.size() > 0 {
			offset := uint64(block * l.size())
			steps = append(steps, fabric.Step{Verb: verb, Dst: dst + offset, Src: src + offset, Type: dtype.U8, Count: l.size(), Peer: peer})
		}
	}
	switch c.kind {
	case transfer:
		between(fabric.Send, c.to, 0, c.sends)
		between(fabric.Receive, c.from, 0, c.receives)
		return steps
	case allToAll:
		for rank := range c.group.Size() {
			between(fabric.Send, rank, rank, c.sends)
			between(fabric.Receive, rank, rank, c.receives)
		}
		return steps
	case broadcast:
		whole.Verb = fabric.Broadcast
	case allGather:
		whole.Verb = fabric.AllGather
	default:
		whole.Verb = map[kind]fabric.Verb{allReduce: fabric.AllReduce, barrier: fabric.AllReduce, reduce: fabric.Reduce, reduceScatter: fabric.ReduceScatter}[c.kind]
		whole.Op = [...]fabric.Reduction{Sum: fabric.Sum, Product: fabric.Product, Min: fabric.Min, Max: fabric.Max, Mean: fabric.Mean}[c.op.on(c.sends.dtype)]
		if c.op == Mean && !c.group.library.HasMean() {
			whole.Op = fabric.Sum
		}
		if c.sends.dtype != dtype.Bool {
			whole.Type, whole.Count = c.sends.dtype, c.sends.count
		}
	}
	return []fabric.Step{whole}
}

// closeDeviceComm waits until every rank's calls have finished, since until then another may be using this one's part.
func (g *Group) closeDeviceComm() error {
	close(g.deviceComm.queued)
	<-g.deviceComm.idle
	if err := g.rendezvous(g.sequencer.take(), g.link.others, func(int) header { return header{signature: signature{kind: leave}, call: g.calls} }, nil); err != nil {
		return err
	}
	g.cancel(errLeft)
	err := g.deviceComm.use(nil, g.deviceComm.Close)
	if c, ok := g.network.(*control); ok {
		err = errors.Join(err, c.close())
	}
	return err
}
