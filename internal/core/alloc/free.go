package alloc

import (
	"slices"

	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/snapshot"
)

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
	var stack *callsite.Stack
	if t := a.tracing.Load(); t != nil {
		stack = b.Stack
		if t.tracesFrees() {
			stack = a.stacks.Capture(t.StackDepth)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats.fall(Allocation, b.class, 1)
	a.stats.fall(AllocatedBytes, b.class, b.size)
	if b.isOversize {
		a.stats.OversizeAllocations.add(-1)
	}
	if a.trace != nil {
		a.trace.add(snapshot.FreeRequested, b.address, b.requested, b.cache, stack)
	}
	for _, use := range uses {
		if use.Stream == b.cache.stream {
			b.LastUse = max(b.LastUse, use.Seq)
			continue
		}
		i := slices.IndexFunc(a.pending, func(p pendingFrees) bool { return p.stream == use.Stream })
		if i < 0 {
			i = len(a.pending)
			a.pending = append(a.pending, pendingFrees{stream: use.Stream})
		}
		a.pending[i].blocks = append(a.pending[i].blocks, pendingFree{b, use.Seq})
		b.state, b.freedBy = pending, stack
		b.waitingFor++
	}
	if b.waitingFor == 0 {
		a.completeLocked(b, stack)
	} else {
		b.cache.pendingBytes += b.size
	}
}

// pollLocked completes pending frees, up to each stream's first unfinished one.
func (a *Allocator) pollLocked() {
	for i := range a.pending {
		p := &a.pending[i]
		for len(p.blocks) > 0 && p.stream.Finished(p.blocks[0].seq) {
			b := p.blocks[0].block
			p.blocks = p.blocks[1:]
			b.waitingFor--
			if b.waitingFor == 0 {
				b.cache.pendingBytes -= b.size
				b.cache.stalledBytes = min(b.cache.stalledBytes, b.cache.pendingBytes)
				a.completeLocked(b, b.freedBy)
			}
		}
	}
	a.pending = slices.DeleteFunc(a.pending, func(p pendingFrees) bool { return len(p.blocks) == 0 })
}

func (a *Allocator) completeLocked(b *Block, stack *callsite.Stack) {
	b.segment.pool.active--
	a.stats.fall(Active, b.class, 1)
	a.stats.fall(ActiveBytes, b.class, b.size)
	a.stats.fall(RequestedBytes, b.class, b.requested)
	if a.trace != nil {
		a.trace.add(snapshot.FreeCompleted, b.address, b.requested, b.cache, stack)
	}
	a.coalesceLocked(b)
}
