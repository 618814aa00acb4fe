package hazard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// The ways in which an access is refused.
var (
	ErrFreed = errors.New("used after it was freed or closed")
	ErrBusy  = errors.New("the bytes are lent to the host")
)

// maxRanges bounds the ranges that a memory keeps for one queue's reads, and for
// its writes. Beyond it neighbours are joined, which may add a needless wait.
// Strict mode, where that would hide a race, has the larger bound.
const (
	maxRanges       = 8
	maxStrictRanges = 1024
)

// Range is the bytes from Begin up to End.
type Range struct{ Begin, End int }

func (r Range) overlaps(other Range) bool { return r.Begin < other.End && other.Begin < r.End }
func (r Range) contains(other Range) bool { return r.Begin <= other.Begin && other.End <= r.End }
func (r Range) hull(other Range) Range {
	return Range{min(r.Begin, other.Begin), max(r.End, other.End)}
}

// Mode is what an access does to its range.
type Mode uint8

// The parts of a mode.
const (
	Read Mode = 1 << iota
	Write
	Private // the memory is accel's own, so a conflict is mended even in strict mode
)

// Access is one range that an operation touches.
type Access struct {
	Memory *Memory
	Range
	Mode Mode

	// Gaps is 0 if every byte is touched. Otherwise it is a hash of which are.
	Gaps uint32
}

// record is an access that may not have finished.
type record struct {
	Use
	Range
	origin *Origin // set only where a conflict would be the program's mistake
	writes bool
}

// settled reports whether no later access needs to know of r.
func (r *record) settled() bool {
	if r.origin != nil {
		return r.Queue.observed.Load() >= r.Seq
	}
	return r.Queue.retired.Load() >= r.Seq
}

func (r *record) conflicts(a *Access) bool {
	return (r.writes || a.Mode&Write != 0) && r.overlaps(a.Range)
}

// Owner is told, once and with no lock held, that its memory is closed and that
// nothing more will be submitted on it.
type Owner interface{ Release() }

// Memory is the state of one allocation. It must not be copied.
type Memory struct {
	owner  Owner
	closed atomic.Bool

	mu       sync.Mutex
	released bool
	refs     int32
	records  []record
	loans    *[]Access

	spoiled *[]spoil // guarded by the retirement lock
}

// InlineRecords is where a [Memory] keeps its first records. It can be lent to another once the first has been released and
// [Memory.Unfinished] has returned.
type InlineRecords [2]record

// Init prepares size bytes whose previous user may be running until inherited. The room may be nil.
func (m *Memory) Init(owner Owner, size int, inherited Use, room *InlineRecords) {
	if m.owner = owner; room != nil {
		m.records = room[:0]
	}
	if inherited.Queue != nil && !inherited.Queue.Retired(inherited.Seq) {
		m.records = append(m.records, record{Use: inherited, Range: Range{0, size}, writes: true})
	}
}

// Closed reports whether Close has been called.
func (m *Memory) Closed() bool { return m.closed.Load() }

// Close refuses all later accesses, and reports whether it was the first call. It
// never waits: if the memory is in use, its user releases it.
func (m *Memory) Close() bool {
	first := !m.closed.Swap(true)
	if first {
		m.tryRelease()
	}
	return first
}

// Ref puts off the release of the memory until Unref, and reports false if it is too late for that.
func (m *Memory) Ref() bool {
	m.mu.Lock()
	defer m.unlock()
	if m.released {
		return false
	}
	m.refs++
	return true
}

// Unref ends a hold.
func (m *Memory) Unref() {
	m.mu.Lock()
	defer m.unlock()
	m.refs--
}

// unlock must be how mu is released, since Close may have found it held.
func (m *Memory) unlock() {
	m.mu.Unlock()
	if m.closed.Load() {
		m.tryRelease()
	}
}

