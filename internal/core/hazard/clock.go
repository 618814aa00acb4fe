package hazard

import "sync/atomic"

// vectorClock holds the latest operation that is followed on each queue. It may leave out what the program has already
// waited for, and nil is empty.
//
// It is an immutable trie on the bits of the queues' ids, lowest first. A queue that follows another shares all but one
// path with that one's clock, so a chain of n queues takes time and memory as n log n.
type vectorClock struct {
	children [2]*vectorClock
	followed // of a leaf; Queue is nil otherwise

	// These remember what has been worked out, for all who share the node.
	isObserved atomic.Bool
	unsure     atomic.Pointer[vectorClock]

	// Covered is the id of the last node that was found to add nothing to this one, since the forks of a stream all
	// have the same to compare. A pointer would keep every earlier clock alive.
	id, covered atomic.Uint64
}

var lastClockID atomic.Uint64

func (c *vectorClock) covers(other *vectorClock) bool {
	id := other.id.Load()
	return id != 0 && c.covered.Load() == id
}

func (c *vectorClock) noteCovers(other *vectorClock) {
	if other.id.Load() == 0 {
		other.id.CompareAndSwap(0, lastClockID.Add(1))
	}
	c.covered.Store(other.id.Load())
}

// followed has two positions, since a wait that passes through another device ends
// early if that is lost. Seq is what the program has ordered, and sure what holds even then.
type followed struct {
	Use
	sure uint64
}

func (c *vectorClock) isLeaf() bool { return c.Queue != nil }

func (c *vectorClock) on(queue *Queue) followed {
	for bits := queue.id; c != nil && !c.isLeaf(); bits >>= 1 {
		c = c.children[bits&1]
	}
	if c == nil || c.Queue != queue {
		return followed{}
	}
	return c.followed
}

// joined returns the clock of self once it follows p.
func (c *vectorClock) joined(self *Queue, p Point) *vectorClock {
	inherited := p.follows
	if p.queue.deviceIndex != self.deviceIndex {
		inherited = inherited.madeUnsure()
	}
	last := &vectorClock{followed: followed{Use{p.queue, p.seq}, p.seq}}
	return union(union(c, inherited, 0), last, 0)
}

// union merges two nodes at a depth, and reuses those of them that it can.
func union(a, b *vectorClock, depth int) *vectorClock {
	a, b = a.pruned(), b.pruned()
	switch {
	case a == nil:
		return b
	case b == nil || a == b:
		return a
	case a.isLeaf() && a.Queue == b.Queue:
		return later(a, b)
	case a.covers(b):
		return a
	case b.covers(a):
		return b
	}
	ours, theirs := a.halves(depth), b.halves(depth)
	children := [2]*vectorClock{union(ours[0], theirs[0], depth+1), union(ours[1], theirs[1], depth+1)}
	switch children {
	case [2]*vectorClock{}:
		return nil
	case theirs:
		b.noteCovers(a)
		return b
	case ours:
		a.noteCovers(b)
		return a
	}
	return &vectorClock{children: children}
}

// later merges two leaves for one queue.
func later(a, b *vectorClock) *vectorClock {
	merged := followed{Use{a.Queue, max(a.Seq, b.Seq)}, max(a.sure, b.sure)}
	switch merged {
	case b.followed:
		return b
	case a.followed:
		return a
	}
	return &vectorClock{followed: merged}
}

// halves returns the children of a node at a depth, or those that a leaf would have one level down.
func (c *vectorClock) halves(depth int) [2]*vectorClock {
	halves := c.children
	if c.isLeaf() {
		halves[c.Queue.id>>depth&1] = c
	}
	return halves
}

// pruned returns nil if the program is known to have waited for all of c.
func (c *vectorClock) pruned() *vectorClock {
	if c == nil || c.isObserved.Load() || c.isLeaf() && c.Queue.observed.Load() >= c.Seq {
		return nil
	}
	return c
}

// madeUnsure returns the clock as it is inherited through another device.
func (c *vectorClock) madeUnsure() *vectorClock {
	if c.pruned() == nil {
		return nil
	}
	if known := c.unsure.Load(); known != nil {
		return known
	}
	unsure := c
	children := [2]*vectorClock{c.children[0].madeUnsure(), c.children[1].madeUnsure()}
	if children != c.children || c.sure != 0 {
		unsure = &vectorClock{children: children, followed: followed{Use: c.Use}}
	}
	c.unsure.Store(unsure)
	return unsure
}

// observe notes that the program has waited for what c holds, as far as that is retired, and reports whether all of it is.
func (c *vectorClock) observe() bool {
	if c.pruned() == nil {
		return true
	}
	if c.isLeaf() {
		raise(&c.Queue.observed, min(c.Seq, c.Queue.retired.Load()))
		return c.pruned() == nil
	}
	even, odd := c.children[0].observe(), c.children[1].observe()
	if even && odd {
		c.isObserved.Store(true)
	}
	return even && odd
}
