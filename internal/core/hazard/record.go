package hazard

import (
	"cmp"
	"slices"
)

// maxRanges bounds the ranges that a memory keeps for one queue's reads, and for
// its writes. Beyond it neighbours are joined, which may add a needless wait.
// Strict mode, where that would hide a race, has the larger bound.
const (
	maxRanges       = 8
	maxStrictRanges = 1024
)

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

// rank orders a memory's records: the writes, and then the reads of each queue. So a read need not look at those
// of other queues, of which a model's weights may have thousands.
func (r *record) rank() uint64 {
	if r.writes {
		return 0
	}
	return r.Queue.id
}

// rankedBelow returns how many of the records have a lower rank.
func (m *Memory) rankedBelow(rank uint64) int {
	count, _ := slices.BinarySearchFunc(m.records, rank, func(r record, rank uint64) int { return cmp.Compare(r.rank(), rank) })
	return count
}

// sweepShare is about how many records a read looks at, on average, to drop those that have settled.
const sweepShare = 32

// toRevise returns which of the records an access of q may make redundant. Now and then that is all of them.
func (m *Memory) toRevise(q *Queue, writes bool) (begin, end int) {
	m.unswept++
	if writes || int(m.unswept)*sweepShare >= len(m.records) {
		m.unswept = 0
		return 0, len(m.records)
	}
	return m.rankedBelow(q.id), m.rankedBelow(q.id + 1)
}

// displacedRecord is one that the operation being enqueued has made redundant.
type displacedRecord struct {
	memory *Memory
	record record
}

// recordLocked adds an access of operation q.issued, which is ordered after all that it conflicts with. The
// records that this makes redundant move to q.displaced. The queue and the memory are locked.
func (q *Queue) recordLocked(a *Access, origin *Origin) {
	if a.Mode&Private != 0 {
		origin = nil
	}
	m, writes := a.Memory, a.Mode&Write != 0
	if len(m.records) == 1 { // the usual case, of one stream going over the same bytes again
		if r := &m.records[0]; r.Queue == q && r.Range == a.Range {
			switch {
			case writes || !r.writes:
				q.displace(m, r)
				r.Seq, r.origin, r.writes = q.issued, origin, writes
				return
			case r.Seq == q.issued && r.origin == origin: // the operation writes what it reads
				return
			}
		}
	}
	begin, end := m.toRevise(q, writes)
	kept, alike, nearest := begin, 0, 0
	for i := begin; i < end; i++ {
		r := &m.records[i]
		if r.settled() {
			continue
		}
		sameKind := r.Queue == q && r.writes == writes
		// Work on another device is kept, since this one may be lost before it has waited.
		if (sameKind || writes && r.Queue.deviceIndex == q.deviceIndex) && a.contains(r.Range) {
			q.displace(m, r)
			continue
		}
		if kept != i {
			m.records[kept] = *r
		}
		if sameKind {
			alike++
			if alike == 1 || gap(r.Range, a.Range) < gap(m.records[nearest].Range, a.Range) {
				nearest = kept
			}
		}
		kept++
	}
	added := record{Use: Use{q, q.issued}, Range: a.Range, origin: origin, writes: writes}
	if alike >= maxRanges && origin == nil || alike >= maxStrictRanges {
		r := &m.records[nearest]
		q.displace(m, r)
		*r = record{Use: added.Use, Range: a.hull(r.Range), writes: writes}
		m.records = slices.Delete(m.records, kept, end)
		return
	}
	if end == len(m.records) { // the usual case, which this does sooner
		m.records = append(m.records[:kept], added)
	} else {
		m.records = slices.Replace(m.records, kept, end, added)
	}
	for i := kept; i > begin && m.records[i-1].rank() > added.rank(); i-- {
		m.records[i], m.records[i-1] = m.records[i-1], m.records[i]
	}
}

func gap(a, b Range) int { return max(a.Begin-b.End, b.Begin-a.End) }

// displace copies field by field. A wider load of what the last operation has just stored would stall.
func (q *Queue) displace(m *Memory, r *record) {
	q.displaced = append(q.displaced, displacedRecord{})
	d := &q.displaced[len(q.displaced)-1]
	d.memory, d.record.Use, d.record.Range = m, r.Use, r.Range
	d.record.origin, d.record.writes = r.origin, r.writes
}

// withdrawLocked undoes the records of operation q.issued, whose enqueue has failed. Its number stays taken, by an
// operation that touches nothing, since others may have seen the records and be about to wait for it.
//
// The queue is locked, and the memories are not. The caller calls releaseClosed later.
func (q *Queue) withdrawLocked(op *Op) {
	q.refused++
	failed := Use{q, q.issued}
	lockMemories(op.Accesses)
	defer unlockMemories(op.Accesses)
	// A memory that has been released has given its records to its owner.
	for _, d := range q.displaced {
		if m := d.memory; !m.released {
			m.records = slices.Insert(m.records, m.rankedBelow(d.record.rank()+1), d.record)
		}
	}
	for _, a := range op.Accesses {
		if m := a.Memory; !m.released {
			m.records = slices.DeleteFunc(m.records, func(r record) bool { return r.Use == failed })
		}
	}
}