func (m *Memory) tryRelease() {
	if !m.mu.TryLock() {
		return
	}
	release := !m.released && m.refs == 0 && (m.loans == nil || len(*m.loans) == 0)
	m.released = m.released || release
	m.mu.Unlock()
	if release {
		m.owner.Release()
	}
}

// Unfinished yields the operations that may still touch a released memory.
func (m *Memory) Unfinished(yield func(Use) bool) {
	for i := range m.records {
		if use := m.records[i].Use; !use.Queue.Retired(use.Seq) && !yield(use) {
			return
		}
	}
}

func (m *Memory) admitsLocked(a *Access) error {
	if m.closed.Load() {
		return ErrFreed
	}
	return m.checkLoansLocked(a)
}

func (m *Memory) checkLoansLocked(a *Access) error {
	if m.loans != nil {
		for _, loan := range *m.loans {
			if (loan.Mode|a.Mode)&Write != 0 && loan.overlaps(a.Range) {
				return ErrBusy
			}
		}
	}
	return nil
}

// rememberLocked adds an access that is ordered after all that it conflicts with,
// and drops the records that it makes redundant.
func (m *Memory) rememberLocked(a *Access, use Use, origin *Origin) {
	if a.Mode&Private != 0 {
		origin = nil
	}
	writes := a.Mode&Write != 0
	if len(m.records) == 1 { // the usual case, of one stream going over the same bytes again
		if r := &m.records[0]; r.Queue == use.Queue && r.Range == a.Range {
			switch {
			case writes || !r.writes:
				r.Seq, r.origin, r.writes = use.Seq, origin, writes
				return
			case r.Seq == use.Seq && r.origin == origin: // the operation writes what it reads
				return
			}
		}
	}
	kept, alike, nearest := 0, 0, 0
	for i := range m.records {
		r := &m.records[i]
		sameKind := r.Queue == use.Queue && r.writes == writes
		// Work on another device is kept, since this one may be lost before it has waited.
		if (sameKind || writes && r.Queue.deviceIndex == use.Queue.deviceIndex) && a.contains(r.Range) || r.settled() {
			continue
		}
		if kept != i {
			m.records[kept] = *r
		}
		if sameKind {
			if alike++; alike == 1 || gap(r.Range, a.Range) < gap(m.records[nearest].Range, a.Range) {
				nearest = kept
			}
		}
		kept++
	}
	m.records = m.records[:kept]
	if alike >= maxRanges && origin == nil || alike >= maxStrictRanges {
		m.records[nearest] = record{Use: use, Range: a.hull(m.records[nearest].Range), writes: writes}
		return
	}
	m.records = append(m.records, record{Use: use, Range: a.Range, origin: origin, writes: writes})
}

func gap(a, b Range) int { return max(a.Begin-b.End, b.Begin-a.End) }

// Lend runs use once the devices have finished with the range. Until it returns,
// operations that conflict with it are refused, and the memory is not released.
// Reading a spoiled range returns the fault instead; writing one mends it.
func (m *Memory) Lend(ctx context.Context, r Range, mode Mode, use func() error) error {
	loan := Access{Memory: m, Range: r, Mode: mode}
	awaited, err := m.beginLoan(loan)
	if err != nil {
		return err
	}
	defer m.endLoan(loan)
	for _, p := range awaited {
		if err := p.Wait(ctx); err != nil {
			return err
		}
	}
	retirement.Lock()
	fault := spread([]Access{loan}, nil)
	retirement.Unlock()
	if fault != nil {
		return fault
	}
	return use()
}

func (m *Memory) beginLoan(loan Access) (awaited []Point, err error) {
	m.mu.Lock()
	defer m.unlock()
	if err := m.admitsLocked(&loan); err != nil {
		return nil, err
	}
	if m.loans == nil {
		m.loans = new([]Access)
	}
	*m.loans = append(*m.loans, loan)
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
	i := slices.Index(*m.loans, loan)
	*m.loans = slices.Delete(*m.loans, i, i+1)
}
