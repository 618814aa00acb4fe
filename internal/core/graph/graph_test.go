package graph

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hazard"
)

// recording makes nodes as a capture does.
type recording struct {
	nodes   []Node
	streams []Position
}

func newRecording(streams int) *recording {
	r := &recording{}
	for stream := range streams {
		r.streams = append(r.streams, Position{Stream: stream})
	}
	return r
}

func (r *recording) copy(stream int, dst, src driver.Span) {
	r.streams[stream].Seq = len(r.nodes) + 1
	r.nodes = append(r.nodes, Node{Node: driver.Node{Dst: dst, Src: src}, Position: r.streams[stream]})
}

func (r *recording) wait(stream, other int) {
	r.streams[stream] = r.streams[stream].Joined(r.streams[other])
}

func temporary(size int) driver.Span { return driver.Span{Memory: NewTemp(size), Size: size} }

// randomCopies goes between parts of one memory, on streams that sometimes wait for each other.
func randomCopies(random *rand.Rand, streams int) []Node {
	r, memory := newRecording(streams), NewTemp(1<<20)
	part := func() driver.Span {
		return driver.Span{Memory: memory, Offset: random.IntN(10 + 5*len(r.nodes)), Size: 1 + random.IntN(1<<random.IntN(10))}
	}
	for range 300 {
		r.copy(random.IntN(streams), part(), part())
		for range 3 {
			r.wait(random.IntN(streams), random.IntN(streams))
		}
	}
	return r.nodes
}

func TestLinksOrderEveryConflict(t *testing.T) {
	for _, streams := range []int{1, 2, 5, 200} {
		nodes := randomCopies(rand.New(rand.NewPCG(1, 2)), streams)
		Link(nodes)
		follows := make([][]bool, len(nodes))
		for i := range nodes {
			n := &nodes[i]
			follows[i] = make([]bool, i)
			for _, earlier := range n.After {
				follows[i][earlier] = true
				for j, followed := range follows[earlier] {
					follows[i][j] = follows[i][j] || followed
				}
				if streams <= fewStreams && nodes[earlier].Stream != n.Stream && !Conflicts(&nodes[earlier], n) {
					t.Fatalf("%d streams: node %d waits for %d needlessly", streams, i, earlier)
				}
			}
			for j := range i {
				if !follows[i][j] && (nodes[j].Stream == n.Stream || Conflicts(&nodes[j], n)) {
					t.Fatalf("%d streams: node %d does not follow %d", streams, i, j)
				}
			}
		}
	}
}

func TestRacesAreFoundExactly(t *testing.T) {
	for _, streams := range []int{2, 5, 200} {
		var finder RaceFinder
		var accepted []Node
		for _, n := range randomCopies(rand.New(rand.NewPCG(3, 4)), streams) {
			races := slices.ContainsFunc(accepted, func(e Node) bool { return !n.IsAfter(e.Position) && Conflicts(&e, &n) })
			if found := finder.Find(accepted, &n) != nil; found != races {
				t.Fatalf("%d streams, node %d: found a race is %t", streams, n.Seq, found)
			}
			if !races {
				accepted = append(accepted, n)
			}
		}
	}
}

func TestTemporariesThatMayMeetNeverShare(t *testing.T) {
	for _, streams := range []int{1, 3, 60} {
		random, r := rand.New(rand.NewPCG(5, 6)), newRecording(streams)
		spans := []driver.Span{temporary(1)}
		for range 4 * batchSize {
			back := random.IntN(min(len(spans), 1<<random.IntN(14)))
			spans = append(spans, temporary(1+random.IntN(5000)))
			r.copy(random.IntN(streams), spans[len(spans)-1], spans[len(spans)-2-back])
			r.wait(random.IntN(streams), random.IntN(streams))
		}
		slots := Plan(r.nodes, nil)[0].Slots
		if len(slots) != len(spans) {
			t.Fatalf("%d of %d are placed", len(slots), len(spans))
		}
		for i := range slots {
			for j := range i {
				a, b := &slots[i], &slots[j]
				if a.Offset < b.Offset+b.Size && b.Offset < a.Offset+a.Size && !a.endsBefore(&b.lifetime) && !b.endsBefore(&a.lifetime) {
					t.Fatalf("%d streams: slots %d and %d overlap", streams, i, j)
				}
			}
		}
	}
}

