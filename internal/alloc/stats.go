package alloc

// Pool is a class of block sizes. Neither borrows from the other.
type Pool uint8

// The pools, and their sum.
const (
	Small Pool = iota
	Large
	All
)

// Quantity is something that is counted for each pool.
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
type Stat struct{ Current, Peak, Allocated, Freed int64 }

// Stats is all that an allocator counts.
type Stats struct {
	Of [quantities][All + 1]Stat

	AllocRetries, OOMs, SyncAllStreams, DeviceAllocs, DeviceFrees int64
}

func (s *Stats) add(q Quantity, pool Pool, change int) {
	s.Of[q][pool].add(int64(change))
	s.Of[q][All].add(int64(change))
}

// add leaves Freed for [Allocator.Stats] to work out: here it holds what Current
// was when Allocated was last reset.
func (s *Stat) add(change int64) {
	s.Current += change
	if change > 0 {
		s.Allocated += change
		s.Peak = max(s.Peak, s.Current)
	}
}

func (s *Stats) each(visit func(*Stat)) {
	for q := range s.Of {
		for pool := range s.Of[q] {
			visit(&s.Of[q][pool])
		}
	}
}

// Stats returns the statistics, after completing the frees that it can.
func (a *Allocator) Stats() Stats {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pollLocked()
	stats := a.stats
	stats.each(func(s *Stat) { s.Freed += s.Allocated - s.Current })
	return stats
}

// ResetPeaks sets each peak to its current level.
func (a *Allocator) ResetPeaks() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats.each(func(s *Stat) { s.Peak = s.Current })
}

// ResetAccumulated zeroes the sums and the counts of events.
func (a *Allocator) ResetAccumulated() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats = Stats{Of: a.stats.Of}
	a.stats.each(func(s *Stat) { s.Allocated, s.Freed = 0, s.Current })
}
