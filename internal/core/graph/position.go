package graph

// Position is a place in the order that the program asked for.
type Position struct {
	Stream int // which of the capture's, from 0
	Seq    int // from 1, across all streams

	follows *clock
}

// IsAfter reports whether the program has ordered p after other.
func (p Position) IsAfter(other Position) bool {
	if p.Stream == other.Stream {
		return p.Seq > other.Seq
	}
	return p.follows.on(other.Stream) >= other.Seq
}

// Joined returns p once it has waited for other. The positions of one capture must not be joined concurrently.
func (p Position) Joined(other Position) Position {
	p.follows = p.follows.joined(other.follows).joined(newClock(other.Stream, other.Seq))
	return p
}

// clock holds the latest Seq that is waited for on each stream. It is an immutable trie on the bits of the stream's
// number, and nil waits for nothing. Clocks share what they agree on, so a fork or a join costs only their difference.
type clock struct {
	seq  int
	next [2]*clock

	// The last clock that was found to add nothing to this one. The forks of a stream all have the same to compare.
	covers *clock
}

func newClock(stream, seq int) *clock {
	if stream == 0 {
		return &clock{seq: seq}
	}
	c := &clock{}
	c.next[stream&1] = newClock(stream>>1, seq)
	return c
}

func (c *clock) on(stream int) int {
	for ; c != nil; stream >>= 1 {
		if stream == 0 {
			return c.seq
		}
		c = c.next[stream&1]
	}
	return 0
}

func (c *clock) joined(other *clock) *clock {
	switch {
	case c == nil || other != nil && other.covers == c:
		return other
	case other == nil || other == c || other == c.covers:
		return c
	}
	seq, next := max(c.seq, other.seq), [2]*clock{c.next[0].joined(other.next[0]), c.next[1].joined(other.next[1])}
	switch {
	case seq == other.seq && next == other.next:
		other.covers = c
		return other
	case seq == c.seq && next == c.next:
		c.covers = other
		return c
	}
	return &clock{seq: seq, next: next}
}
