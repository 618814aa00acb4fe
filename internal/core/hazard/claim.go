package hazard

import (
	"context"
	"slices"
)

// Claim is a place in line for some ranges. Operations that conflict with it and come later wait, in their calls, until it
// is released. So the operations that are submitted under it are one step in the order of all.
//
// A claim joins the lines of all its memories at once, so no two can wait for each other.
type Claim struct {
	accesses []Access
	released chan struct{}
	isLong   bool // it spans several operations, so a loan to the host waits for it too
}

// NewClaim returns once the earlier claims that conflict with the accesses have been released. It reorders the accesses
// and keeps them. The caller must release the claim, and until then must not wait for work that may stall.
func NewClaim(ctx context.Context, accesses ...Access) (*Claim, error) {
	sortByMemory(accesses)
	lockMemories(accesses)
	err := checkAccessesLocked(accesses, false)
	c := claimLocked(accesses, true)
	unlockMemories(accesses) // the claim keeps them from being released
	for err == nil {
		lockMemories(accesses)
		rival := rivalLocked(accesses, c)
		unlockMemories(accesses)
		if rival == nil {
			return c, nil
		}
		err = rival.wait(ctx)
	}
	c.Release()
	return nil, err
}

// claimLocked joins the lines of memories that are locked.
func claimLocked(accesses []Access, isLong bool) *Claim {
	c := &Claim{accesses: accesses, released: make(chan struct{}), isLong: isLong}
	for _, a := range accesses {
		a.Memory.reserveLocked(reservation{a, c})
	}
	return c
}

// rivalLocked returns a claim that conflicts with the accesses and is ahead of own, or nil. A nil own is last in line.
func rivalLocked(accesses []Access, own *Claim) *Claim {
	for i := range accesses {
		for _, r := range accesses[i].Memory.reservationsLocked() {
			if r.claim == nil {
				continue
			}
			if r.claim == own {
				break
			}
			if r.conflicts(&accesses[i]) {
				return r.claim
			}
		}
	}
	return nil
}

func (c *Claim) wait(ctx context.Context) error {
	select {
	case <-c.released:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release lets the next in line go on. It is for the claim's maker, and does nothing to a nil or released claim.
func (c *Claim) Release() {
	if c == nil {
		return
	}
	accesses := c.accesses
	lockMemories(accesses)
	c.releaseLocked()
	unlockMemories(accesses)
	releaseClosed(accesses)
}

func (c *Claim) releaseLocked() {
	if c.accesses == nil {
		return
	}
	for _, a := range c.accesses {
		a.Memory.unreserveLocked(reservation{a, c})
	}
	c.accesses = nil
	close(c.released)
}

// AwaitConflicts waits for the work that an access would be ordered after. Strict mode does not take that for the program's wait.
func AwaitConflicts(ctx context.Context, a Access) error {
	m := a.Memory
	m.mu.Lock()
	var records []record
	if !m.released { // or they are another's
		records = slices.Clone(m.records)
	}
	m.unlock()
	for _, r := range records {
		if !r.conflicts(&a) {
			continue
		}
		if err := r.Queue.Wait(ctx, r.Seq); err != nil {
			return err
		}
	}
	return nil
}
