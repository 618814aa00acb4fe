package fabric

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Local returns the networks of that many ranks within this process.
func Local(size int) []Network {
	mailboxes, networks := make([]mailbox, size), make([]Network, size)
	for rank := range networks {
		mailboxes[rank].routes = map[routeKey]*route{}
		networks[rank] = local{rank, mailboxes}
	}
	return networks
}

type local struct {
	rank      int
	mailboxes []mailbox
}

func (local) Name() string    { return "in-process" }
func (l local) Rank() int     { return l.rank }
func (l local) Size() int     { return len(l.mailboxes) }
func (l local) NewPort() Port { return &localPort{local: l, wake: make(chan struct{}, 1)} }

// mailbox holds what has been sent to one rank. The receiver does the copying, so that the ranks share it.
type mailbox struct {
	mu     sync.Mutex
	routes map[routeKey]*route
}

type routeKey struct{ from, tag int }

type route struct {
	messages []*message
	receiver *localPort
}

func (m *mailbox) routeLocked(key routeKey) *route {
	if m.routes[key] == nil {
		m.routes[key] = &route{}
	}
	return m.routes[key]
}

// message holds a copy of a few bytes, or else the sender's own.
type message struct {
	to     int
	sender *localPort

	mu    sync.Mutex // held while the bytes are copied
	data  []byte
	taken bool
}

type postedReceive struct {
	routeKey
	room []byte
}

type localPort struct {
	local
	wake    chan struct{}
	lent    []*message
	awaited []postedReceive
}

func (p *localPort) notify() {
	if p != nil {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
}

func (p *localPort) Send(peer, tag int, data []byte) {
	l := &message{to: peer, data: data}
	if len(data) <= SmallMessage {
		l.data = bytes.Clone(data)
	} else {
		l.sender = p
		p.lent = append(p.lent, l)
	}
	m := &p.mailboxes[peer]
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.routeLocked(routeKey{p.rank, tag})
	r.messages = append(r.messages, l)
	r.receiver.notify()
}

func (p *localPort) Receive(peer, tag int, room []byte) {
	p.awaited = append(p.awaited, postedReceive{routeKey{peer, tag}, room})
}

// progress reports whether the batch is over.
func (p *localPort) progress() bool {
	left := p.awaited[:0]
	for _, r := range p.awaited {
		overtakes := slices.ContainsFunc(left, func(earlier postedReceive) bool { return earlier.routeKey == r.routeKey })
		if overtakes || !p.take(r) {
			left = append(left, r)
		}
	}
	p.awaited = left
	p.lent = slices.DeleteFunc(p.lent, func(l *message) bool {
		if !l.mu.TryLock() {
			return false
		}
		defer l.mu.Unlock()
		return l.taken
	})
	return len(p.awaited)+len(p.lent) == 0
}

func (p *localPort) take(wanted postedReceive) bool {
	m := &p.mailboxes[p.rank]
	m.mu.Lock()
	r := m.routeLocked(wanted.routeKey)
	if len(r.messages) == 0 {
		r.receiver = p
		m.mu.Unlock()
		return false
	}
	l := r.messages[0]
	r.messages = slices.Delete(r.messages, 0, 1)
	m.mu.Unlock()

	l.mu.Lock()
	copy(wanted.room, l.data)
	l.taken = true
	l.mu.Unlock()
	l.sender.notify()
	return true
}

func (p *localPort) Wait(ctx context.Context, timeout time.Duration) error {
	const spinTime = 50 * time.Microsecond // waking a thread takes about as long
	for start := time.Now(); time.Since(start) < spinTime; runtime.Gosched() {
		if p.progress() {
			return nil
		}
	}
	deadline := time.NewTimer(timeout)
	defer deadline.Stop()
	for !p.progress() {
		select {
		case <-p.wake:
		case <-ctx.Done():
			_ = p.abandon() // who was silent does not matter
			return context.Cause(ctx)
		case <-deadline.C:
			if !p.progress() {
				return p.abandon()
			}
		}
	}
	return nil
}

func (p *localPort) abandon() (silent Silence) {
	for _, r := range p.awaited {
		silent = append(silent, r.from)
	}
	for _, l := range p.lent {
		l.mu.Lock()
		l.data = nil
		l.mu.Unlock()
		silent = append(silent, l.to)
	}
	p.awaited, p.lent = nil, nil
	return silent
}
