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
		p := a.pendingOn[use.Stream]
		if p == nil {
			p = &pendingFrees{stream: use.Stream}
			a.pending = append(a.pending, p)
			a.pendingOn[use.Stream] = p
		}
		p.blocks = append(p.blocks, pendingFree{b, use.Seq})
		b.state, b.freedBy = pending, stack
		b.waitingFor++
	}
	if b.waitingFor == 0 {
		a.completeLocked(b, stack)
	} else {
		b.cache.pendingBytes += b.size
	}
}

// maxPolled is how many streams an allocation asks about pending frees before it looks in the cache. It asks them all
// before it turns to the source.
const maxPolled = 32

// pollLocked completes pending frees, up to each stream's first unfinished one.
func (a *Allocator) pollLocked() { a.pending = slices.DeleteFunc(a.pending, a.pollStreamLocked) }

// pollSomeLocked is pollLocked for the streams whose turn it is.
func (a *Allocator) pollSomeLocked() {
	if a.nextPolled >= len(a.pending) || len(a.pending) <= maxPolled {
		a.nextPolled = 0
	}
	end := min(a.nextPolled+maxPolled, len(a.pending))
	a.nextPolled += len(slices.DeleteFunc(a.pending[a.nextPolled:end], a.pollStreamLocked))
	a.pending = slices.Delete(a.pending, a.nextPolled, end)
}

// pollStreamLocked reports whether no free is left waiting for the stream, which the caller must then take off a.pending.
func (a *Allocator) pollStreamLocked(p *pendingFrees) (done bool) {
	for len(p.blocks) > 0 {
		if !p.stream.Finished(p.blocks[0].seq) {
			return false
		}
		b := p.blocks[0].block
		p.blocks = p.blocks[1:]
		b.waitingFor--
		if b.waitingFor == 0 {
			b.cache.pendingBytes -= b.size
			b.cache.stalledBytes = min(b.cache.stalledBytes, b.cache.pendingBytes)
			a.completeLocked(b, b.freedBy)
		}
	}
	delete(a.pendingOn, p.stream)
	return true
}

func (a *Allocator) completeLocked(b *Block, stack *callsite.Stack) {
	b.segment.pool.active--
	a.noteIfClosedLocked(b.segment.pool)
	a.stats.fall(Active, b.class, 1)
	a.stats.fall(ActiveBytes, b.class, b.size)
	a.stats.fall(RequestedBytes, b.class, b.requested)
	if a.trace != nil {
		a.trace.add(snapshot.FreeCompleted, b.address, b.requested, b.cache, stack)
	}
	a.coalesceLocked(b)
}
