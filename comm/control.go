package comm

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/dist/fabric"
)

// control is the network and only port of a group that has nothing but a vendor's library. It carries headers over the
// tensors' communicator, between their calls, on a stream of its own. It has no tags, and a send ends only when it is
// received.
type control struct {
	*communicator
	group      *Group
	rank, size int

	stream *accel.Stream
	slots  *accel.Buffer // two messages for each rank
	host   []byte
	steps  []fabric.Step
	rooms  [][]byte // by step; nil for a send
}

// joinByID returns a group whose ranks have all called it with the id.
func (w *world) joinByID(ctx context.Context, id []byte, rank, size int) (g *Group, err error) {
	c := &control{rank: rank, size: size, host: make([]byte, 2*size*fabric.SmallMessage)}
	members := make([]member, size)
	for i := range members {
		members[i].address = i
	}
	g = w.newGroup(c, rank, members)
	defer g.failWith(ctx)()
	c.group = g
	if c.stream, err = w.device.NewStream(accel.StreamOptions{Priority: w.device.Properties().HighestPriority}); err != nil {
		return nil, err
	}
	if c.slots, err = c.stream.Alloc(len(c.host)); err == nil {
		if c.communicator, err = g.connect(id); err == nil {
			err = g.startDeviceComm(c.communicator)
		}
	}
	if err != nil {
		c.free()
		return nil, err
	}
	return g, nil
}

func (c *control) Name() string         { return c.group.Transport() }
func (c *control) Rank() int            { return c.rank }
func (c *control) Size() int            { return c.size }
func (c *control) NewPort() fabric.Port { return c }

func (c *control) add(verb fabric.Verb, peer int, room []byte) (slot []byte) {
	offset := len(c.steps) * fabric.SmallMessage
	address := c.slots.Address() + uint64(offset)
	c.steps = append(c.steps, fabric.Step{Verb: verb, Dst: address, Src: address, Type: dtype.U8, Count: fabric.SmallMessage, Peer: peer})
	c.rooms = append(c.rooms, room)
	return c.host[offset:][:fabric.SmallMessage]
}

func (c *control) Send(peer, _ int, data []byte)    { copy(c.add(fabric.Send, peer, nil), data) }
func (c *control) Receive(peer, _ int, room []byte) { c.add(fabric.Receive, peer, room) }

// Wait first waits for the device's earlier collectives. It cannot tell which of the batch's ranks is silent, and names them all.
func (c *control) Wait(ctx context.Context, timeout time.Duration) error {
	steps, rooms := c.steps, c.rooms
	c.steps, c.rooms = steps[:0], rooms[:0]
	if len(steps) == 0 {
		return nil
	}
	if err := awaitCalls(ctx, launchOrderOf(c.group.device).unfinished()); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	host := c.host[:len(steps)*fabric.SmallMessage]
	slots, err := c.slots.View(0, len(host))
	if err == nil {
		err = c.stream.Upload(slots, host)
	}
	if err == nil {
		err = c.group.enqueue(c.communicator, c.stream, "the check of a call", false, steps, accel.Use{Buffer: slots, Reads: true, Writes: true})
	}
	if err == nil {
		err = c.stream.Download(limited, host, slots)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		var silent fabric.Silence
		for _, step := range steps {
			silent = append(silent, step.Peer)
		}
		return slices.Compact(silent)
	}
	for i, room := range rooms {
		copy(room, host[i*fabric.SmallMessage:])
	}
	return err
}

func (c *control) free() {
	c.slots.Free()
	c.stream.Close()
}
