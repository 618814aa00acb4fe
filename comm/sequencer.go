package comm

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// sequencer runs a group's exchanges one at a time, in the order of their tickets.
type sequencer struct {
	issued uint64 // belongs to the group's user
	served atomic.Uint64

	mu      sync.Mutex
	waiting map[uint64]chan struct{}
}

func (t *sequencer) take() uint64 {
	t.issued++
	return t.issued - 1
}

// acquire blocks only for a call on another stream than the one before it. If it succeeds, release must follow.
func (g *Group) acquire(ticket uint64) error {
	t := &g.sequencer
	if err := g.Err(); err != nil || t.served.Load() == ticket {
		return err
	}
	ready := make(chan struct{})
	t.mu.Lock()
	if t.waiting == nil {
		t.waiting = map[uint64]chan struct{}{}
	}
	served := t.served.Load()
	if served != ticket {
		t.waiting[ticket] = ready
	}
	t.mu.Unlock()

	// Twice the timeout, so that an earlier call which waits for a peer gets to say so.
	timeout := time.NewTicker(2 * g.timeout)
	defer timeout.Stop()
	for served != ticket {
		select {
		case <-ready:
			return nil
		case <-g.ctx.Done():
			return g.Err()
		case <-timeout.C:
			before := served
			served = t.served.Load()
			if served == before {
				return g.fail(fmt.Errorf("%w: the stream of an earlier call on rank %d has not reached it in %v", ErrTimeout, g.rank, 2*g.timeout))
			}
		}
	}
	return nil
}

func (g *Group) release() {
	t := &g.sequencer
	t.mu.Lock()
	defer t.mu.Unlock()
	if next := t.served.Add(1); t.waiting[next] != nil {
		close(t.waiting[next])
		delete(t.waiting, next)
	}
}
