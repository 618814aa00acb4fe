package alloc

import "slices"

// pendingFrees are the freed blocks that one stream may still be using, in the
// order in which they were freed.
type pendingFrees struct {
	stream Stream
	blocks []pendingFree
}

type pendingFree struct {
	block *Block
	seq   uint64
}

// Free takes a block back, and never blocks. The block can be reused at once
// unless some of the uses are on other streams than its cache's.
func (a *Allocator) Free(b *Block, uses []Use) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats.add(Allocation, b.pool, -1)
	a.stats.add(AllocatedBytes, b.pool, -b.size)
	for _, use := range uses {
		if use.Stream == b.cache.stream {
			b.LastUse = max(b.LastUse, use.Seq)
			continue
		}
		i := slices.IndexFunc(a.pending, func(p pendingFrees) bool { return p.stream == use.Stream })
		if i < 0 {
			i, a.pending = len(a.pending), append(a.pending, pendingFrees{stream: use.Stream})
		}
		a.pending[i].blocks = append(a.pending[i].blocks, pendingFree{b, use.Seq})
		b.waitingFor++
	}
	if b.waitingFor == 0 {
		a.completeLocked(b)
	}
}

// pollLocked completes pending frees, up to each stream's first unfinished one.
func (a *Allocator) pollLocked() {
	for i := range a.pending {
		p := &a.pending[i]
		for len(p.blocks) > 0 && p.stream.Finished(p.blocks[0].seq) {
			b := p.blocks[0].block
			p.blocks = p.blocks[1:]
			if b.waitingFor--; b.waitingFor == 0 {
				a.completeLocked(b)
			}
		}
	}
	a.pending = slices.DeleteFunc(a.pending, func(p pendingFrees) bool { return len(p.blocks) == 0 })
}

// completeLocked joins b with its free neighbours and makes it available.
func (a *Allocator) completeLocked(b *Block) {
	s, free := &a.stats, &b.cache.free[b.pool]
	s.add(Active, b.pool, -1)
	s.add(ActiveBytes, b.pool, -b.size)
	s.add(RequestedBytes, b.pool, -b.requested)

	splitBlocks, splitBytes := 0, 0
	absorb := func(neighbour *Block) {
		free.remove(neighbour)
		splitBlocks, splitBytes = splitBlocks-1, splitBytes-neighbour.size
		b.size, b.LastUse = b.size+neighbour.size, max(b.LastUse, neighbour.LastUse)
		a.dropBlockLocked(neighbour)
	}
	if prev := b.prev; prev != nil && prev.isFree {
		b.Offset, b.address = prev.Offset, prev.address
		if b.prev = prev.prev; b.prev != nil {
			b.prev.next = b
		}
		absorb(prev)
	}
	if next := b.next; next != nil && next.isFree {
		if b.next = next.next; b.next != nil {
			b.next.prev = b
		}
		absorb(next)
	}
	if b.isSplit() {
		splitBlocks, splitBytes = splitBlocks+1, splitBytes+b.size
	}
	s.add(InactiveSplit, b.pool, splitBlocks)
	s.add(InactiveSplitBytes, b.pool, splitBytes)
	b.isFree = true
	free.insert(b)
}
