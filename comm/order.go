package comm

import (
	"context"
	"sync"

	"github.com/accel/accel"
)

// Collectives that a device runs in another order than its peers do can deadlock, even on different communicators. So
// a call follows all that were queued on its device before it began, whichever groups they are of. No two calls can
// then wait for each other: every rank had begun the earlier one before this rank began the later.

// queuedCall is one that has been given to a vendor's library.
type queuedCall struct {
	group    *Group
	end      *accel.Event
	finished chan struct{} // closed by the watchdog, unless the group fails first
}

// launchOrder has the latest call of each of a device's groups, until it is over.
type launchOrder struct {
	mu     sync.Mutex
	latest map[*Group]*queuedCall
}

var launchOrders sync.Map // by device

func launchOrderOf(d *accel.Device) *launchOrder {
	order, _ := launchOrders.LoadOrStore(d, &launchOrder{latest: map[*Group]*queuedCall{}})
	return order.(*launchOrder)
}

func (o *launchOrder) add(q *queuedCall) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.latest[q.group] = q
}

func (o *launchOrder) finish(q *queuedCall) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.latest[q.group] == q {
		delete(o.latest, q.group)
	}
	close(q.finished)
}

// unfinished returns the calls that one which begins now must follow.
func (o *launchOrder) unfinished() (calls []*queuedCall) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for g, q := range o.latest {
		if g.Err() != nil {
			delete(o.latest, g)
		} else {
			calls = append(calls, q)
		}
	}
	return calls
}

// awaitCalls needs no timeout, since each call's watchdog has one.
func awaitCalls(ctx context.Context, calls []*queuedCall) error {
	for _, q := range calls {
		select {
		case <-q.finished:
		case <-q.group.ctx.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
