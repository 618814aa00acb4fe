package hazard

import (
	"math/rand/v2"
	"testing"
)

func (c *vectorClock) addNodes(to map[*vectorClock]bool) {
	if c != nil && !to[c] {
		to[c] = true
		c.children[0].addNodes(to)
		c.children[1].addNodes(to)
	}
}

func TestClocksMatchTables(t *testing.T) {
	const count = 24
	random := rand.New(rand.NewPCG(1, 2))
	var queues [count]*Queue
	var clocks [count]*vectorClock
	var tables [count][count]struct{ seq, sure uint64 }
	for i := range queues {
		queues[i] = &Queue{id: uint64(1 + 4*i), deviceIndex: i % 3 / 2}
	}
	for seq := uint64(1); seq < 3000; seq++ {
		self, other := random.IntN(count), random.IntN(count)
		if self == other {
			queues[self].observed.Store(seq / 2)
			continue
		}
		clocks[self] = clocks[self].joined(queues[self], Point{queues[other], seq, clocks[other]})
		for i, q := range queues {
			want, inherited := &tables[self][i], tables[other][i]
			if i == other {
				inherited.seq, inherited.sure = seq, seq
			} else if queues[self].deviceIndex != queues[other].deviceIndex {
				inherited.sure = 0
			}
			want.seq, want.sure = max(want.seq, inherited.seq), max(want.sure, inherited.sure)
			got, observed := clocks[self].on(q), q.observed.Load()
			if max(got.Seq, observed) != max(want.seq, observed) || max(got.sure, observed) != max(want.sure, observed) {
				t.Fatalf("at step %d, queue %d follows queue %d to %+v, want %+v", seq, self, i, got, *want)
			}
		}
	}
}

func TestAChainOfQueuesSharesItsClocks(t *testing.T) {
	const count, depth = 4096, 12
	for devices := 1; devices <= 2; devices++ {
		nodes := map[*vectorClock]bool{}
		first := &Queue{id: 1}
		last := Point{queue: first, seq: 1}
		for i := 1; i < count; i++ {
			q := &Queue{id: uint64(i + 1), deviceIndex: i % devices}
			q.follows.Store(q.follows.Load().joined(q, last))
			last.queue.retired.Store(1)
			last = Point{q, 1, q.follows.Load()}
			last.follows.addNodes(nodes)
		}
		if len(nodes) > 2*count*depth || last.follows.on(first).Seq != 1 {
			t.Errorf("%d queues take %d nodes, and the last follows the first to %+v", count, len(nodes), last.follows.on(first))
		}
		last.observe()
		if last.queue.follows.Load() != nil || first.observed.Load() != 1 {
			t.Error("the clock outlives the program's wait for all of it")
		}
	}
}

// The comparisons of a join cannot be counted, so the test makes an old entry seem later than it was. A join that
// looked at it again would take it up.
func TestJoiningForksComparesWhatTheyInheritedOnce(t *testing.T) {
	queues := queuesFor(64)
	main := &Queue{id: 1000}
	joinAll := func(c *vectorClock, seq uint64) *vectorClock {
		for _, q := range queues {
			c = c.joined(main, Point{queue: q, seq: seq})
		}
		return c
	}
	inherited := joinAll(nil, 1)
	current := joinAll(inherited, 2)
	behind := joinAll(nil, 1)
	if union(current, inherited, 0) != current {
		t.Fatal("an earlier clock changed a later one")
	}
	raiseLeaves := func(c *vectorClock) {
		nodes := map[*vectorClock]bool{}
		c.addNodes(nodes)
		for node := range nodes {
			if node.isLeaf() {
				node.Seq = 3
			}
		}
	}
	raiseLeaves(inherited)
	if union(current, inherited, 0) != current || union(inherited, current, 0) != current {
		t.Error("the two were compared again")
	}
	raiseLeaves(behind)
	if union(current, behind, 0).on(queues[0]).Seq != 3 {
		t.Error("a clock that had not been compared was passed over")
	}
}
