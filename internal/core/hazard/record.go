package hazard

import "slices"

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
	kept, alike, nearest := 0, 0, 0
	for i := range m.records {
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
	m.records = m.records[:kept]
	use := Use{q, q.issued}
	if alike >= maxRanges && origin == nil || alike >= maxStrictRanges {
		r := &m.records[nearest]
		q.displace(m, r)
		*r = record{Use: use, Range: a.hull(r.Range), writes: writes}
		return
	}
	m.records = append(m.records, record{Use: use, Range: a.Range, origin: origin, writes: writes})
}

func gap(a, b Range) int { return max(a.Begin-b.End, b.Begin-a.End) }

func (q *Queue) displace(m *Memory, r *record) {
	q.displaced = append(q.displaced, displacedRecord{m, *r})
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
			m.records = append(m.records, d.record)
		}
	}
	for _, a := range op.Accesses {
		if m := a.Memory; !m.released {
			m.records = slices.DeleteFunc(m.records, func(r record) bool { return r.Use == failed })
		}
	}
}
