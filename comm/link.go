package comm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/accel/accel/internal/dist/fabric"
)

// link exchanges messages with the other ranks of a group. Its slices are indexed by rank.
type link struct {
	group  *Group
	port   fabric.Port
	others []int

	peers   []peer
	parts   [][]byte // the operands of a reduction
	scratch []byte
	reducer reducer
}

// peer is what was last said to one rank, and by it.
type peer struct {
	sent, received header
	payload        []byte
	outbox, inbox  []byte
}

func (l *link) init(g *Group) {
	*l = link{group: g, port: g.network.NewPort(), peers: make([]peer, g.Size()), parts: make([][]byte, g.Size())}
	l.reducer.loops = chooseLoops()
	// Each rank starts with the next, so that they do not all call on one at once.
	for step := 1; step < g.Size(); step++ {
		l.others = append(l.others, (g.rank+step)%g.Size())
	}
}

// receiveHeader adds a rank's next header to the batch.
func (l *link) receiveHeader(rank int) {
	g, p := l.group, &l.peers[rank]
	if p.inbox == nil {
		p.inbox, p.outbox = make([]byte, fabric.SmallMessage), make([]byte, fabric.SmallMessage)
	}
	l.port.Receive(g.members[rank].address, g.members[g.rank].tag, p.inbox)
}

// exchangeHeader adds a header each way to the batch.
func (l *link) exchangeHeader(rank int, h header, payload []byte) {
	l.receiveHeader(rank)
	p, m := &l.peers[rank], l.group.members[rank]
	p.sent = h
	l.port.Send(m.address, m.tag, p.outbox[:h.put(p.outbox, payload)])
}

// send and receive add bulk data to the batch, unless there is none.
func (l *link) send(rank int, data []byte) {
	if len(data) > 0 {
		m := l.group.members[rank]
		l.port.Send(m.address, m.tag+1, data)
	}
}

func (l *link) receive(rank int, room []byte) {
	if len(room) > 0 {
		g := l.group
		l.port.Receive(g.members[rank].address, g.members[g.rank].tag+1, room)
	}
}

// wait ends the batch. An error fails the group.
func (l *link) wait(h *header) error {
	silent, err := l.waitFor(l.group.ctx)
	if len(silent) > 0 {
		err = l.timedOut(h, silent)
	}
	if err != nil {
		return l.group.fail(err)
	}
	return nil
}

func (l *link) waitFor(ctx context.Context) (silent []int, err error) {
	g := l.group
	if err = l.port.Wait(ctx, g.timeout); err == nil {
		return nil, nil
	}
	addresses, isSilence := errors.AsType[fabric.Silence](err)
	if !isSilence {
		return nil, err
	}
	for rank, m := range g.members {
		if slices.Contains(addresses, m.address) {
			silent = append(silent, rank)
		}
	}
	return silent, nil
}

func (l *link) timedOut(h *header, silent []int) error {
	g := l.group
	return fmt.Errorf("%w: rank %d had no answer from %s for %v in call %d, %s", ErrTimeout, g.rank, nameRanks(silent), g.timeout, h.call, h.signature)
}

// awaitAgreement ends a batch of headers, and checks that they match. An error fails the group.
func (l *link) awaitAgreement(ranks []int) error {
	if err := l.checkHeaders(l.group.ctx, ranks); err != nil {
		return l.group.fail(err)
	}
	return nil
}

func (l *link) checkHeaders(ctx context.Context, ranks []int) error {
	silent, err := l.waitFor(ctx)
	if err != nil {
		return err
	}
	agreed := true
	for _, rank := range ranks {
		if !slices.Contains(silent, rank) {
			p := &l.peers[rank]
			p.received, p.payload = parse(p.inbox)
			agreed = agreed && p.received.matches(&p.sent)
		}
	}
	switch {
	case !agreed:
		return l.disagreement(slices.DeleteFunc(slices.Clone(ranks), func(rank int) bool { return slices.Contains(silent, rank) }))
	case len(silent) > 0:
		return l.timedOut(&l.peers[silent[0]].sent, silent)
	}
	return nil
}

// disagreement says what each rank did, in the same words on all that saw the same.
func (l *link) disagreement(ranks []int) error {
	descriptions := map[int]string{}
	for _, rank := range ranks {
		p := &l.peers[rank]
		if p.received.status >= aborted {
			return remoteError{rank, p.received.status, string(p.payload)}
		}
		if agrees := p.received.matches(&p.sent); !agrees || p.sent.kind != transfer {
			_, reason := parse(p.outbox)
			descriptions[rank] = p.received.describe(p.payload)
			descriptions[l.group.rank] = p.sent.describe(reason)
		}
	}
	var order []string
	ranksOf := map[string][]int{}
	for rank := range l.peers {
		if description, sent := descriptions[rank]; sent {
			ranksOf[description] = append(ranksOf[description], rank)
			if len(ranksOf[description]) == 1 {
				order = append(order, description)
			}
		}
	}
	for i, description := range order {
		order[i] = nameRanks(ranksOf[description]) + " " + description
	}
	return fmt.Errorf("%w: %s", ErrMismatch, strings.Join(order, "; "))
}

// remoteError is the failure of the group on another rank.
type remoteError struct {
	rank   int
	status status
	text   string
}

func (h remoteError) Error() string { return fmt.Sprintf("rank %d reports: %s", h.rank, h.text) }

func (h remoteError) Unwrap() error {
	switch h.status {
	case abortedOnMismatch:
		return ErrMismatch
	case abortedOnTimeout:
		return ErrTimeout
	default:
		return ErrFailed
	}
}

// announce sends the other ranks a last header, and does not wait for them to read it. It needs no ticket.
func (g *Group) announce(h header, reason string) error {
	message := make([]byte, fabric.SmallMessage)
	port := g.network.NewPort()
	message = message[:h.put(message, []byte(reason))]
	for rank, m := range g.members {
		if rank != g.rank {
			port.Send(m.address, m.tag, message)
		}
	}
	timeout := g.timeout
	if h.status >= aborted {
		timeout = min(timeout, time.Second)
	}
	return port.Wait(context.Background(), timeout)
}
