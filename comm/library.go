package comm

import (
	"cmp"
	"context"
	"errors"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/dist/fabric"
	"github.com/accel/accel/tensor"
)

// A vendor's library checks nothing, and waits for ever. So the ranks' hosts agree on each call before it is queued,
// and a watchdog ends one that does not finish.

// deviceComm moves a group's tensors over a vendor's library.
type deviceComm struct {
	*communicator
	token  *accel.Buffer // what a barrier reduces
	order  *launchOrder
	queued chan watchedCall
	idle   chan struct{} // closed when the watchdog has ended
}

// watchedCall is one whose time starts when those that it follows are over.
type watchedCall struct {
	*queuedCall
	follows []*queuedCall
}

// connectOverNetwork connects with an id that rank 0 makes.
func (g *Group) connectOverNetwork() error {
	id, err := g.shareID(g.link.others, 0, header{signature: signature{kind: join}})
	if err != nil {
		return err
	}
	connected, err := g.connect(id)
	if err != nil {
		return err
	}
	return g.startDeviceComm(connected)
}

func (g *Group) startDeviceComm(connected *communicator) (err error) {
	c := &deviceComm{communicator: connected, order: launchOrderOf(g.device), queued: make(chan watchedCall, 4096), idle: make(chan struct{})}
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

// queueOnLibrary waits for the other ranks to make the call, and queues it.
func (c *call) queueOnLibrary(s *accel.Stream, dst, src *accel.Buffer) (err error) {
	g, deviceComm := c.group, c.group.deviceComm
	follows := deviceComm.order.unfinished()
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
	for _, earlier := range follows {
		if err := s.WaitEvent(earlier.end); err != nil {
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
	queued := &queuedCall{group: g, finished: make(chan struct{})}
	if queued.end, err = s.RecordEvent(); err != nil {
		return err
	}
	deviceComm.order.add(queued)
	select {
	case deviceComm.queued <- watchedCall{queued, follows}:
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
func (g *Group) closeDeviceComm(ctx context.Context) error {
	close(g.deviceComm.queued)
	<-g.deviceComm.idle
	if err := g.rendezvous(g.sequencer.take(), g.link.others, func(int) header { return header{signature: signature{kind: leave}, call: g.calls} }, nil); err != nil {
		return err
	}
	g.cancel(errLeft)
	return g.withTimeout(ctx, "shutting down", func(ctx context.Context) error {
		return g.deviceComm.use(nil, func() error { return g.deviceComm.Close(ctx) })
	})
}
