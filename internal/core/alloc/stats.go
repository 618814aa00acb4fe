package alloc

import (
	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/snapshot"
)

// Class is a range of block sizes, which PyTorch calls the small and the large pool. Neither
// borrows from the other.
type Class uint8

// The classes, and their sum.
const (
	Small Class = iota
	Large
	All
)

// Quantity is something that is counted for each class.
type Quantity uint8

// The quantities, which have the meanings of PyTorch's.
const (
	Allocation Quantity = iota
	AllocatedBytes
	Active
	ActiveBytes
	RequestedBytes
	Segment
	ReservedBytes
	InactiveSplit
	InactiveSplitBytes
	quantities
)

// Stat is a level, its peak, and the sums of its rises and of its falls.
//
// Within the allocator Freed holds what Current was when Allocated was last reset, and
// [Allocator.Stats] works out the sum.
type Stat struct{ Current, Peak, Allocated, Freed int64 }

// Counts are of events.
type Counts struct {
	AllocRetries, OOMs, OOMRejections, SyncAllStreams, DeviceAllocs, DeviceFrees int64
}

// Stats is all that an allocator counts.
type Stats struct {
	Of [quantities][All + 1]Stat

	OversizeAllocations, OversizeSegments Stat
	Counts

	// Only in what [Allocator.Stats] returns.
	MaxSplitSize   int                      // -1 for no limit
	ReservedByPool map[uint64][All + 1]Stat // of the private ones
}

func (s *Stats) current(q Quantity) int { return int(s.Of[q][All].Current) }

func (s *Stats) rise(q Quantity, class Class, by int) {
	s.Of[q][class&1].rise(int64(by))
	s.Of[q][All].rise(int64(by))
}

func (s *Stats) fall(q Quantity, class Class, by int) {
	s.Of[q][class&1].Current -= int64(by)
	s.Of[q][All].Current -= int64(by)
}

func (s *Stats) add(q Quantity, class Class, change int) {
	s.Of[q][class].add(change)
	s.Of[q][All].add(change)
}

func (s *Stat) rise(by int64) {
	s.Allocated += by
	s.Current += by
	if s.Current > s.Peak {
		s.Peak = s.Current
	}
}

func (s *Stat) add(change int) {
	if change > 0 {
		s.rise(int64(change))
	} else {
		s.Current += int64(change)
	}
}

func (s *Stat) workOutFreed() { s.Freed += s.Allocated - s.Current }

func (s *Stats) each(visit func(*Stat)) {
	for q := range s.Of {
		for class := range s.Of[q] {
			visit(&s.Of[q][class])
		}
	}
	visit(&s.OversizeAllocations)
	visit(&s.OversizeSegments)
}

// accountLocked counts and records that b's memory has come from the source or gone back.
func (a *Allocator) accountLocked(what snapshot.Action, b *Block, stack *callsite.Stack) {
	s, sign := &a.stats, 1
	if what == snapshot.SegmentAlloc || what == snapshot.SegmentMap {
		s.DeviceAllocs++
	} else {
		s.DeviceFrees++
		sign = -1
	}
	s.add(ReservedBytes, b.class, sign*b.size)
	b.segment.pool.reserved[b.class].add(sign * b.size)
	b.segment.pool.reserved[All].add(sign * b.size)
	if !b.segment.isRange() {
		s.add(Segment, b.class, sign)
	}
	if b.segment.isOversize {
		s.OversizeSegments.add(sign)
	}
	if a.trace != nil {
		a.trace.add(what, b.address, b.size, b.cache, stack)
	}
}

func (a *Allocator) count(counter *int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	*counter++
}

// Stats returns the statistics, after completing the frees that it can.
func (a *Allocator) Stats() Stats {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pollLocked()
	stats := a.stats
	stats.each((*Stat).workOutFreed)
	stats.MaxSplitSize = a.rules.maxSplit
	if stats.MaxSplitSize == unlimited {
		stats.MaxSplitSize = -1
	}
	for _, p := range a.pools[1:] {
		if stats.ReservedByPool == nil {
			stats.ReservedByPool = map[uint64][All + 1]Stat{}
		}
		reserved := p.reserved
		for class := range reserved {
			reserved[class].workOutFreed()
		}
		stats.ReservedByPool[p.id] = reserved
	}
	return stats
}

// ResetPeaks sets each peak to its current level.
func (a *Allocator) ResetPeaks() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.eachStatLocked(func(s *Stat) { s.Peak = s.Current })
}

// ResetAccumulated zeroes the sums and the counts of events.
func (a *Allocator) ResetAccumulated() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats.Counts = Counts{}
	a.eachStatLocked(func(s *Stat) { s.Allocated, s.Freed = 0, s.Current })
}

func (a *Allocator) eachStatLocked(visit func(*Stat)) {
	a.stats.each(visit)
	for _, p := range a.pools {
		for class := range p.reserved {
			visit(&p.reserved[class])
		}
	}
}
