package hazard

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func queuesFor(count int) []*Queue {
	queues := make([]*Queue, count)
	for i := range queues {
		queues[i] = &Queue{id: uint64(i + 1)}
	}
	return queues
}

func (q *Queue) note(a Access) {
	q.issued++
	q.displaced = q.displaced[:0]
	q.recordLocked(&a, nil)
}

func TestAReadLooksAtFewOfOtherQueuesReads(t *testing.T) {
	const readers = 5000
	var weights Memory
	read, queues := Access{Memory: &weights, Range: Range{0, 8}, Mode: Read}, queuesFor(readers)
	for _, q := range queues {
		q.note(read)
	}
	looks := 0
	for _, q := range queues {
		begin, end := weights.toRevise(q, false)
		looks += end - begin
	}
	if looks > 2*sweepShare*readers {
		t.Errorf("%d reads looked at %d records", readers, looks)
	}

	for _, q := range queues {
		q.retired.Store(q.issued)
	}
	for range readers/sweepShare + 1 {
		queues[0].note(read)
	}
	if left := len(weights.records); left != 1 {
		t.Errorf("%d records are left of one reader", left)
	}
}

// A write finds each unfinished read that it overlaps, and a read each such write, however many queues there are and
// whichever operations were refused.
func TestRecordsStayInOrderAndLoseNoAccess(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	queues := queuesFor(100)
	for i, q := range queues {
		q.deviceIndex = i // so that no write stands for another queue's access
	}
	var m Memory
	var made []record
	for range 3000 {
		q, begin := queues[random.IntN(1+random.IntN(len(queues)))], random.IntN(200)
		a := Access{Memory: &m, Range: Range{begin, begin + 1 + random.IntN(20)}, Mode: []Mode{Read, Read, Read, Write}[random.IntN(4)]}
		q.note(a)
		switch random.IntN(20) {
		case 0:
			q.retired.Store(q.issued)
		case 1, 2:
			q.withdrawLocked(&Op{Accesses: []Access{a}})
		default:
			made = append(made, record{Use: Use{q, q.issued}, Range: a.Range, writes: a.Mode == Write})
		}
		if !slices.IsSortedFunc(m.records, func(a, b record) int { return cmp.Compare(a.rank(), b.rank()) }) {
			t.Fatal("the records are out of order")
		}
	}
	for _, access := range made {
		covers := func(r record) bool {
			return r.Queue == access.Queue && r.Seq >= access.Seq && r.contains(access.Range) && (r.writes || !access.writes)
		}
		if !access.settled() && !slices.ContainsFunc(m.records, covers) {
			t.Fatalf("no record stands for operation %d of queue %d", access.Seq, access.Queue.id)
		}
	}
}
