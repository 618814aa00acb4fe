package alloc

import (
	"cmp"
	"slices"
)

// Free blocks of different streams lie side by side without merging, and together they may serve a request that neither
// could. An arena notes where that is so, and a pool which caches have free blocks at all, so that a search need not visit
// every free block of every stream. Both are told of additions at once, and find out about removals when they next look.

// maxSeams is how many an arena keeps before it hands blocks to their neighbours' streams to be rid of them.
const maxSeams = 256

// isSeam reports whether b and the block after it are both cached memory.
func (b *Block) isSeam() bool { return b.isFree() && b.next.isFree() }

// noteFree is told of each block that becomes idle and is no hole.
func (b *Block) noteFree() {
	if c := b.cache; !c.isStocked[b.class] {
		c.isStocked[b.class] = true
		c.pool.stocked[b.class] = append(c.pool.stocked[b.class], c)
	}
	if b.prev.isFree() {
		b.prev.noteSeam()
	}
	if b.next.isFree() {
		b.noteSeam()
	}
}

func (b *Block) noteSeam() {
	if !b.isShared() {
		return
	}
	in := b.segment.arena
	if in.seams == nil {
		in.seams = map[*Block]struct{}{}
	}
	in.seams[b] = struct{}{}
}

// stockedCaches returns the caches that have a free block of a class, in a slice that lasts until a block is freed.
func (p *Pool) stockedCaches(class Class) []*Cache {
	kept := p.stocked[class][:0]
	for _, c := range p.stocked[class] {
		c.isStocked[class] = c.free[class].root != nil
		if c.isStocked[class] {
			kept = append(kept, c)
		}
	}
	p.stocked[class] = kept
	return kept
}

// tidySeamsLocked drops the arena's seams that are no more. If there are many, it also closes those that it can.
func (a *Allocator) tidySeamsLocked(in *arena) {
	isStale := func(b *Block) bool { return !b.isSeam() || b.segment.arena != in }
	var closable []*Block
	seams := in.seams
	in.seams = nil // a map that was once large stays slow to go through
	for b := range seams {
		if isStale(b) {
			continue
		}
		b.noteSeam()
		if len(seams) > maxSeams && (b.isSafe() || b.next.isSafe()) {
			closable = append(closable, b)
		}
	}
	if len(in.seams) <= maxSeams {
		return
	}
	slices.SortFunc(closable, func(b, other *Block) int { return cmp.Compare(b.address, other.address) })
	for _, b := range closable {
		for closed := true; closed && !isStale(b); { // b may grow up to another
			closed = a.closeSeamLocked(b)
		}
	}
}

// closeSeamLocked gives one side of a seam to the other's stream, and reports false if work may still touch both.
func (a *Allocator) closeSeamLocked(b *Block) bool {
	giver, taker := b.next, b
	if !giver.isSafe() {
		giver, taker = taker, giver
	}
	if !giver.isSafe() {
		return false
	}
	giver.hold()
	giver.cache, giver.LastUse = taker.cache, 0
	a.coalesceLocked(giver)
	return true
}
