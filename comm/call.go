package comm

import (
	"errors"
	"fmt"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// operands are a call's tensors, with how many blocks each is made of. One with no blocks is absent.
type operands struct {
	dst, src      *tensor.Tensor
	writes, reads int
	inPlace       bool
	to, from      int // in a transfer; nobody if there is no tensor for them
}

const nobody = -1

// call is one collective on one rank.
type call struct {
	header
	operands
	group  *Group
	name   string
	ticket uint64
	pair   [2]int // backs the ranks of a transfer
}

func (g *Group) do(t *tensor.Scope, name string, signature signature, o operands) {
	if err := g.enter(); err != nil {
		t.Fail(failure(name, g.Device(), err))
		return
	}
	defer g.exit()
	if o.reads == 0 {
		o.to = nobody
	}
	if o.writes == 0 {
		o.from = nobody
	}
	c := &call{header: header{signature: signature, call: g.calls}, operands: o, group: g, name: name}
	issued, err := g.sequencer.issued, t.Err()
	if err == nil {
		err = c.check(t)
	}
	if err == nil {
		err = c.arrange(t)
	}
	switch {
	case err == nil:
		return
	case g.sequencer.issued == issued:
		c.refuse(err)
	default: // some of it is queued
		err = g.fail(err)
	}
	t.Fail(failure(name, g.device, err))
}

// check also completes the signature.
func (c *call) check(t *tensor.Scope) (err error) {
	g := c.group
	if d := t.Stream().Device(); d != g.device {
		return invalid("the stream is on %s, and this rank's device is %s", d, g.device)
	}
	if t.Stream().IsCapturing() {
		return fmt.Errorf("%w: a graph cannot hold a collective; make it between two replays", accel.ErrCapture)
	}
	if c.sends, err = c.extentOf(c.src, c.reads); err != nil {
		return err
	}
	if c.receives, err = c.extentOf(c.dst, c.writes); err != nil {
		return err
	}
	if c.kind == transfer {
		return c.checkTransfer()
	}
	switch {
	case c.reads == 0:
		c.sends = c.receives
	case c.writes == 0:
		c.receives = c.sends
	case c.sends != c.receives:
		return invalid("among %d ranks the source %s needs a destination of %s, not %s", g.Size(), c.src, extent{c.sends.dtype, c.sends.count * c.writes}, c.dst)
	}
	switch {
	case !c.kind.reduces():
	case c.op < Sum || c.op > Mean:
		return invalid("%s is not a reduction", c.op)
	case c.op == Mean && !c.sends.dtype.IsFloat():
		return invalid("the mean needs floats, not %s", c.sends.dtype)
	case g.library != nil && c.sends.dtype != dtype.Bool && !g.library.HasType(c.sends.dtype):
		return fmt.Errorf("%w: %s cannot reduce %s; convert the tensor to a wider type", errors.ErrUnsupported, g.Transport(), c.sends.dtype)
	}
	return g.checkRank(c.root)
}

func (c *call) extentOf(x *tensor.Tensor, blocks int) (extent, error) {
	switch g := c.group; {
	case blocks == 0:
		return extent{}, nil
	case x.Err() != nil:
		return extent{}, x.Err()
	case x.Device() != g.device && !x.IsPinned():
		return extent{}, invalid("the tensor, %s, is not on this rank's device, %s", x, g.device)
	case x.Len()%blocks != 0:
		return extent{}, invalid("the %d elements of %s do not divide among %d ranks", x.Len(), x, blocks)
	}
	return extent{x.DType(), x.Len() / blocks}, nil
}

func (c *call) checkTransfer() error {
	g := c.group
	for _, end := range [...]struct{ rank, blocks int }{{c.to, c.reads}, {c.from, c.writes}} {
		if end.blocks == 0 {
			continue
		}
		if err := g.checkRank(end.rank); err != nil {
			return err
		}
		if end.rank == g.rank && (c.to != c.from || c.sends != c.receives) {
			return invalid("rank %d can send to itself only what it receives in the same call", g.rank)
		}
	}
	return nil
}

func (g *Group) checkRank(rank int) error {
	if rank < 0 || rank >= g.Size() {
		return invalid("there is no rank %d in a group of %d", rank, g.Size())
	}
	return nil
}

// ranks returns the other ranks in the segment of the call that starts at an offset.
func (c *call) ranks(offset int) []int {
	g := c.group
	if c.kind != transfer {
		return g.link.others
	}
	ranks := c.pair[:0]
	add := func(rank int, l extent) {
		if rank >= 0 && rank < g.Size() && rank != g.rank && (offset == 0 || offset < l.size()) && (len(ranks) == 0 || ranks[0] != rank) {
			ranks = append(ranks, rank)
		}
	}
	add(c.to, c.sends)
	add(c.from, c.receives)
	return ranks
}

func (c *call) headerFor(rank int) header {
	h := c.header
	if c.kind == transfer && rank != c.to {
		h.sends = extent{}
	}
	if c.kind == transfer && rank != c.from {
		h.receives = extent{}
	}
	return h
}

// refuse takes the place of a call that could not be made. If the others made theirs, the group fails: their call would
// otherwise meet this rank's next.
func (c *call) refuse(cause error) {
	g := c.group
	if g.Size() == 1 {
		return
	}
	ticket := g.sequencer.take()
	h := header{signature{kind: c.kind}, refused, c.call}
	reason := []byte(cause.Error())
	go func() { // the stream may be what is wrong
		_ = g.rendezvous(ticket, c.ranks(0), func(int) header { return h }, reason) // later calls return it
	}()
}

// rendezvous waits for its ticket and exchanges headers, and nothing else.
func (g *Group) rendezvous(ticket uint64, ranks []int, headerFor func(rank int) header, payload []byte) error {
	if err := g.acquire(ticket); err != nil {
		return err
	}
	defer g.release()
	for _, rank := range ranks {
		g.link.exchangeHeader(rank, headerFor(rank), payload)
	}
	return g.link.awaitAgreement(ranks)
}

// isAlone reports whether no other rank takes part.
func (c *call) isAlone() bool {
	return c.group.Size() == 1 || c.kind == transfer && c.to == c.group.rank
}
