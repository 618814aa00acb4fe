package hazard

import (
	"context"
	"time"
)

// A device finishes its own work whatever the program does next. A host function or a collective may instead be waiting
// for the program, and so may all that is ordered after one. A wait that accel adds for its own ends, such as
// back-pressure, must not depend on those.

// patience is how long such a wait gives work that may stall.
const patience = 200 * time.Millisecond

// MayStall reports whether any unfinished work of the queue may be waiting for the program. It never blocks.
func (q *Queue) MayStall() bool { return !q.Retired(q.lastStall.Load()) }

// WaitUnlessStalled is Wait, but soon gives up on a queue that may stall. It reports whether seq has finished.
func (q *Queue) WaitUnlessStalled(ctx context.Context, seq uint64) (bool, error) {
	limited := ctx
	if q.MayStall() {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	err := q.Wait(limited, seq)
	if err != nil && limited.Err() != nil {
		return false, ctx.Err()
	}
	return err == nil, err
}
