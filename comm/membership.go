package comm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/accel/accel/internal/dist/fabric"
)

// Subgroup returns a group of some of g's ranks, numbered in the order given. Those ranks, and no others, call it with
// the same list. It waits for them, and for this rank's earlier calls; if ctx ends first, g fails.
//
// One group's failure leaves the others working. Calls on different groups are not ordered, except over a vendor's
// library, where a call follows those that were queued on its device before it began.
func (g *Group) Subgroup(ctx context.Context, ranks ...int) (*Group, error) {
	if err := g.enter(); err != nil {
		return nil, failure("Subgroup", g.Device(), err)
	}
	defer g.exit()
	defer g.failWith(ctx)()
	sub, err := g.subgroup(ranks)
	return sub, failure("Subgroup", g.device, err)
}

func (g *Group) subgroup(ranks []int) (*Group, error) {
	for i, rank := range ranks {
		if err := g.checkRank(rank); err != nil {
			return nil, err
		}
		if slices.Contains(ranks[:i], rank) {
			return nil, invalid("rank %d is listed twice", rank)
		}
	}
	self := slices.Index(ranks, g.rank)
	if self < 0 {
		return nil, invalid("this rank, %d, is not among %v; only a subgroup's own ranks make it", g.rank, ranks)
	}
	checksum := fnv.New64a()
	fmt.Fprint(checksum, ranks)
	h := header{signature: signature{kind: subgroup, root: int(checksum.Sum64())}, call: g.calls}

	others := slices.Delete(slices.Clone(ranks), self, self+1)
	if _, isControl := g.network.(*control); isControl {
		id, err := g.shareID(others, ranks[0], h)
		if err != nil {
			return nil, err
		}
		return g.adopt(g.joinByID(g.ctx, id, self, len(ranks)))
	}

	// Each rank picks the tags that it listens on, so no two of its groups share one.
	tag := g.lastTag.Add(2)
	if err := g.rendezvous(g.sequencer.take(), others, func(int) header { return h }, binary.LittleEndian.AppendUint32(nil, uint32(tag))); err != nil {
		return nil, err
	}
	members := make([]member, len(ranks))
	for i, rank := range ranks {
		members[i] = member{g.members[rank].address, int(tag)}
		if i != self {
			members[i].tag = int(binary.LittleEndian.Uint32(g.link.peers[rank].payload))
		}
	}
	sub := g.newGroup(g.network, self, members)
	if g.library == nil {
		return g.adopt(sub, nil)
	}
	defer sub.failWith(g.ctx)()
	return g.adopt(sub, sub.connectOverNetwork())
}

func (g *Group) adopt(sub *Group, err error) (*Group, error) {
	if err != nil {
		return nil, err
	}
	g.subgroups = append(g.subgroups, sub)
	return sub, nil
}

// Leave waits for the calls that this rank has queued on the group and its subgroups, and ends its part in them all. It
// returns the failure of any. A rank that calls on this one afterwards gets an error at once.
//
// A process must leave the group that [Join] gave it before it exits, or MPI takes it for dead. That waits for the other
// ranks to leave. If ctx ends first, the group fails. Leaving again does nothing.
func (g *Group) Leave(ctx context.Context) error {
	if g.isNil() || errors.Is(g.Err(), errLeft) {
		return nil
	}
	if ctx == nil {
		ctx = context.Background()
	}
	err := g.depart(ctx)
	if network, must := g.network.(fabric.Finisher); must && g == g.root && err == nil {
		if err = g.awaitDepartures(ctx); err == nil {
			err = g.withTimeout(ctx, "shutting down", network.Finish)
		}
	}
	return failure("Leave", g.device, err)
}

func (g *Group) depart(ctx context.Context) error {
	var errs []error
	for _, sub := range g.subgroups {
		errs = append(errs, sub.depart(ctx))
	}
	if errors.Is(g.Err(), errLeft) {
		return errors.Join(errs...)
	}
	defer g.failWith(ctx)()
	defer g.free()
	err := g.enter()
	if err == nil {
		defer g.exit()
		err = g.finish(ctx)
	}
	return errors.Join(append(errs, err)...)
}

func (g *Group) finish(ctx context.Context) error {
	if g.deviceComm != nil {
		return g.closeDeviceComm(ctx)
	}
	if err := g.acquire(g.sequencer.take()); err != nil {
		return err
	}
	g.cancel(errLeft)
	g.link.scratch = nil
	return g.announce(header{signature: signature{kind: leave}}, "")
}

func (g *Group) free() {
	g.staging.free()
	if g.deviceComm != nil {
		g.deviceComm.token.Free()
	}
	if c, ok := g.network.(*control); ok {
		c.free()
	}
}

// awaitDepartures reads what the other ranks announced, so that no message is left on the network.
func (g *Group) awaitDepartures(ctx context.Context) error {
	l := &g.link
	if g.deviceComm != nil { // those ranks have met instead
		return nil
	}
	for _, rank := range l.others {
		l.receiveHeader(rank)
		l.peers[rank].sent = header{signature: signature{kind: leave}, call: g.calls}
	}
	err := l.checkHeaders(ctx, l.others)
	for i := 0; i < len(g.subgroups) && err == nil; i++ {
		err = g.subgroups[i].awaitDepartures(ctx)
	}
	return err
}

// withTimeout gives a step that waits for the other ranks the group's timeout.
func (w *world) withTimeout(ctx context.Context, doing string, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, w.timeout, fmt.Errorf("%w: not every rank got as far as %s in %v", ErrTimeout, doing, w.timeout))
	defer cancel()
	return step(ctx)
}
