package hazard

import (
	"context"
	"slices"
)

// reservation keeps a range from the operations that conflict with it, and its memory from being released. A loan
// to the host has no claim, and those operations are refused. Otherwise they wait for the claim.
type reservation struct {
	Access
	claim *Claim
}

func (r *reservation) conflicts(a *Access) bool {
	return (r.Mode|a.Mode)&Write != 0 && r.overlaps(a.Range)
}

func (m *Memory) reservationsLocked() []reservation {
	if m.reserved == nil {
		return nil
	}
	return *m.reserved
}

func (m *Memory) reserveLocked(r reservation) {
	if m.reserved == nil {
		m.reserved = new([]reservation)
	}
	*m.reserved = append(*m.reserved, r)
}

func (m *Memory) unreserveLocked(r reservation) {
	i := slices.Index(*m.reserved, r)
	*m.reserved = slices.Delete(*m.reserved, i, i+1)
}

func (m *Memory) isLentLocked(a *Access) bool {
	return slices.ContainsFunc(m.reservationsLocked(), func(r reservation) bool { return r.claim == nil && r.conflicts(a) })
}

// longClaimOnLocked returns a claim of several operations that conflicts with the access, or nil.
func (m *Memory) longClaimOnLocked(a *Access) *Claim {
	for _, r := range m.reservationsLocked() {
		if r.claim != nil && r.claim.isLong && r.conflicts(a) {
			return r.claim
		}
	}
	return nil
}

// Lend runs use once the devices have finished with the range. Until it returns,
// operations that conflict with it are refused, and the memory is not released.
// Reading a spoiled range returns the fault instead; writing one mends it.
func (m *Memory) Lend(ctx context.Context, r Range, mode Mode, use func() error) error {
	loan := Access{Memory: m, Range: r, Mode: mode}
	awaited, err := m.beginLoan(ctx, loan)
	if err != nil {
		return err
	}
	defer m.endLoan(loan)
	for _, p := range awaited {
		if err := p.Wait(ctx); err != nil {
			return err
		}
	}
	spoilsMu.Lock()
	fault := spread([]Access{loan}, nil)
	spoilsMu.Unlock()
	if fault != nil {
		return fault
	}
	return use()
}

// beginLoan returns the work that the host must wait for. The claim of one operation does not stop it: that
// operation is refused.
func (m *Memory) beginLoan(ctx context.Context, loan Access) (awaited []Point, err error) {
	m.mu.Lock()
	for c := m.longClaimOnLocked(&loan); c != nil; c = m.longClaimOnLocked(&loan) {
		m.unlock()
		if err := c.wait(ctx); err != nil {
			return nil, err
		}
		m.mu.Lock()
	}
	defer m.unlock()
	switch {
	case m.Closed():
		return nil, ErrFreed
	case m.isLentLocked(&loan):
		return nil, ErrBusy
	}
	m.reserveLocked(reservation{Access: loan})
	for i := range m.records {
		if r := &m.records[i]; r.conflicts(&loan) && !r.settled() {
			p := Point{queue: r.Queue, seq: r.Seq}
			if r.origin != nil {
				p.follows = r.origin.follows
			}
			awaited = append(awaited, p)
		}
	}
	return awaited, nil
}

func (m *Memory) endLoan(loan Access) {
	m.mu.Lock()
	defer m.unlock()
	m.unreserveLocked(reservation{Access: loan})
}
