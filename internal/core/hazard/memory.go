package hazard

import (
	"errors"

	"sync"
	"sync/atomic"
)

// The ways in which an access is refused.
var (
	ErrFreed = errors.New("used after it was freed or closed")
	ErrBusy  = errors.New("the bytes are lent to the host")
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
	unswept  int32          // reads since all the records were last looked at
	records  []record       // by [record.rank]
	reserved *[]reservation // nil until the first

	spoiled *[]spoil // guarded by spoilsMu
}

// InlineRecords is where a [Memory] keeps its first records. It can pass to another once the first has been
// released and [Memory.Unfinished] has returned.
type InlineRecords [2]record

// Init prepares size bytes whose previous user may be running until inherited. Inline may be nil.
func (m *Memory) Init(owner Owner, size int, inherited Use, inline *InlineRecords) {
	m.owner = owner
	if inline != nil {
		m.records = inline[:0]
	}
	if inherited.Queue != nil && !inherited.Queue.Retired(inherited.Seq) {
		m.records = append(m.records, record{Use: inherited, Range: Range{0, size}, writes: true})
	}
}

// Closed reports whether Close has been called.
func (m *Memory) Closed() bool { return m.closed.Load() }

// Close refuses all later accesses, and reports whether it was the first call. It
// never waits: if the memory is locked, lent or referenced, whoever has it releases it.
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

// Unref undoes a Ref.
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
	release := !m.released && m.refs == 0 && len(m.reservationsLocked()) == 0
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
