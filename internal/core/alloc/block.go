package alloc

import (
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/internal/core/hazard"
)

// segment is one allocation from the source, or one range of addresses. Blocks tile it.
type segment struct {
	memory driver.Memory
	first  *Block
	class  Class
	pool   *Pool
	stack  *callsite.Stack

	isOversize bool

	// Of a range.
	arena *arena
	page  int
}

func (s *segment) isRange() bool { return s.arena != nil }

type state uint8

const (
	idle    state = iota // in its cache's tree, or its arena's if it is a hole
	live                 // handed out
	pending              // freed, but in use on another stream
	held                 // in no tree, while the source is called
)

// Block is part of a segment. Its holder may read the exported fields.
type Block struct {
	size        int
	address     uint64
	left, right *Block // in the tree
	lowest      *Block // of this subtree, by address; nil if not known
	priority    uint32
	state       state
	isHole      bool // has no memory behind it
	isOversize  bool
	class       Class

	prev, next *Block // in the segment
	segment    *segment
	cache      *Cache // nil for a hole

	Offset  int             // in Memory
	LastUse uint64          // on the cache's stream, by earlier holders
	Stack   *callsite.Stack // of the allocation, if one was kept

	requested  int
	waitingFor int    // uses on other streams, while pending
	idleSince  uint64 // by the clock of lookups
	freedBy    *callsite.Stack

	Records hazard.InlineRecords // the holder's to write; blocks are reused, so it makes no garbage
}

// Memory returns the allocation that the block is part of.
func (b *Block) Memory() driver.Memory { return b.segment.memory }

func (b *Block) isSplit() bool { return b.prev != nil || b.next != nil }

// isFree reports whether b is cached memory. It may be nil.
func (b *Block) isFree() bool { return b != nil && b.state == idle && !b.isHole }

func (b *Block) span() driver.Span {
	return driver.Span{Memory: b.segment.memory, Offset: b.Offset, Size: b.size}
}

// growableSize is the size that b could grow to in place.
func (b *Block) growableSize() int {
	if b.next != nil && b.next.isHole {
		return b.size + b.next.size
	}
	return b.size
}

func (b *Block) tree() *tree {
	if b.isHole {
		return &b.segment.arena.holes
	}
	return &b.cache.free[b.class]
}

// hold takes an idle block out of its tree.
func (b *Block) hold() {
	b.tree().remove(b)
	b.state = held
}

// insertIdleLocked makes b idle as it is.
func (a *Allocator) insertIdleLocked(b *Block) {
	b.state, b.idleSince = idle, a.lookups
	b.tree().insert(b)
	if !b.isHole {
		b.noteFree()
	}
}

// canMerge reports whether a neighbour of b, which may be nil, is idle and of its kind. Free
// blocks of different streams stay apart, since each is safe only on its own.
func (b *Block) canMerge(neighbour *Block) bool {
	return neighbour != nil && neighbour.state == idle && neighbour.cache == b.cache
}

// coalesceLocked merges b, which is in no tree, with its neighbours and makes the result idle.
func (a *Allocator) coalesceLocked(b *Block) {
	size, joined := b.size, 0
	if next := b.next; b.canMerge(next) {
		next.tree().remove(next)
		a.mergeNextLocked(b)
		joined++
	}
	if prev := b.prev; b.canMerge(prev) {
		prev.tree().remove(prev)
		a.mergeNextLocked(prev)
		b = prev
		joined++
	}
	if !b.segment.isRange() {
		splitBlocks, splitBytes := -joined, size-b.size
		if b.isSplit() {
			splitBlocks, splitBytes = splitBlocks+1, size
		}
		a.stats.add(InactiveSplit, b.class, splitBlocks)
		a.stats.add(InactiveSplitBytes, b.class, splitBytes)
	}
	a.insertIdleLocked(b)
}

// splitLocked cuts b, which is in no tree, down to size and returns the rest, held.
func (a *Allocator) splitLocked(b *Block, size int) *Block {
	rest := a.newBlockLocked()
	rest.size, rest.address, rest.Offset = b.size-size, b.address+uint64(size), b.Offset+size
	rest.state, rest.isHole, rest.class, rest.LastUse = held, b.isHole, b.class, b.LastUse
	rest.segment, rest.cache = b.segment, b.cache
	rest.prev, rest.next = b, b.next
	if b.next != nil {
		b.next.prev = rest
	}
	b.next, b.size = rest, size
	return rest
}

// mergeNextLocked grows b over the block after it. Neither is in a tree.
func (a *Allocator) mergeNextLocked(b *Block) {
	next := b.next
	b.size, b.LastUse = b.size+next.size, max(b.LastUse, next.LastUse)
	b.next = next.next
	if b.next != nil {
		b.next.prev = b
	}
	next.state = held // an arena may still have it down as a seam
	next.next, a.spare = a.spare, next
}

// newBlockLocked returns a node whose place and state the caller must set.
func (a *Allocator) newBlockLocked() *Block {
	if b := a.spare; b != nil {
		a.spare = b.next
		return b
	}
	a.nodes++
	x := a.nodes * 0x9E3779B97F4A7C15
	return &Block{priority: uint32((x ^ x>>32) * 0xBF58476D1CE4E5B9 >> 32)}
}

// addSegmentLocked returns the one block, held, of new memory.
func (a *Allocator) addSegmentLocked(s *segment, size int) *Block {
	b := a.newBlockLocked()
	*b = Block{priority: b.priority, size: size, address: s.memory.Address(), state: held, class: s.class, segment: s}
	s.first, a.segments[s] = b, struct{}{}
	a.keepPoolLocked(s.pool)
	s.pool.segments++
	if s.isRange() {
		s.pool.ranges[s] = struct{}{}
	}
	a.noteIfClosedLocked(s.pool)
	return b
}

func (a *Allocator) dropSegmentLocked(s *segment) {
	delete(a.segments, s)
	delete(s.pool.ranges, s)
	s.pool.segments--
	a.dropPoolIfDoneLocked(s.pool)
}

// Requested returns the size that a live block was asked for with.
func (b *Block) Requested() int { return b.requested }