func TestLongPlansReuseMemory(t *testing.T) {
	const steps = 4 * batchSize
	check := func(name string, r *recording, most int) {
		if a := Plan(r.nodes, nil)[0]; a.Size > most*alignment || len(a.tenants) > batchSize+maxSettled {
			t.Errorf("%s: room for %d, and %d tenants", name, a.Size/alignment, len(a.tenants))
		}
	}
	r, last := newRecording(2), [2]driver.Span{}
	for i := range steps {
		next := temporary(alignment)
		r.copy(i%2, next, last[i%2])
		last[i%2] = next
	}
	check("two chains", r, 4)

	r, sum := newRecording(steps+1), temporary(alignment)
	for i := range steps {
		term := temporary(alignment)
		r.wait(i+1, 0)
		r.copy(i+1, term, sum)
		r.wait(0, i+1)
		r.copy(0, sum, term)
	}
	check("a fork for each step", r, 2)

	r = newRecording(1)
	for range 3 {
		var saved []driver.Span
		for i := range steps {
			saved = append(saved, temporary(alignment))
			r.copy(0, saved[i], sum)
		}
		for _, x := range slices.Backward(saved) {
			r.copy(0, sum, x)
		}
	}
	check("forward and backward passes", r, steps+steps/100) // joined tenants waste a little
}

func TestAFootprintJoinsRowsAndDropsReadsOfItsOwnWrites(t *testing.T) {
	access := func(begin, end int, mode hazard.Mode, gaps uint32) hazard.Access {
		return hazard.Access{Range: hazard.Range{Begin: begin, End: end}, Mode: mode, Gaps: gaps}
	}
	var f Footprint
	add := func(a hazard.Access) { f.Add(a, a.Mode) }
	add(access(0, 4, hazard.Read, 0))
	for row := range 100 {
		add(access(row*37%100*4, row*37%100*4+4, hazard.Write, 0))
		add(access(400, 500, hazard.Write, 1))
	}
	add(access(2, 400, hazard.Read, 0))
	add(access(400, 404, hazard.Read, 0))
	want := []hazard.Access{access(0, 4, hazard.Read, 0), access(400, 404, hazard.Read, 0), access(0, 400, hazard.Write, 0), access(400, 500, hazard.Write, 1)}
	if got := f.Accesses(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The comparisons of a join cannot be counted, so the test makes an old entry seem later than it was. A join that
// looked at it again would take it up.
func TestJoiningForksComparesWhatTheyInheritedOnce(t *testing.T) {
	inherited, current := newClock(0, 1).joined(newClock(5, 1)), newClock(0, 2).joined(newClock(5, 2))
	if current.joined(inherited) != current {
		t.Fatal("an earlier clock changed a later one")
	}
	inherited.seq = 3
	if current.joined(inherited) != current || inherited.joined(current) != current {
		t.Error("the two were compared again")
	}
}

func TestALifetimeBeginsOnceForAllTheForksThatFollow(t *testing.T) {
	const streams = 100
	r, shared := newRecording(streams), temporary(8)
	r.copy(0, shared, temporary(8))
	for fork := 1; fork < streams; fork++ {
		if fork != 7 {
			r.wait(fork, 0)
		}
		r.copy(fork, temporary(8), shared)
	}
	slots := lifetimes(r.nodes)
	slot := slots[slices.IndexFunc(slots, func(s Slot) bool { return s.Temp == shared.Memory })]
	if len(slot.firsts) != 2 || slot.firsts[1].Stream != 7 || len(slot.lasts) != streams {
		t.Errorf("it has %d first uses and %d last ones", len(slot.firsts), len(slot.lasts))
	}
}
