package alloc

import (
	"context"
	"errors"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/snapshot"
)

// EmptyCache gives the source back every segment and page that has no live block, except
// in private pools that have users. It waits for the work that last used them.
func (a *Allocator) EmptyCache(ctx context.Context) error {
	var stack *callsite.Stack
	if t := a.tracing.Load(); t != nil && t.tracesFrees() {
		stack = a.stacks.Capture(t.StackDepth)
	}
	// The long wait comes first, so that it holds up nobody who is making room.
	if err := waitAll(ctx, a.lastPendingUses()); err != nil {
		return err
	}
	if err := a.beginRelease(ctx); err != nil {
		return err
	}
	defer a.endRelease()
	return a.releaseAll(ctx, stack)
}

func (a *Allocator) beginRelease(ctx context.Context) error {
	select {
	case a.releasing <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *Allocator) tryBeginRelease() bool {
	select {
	case a.releasing <- struct{}{}:
		return true
	default:
		return false
	}
}

func (a *Allocator) endRelease() { <-a.releasing }

// piece is held blocks that go back to the source in one call: a whole segment, or
// neighbours that make up whole pages.
type piece []*Block

func (a *Allocator) releaseAll(ctx context.Context, stack *callsite.Stack) error {
	a.count(&a.stats.SyncAllStreams)
	if err := waitAll(ctx, a.lastPendingUses()); err != nil {
		return err
	}
	deferred := a.deferred
	a.deferred = nil
	for _, again := range deferred {
		again()
	}
	return a.releaseFrom(ctx, a.releasablePoolsLocked, stack)
}

// releaseFrom gives back the unused memory and addresses of the pools that are chosen, under the lock.
func (a *Allocator) releaseFrom(ctx context.Context, chosen func() []*Pool, stack *callsite.Stack) error {
	if err := a.releasePieces(ctx, a.holdUnused(chosen), stack); err != nil {
		return err
	}
	var failures []error
	for _, s := range a.takeEmptyRanges(chosen) {
		failures = append(failures, a.releaseOrDefer(func() error { return a.virtual.Unreserve(s.memory) }, func() {}))
	}
	return errors.Join(failures...)
}

// releaseClosedPools gives back what closed pools have finished with. It waits for no work and no other release.
func (a *Allocator) releaseClosedPools(ctx context.Context, stack *callsite.Stack) error {
	if !a.tryBeginRelease() {
		return nil
	}
	defer a.endRelease()
	return a.releaseFrom(ctx, a.drainedPoolsLocked, stack)
}

// releaseOrDefer makes a call that gives something back to the source, and then calls released. What the source
// refuses stays held, and is offered again, quietly, whenever the cache is emptied.
func (a *Allocator) releaseOrDefer(call func() error, released func()) error {
	err := call()
	if err == nil || errors.Is(err, driver.ErrDeviceLost) {
		released()
	} else {
		a.deferred = append(a.deferred, func() { _ = a.releaseOrDefer(call, released) })
	}
	return err
}

func (a *Allocator) lastPendingUses() []Use {
	a.mu.Lock()
	defer a.mu.Unlock()
	var uses []Use
	for _, p := range a.pending {
		use := Use{Stream: p.stream}
		for _, pending := range p.blocks {
			use.Seq = max(use.Seq, pending.seq)
		}
		uses = append(uses, use)
	}
	return uses
}

// freeBlocks returns those of one class, by stream, size and address.
func (p *Pool) freeBlocks(class Class) (blocks []*Block) {
	for _, c := range p.caches {
		blocks = slices.AppendSeq(blocks, c.free[class].all)
	}
	return blocks
}

func (b *Block) isWholeSegment() bool { return !b.isSplit() && !b.segment.isRange() }

func (a *Allocator) holdUnused(chosen func() []*Pool) (pieces []piece) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pollLocked()
	for _, p := range chosen() {
		classes := []Class{Small, Large}
		if p.id == 0 {
			slices.Reverse(classes)
		}
		for _, class := range classes {
			for _, b := range slices.DeleteFunc(p.freeBlocks(class), func(b *Block) bool { return b.prev.isFree() }) {
				if b.isWholeSegment() {
					b.hold()
					pieces = append(pieces, piece{b})
				} else if pages := a.holdPagesLocked(b); pages != nil {
					pieces = append(pieces, pages)
				}
			}
		}
	}
	return pieces
}

// holdPagesLocked holds the whole pages within the free blocks that follow on from first.
func (a *Allocator) holdPagesLocked(first *Block) (pages piece) {
	if !first.segment.isRange() {
		return nil
	}
	last, page := first, first.segment.page
	for last.next.isFree() {
		last = last.next
	}
	begin := roundUp(first.Offset, page)
	end := (last.Offset + last.size) / page * page
	for b := first; begin < end; b = b.next {
		if b.Offset+b.size <= begin {
			continue
		}
		b.hold()
		if b.Offset < begin {
			head := b
			b = a.splitLocked(head, begin-head.Offset)
			a.insertIdleLocked(head)
		}
		if b.Offset+b.size > end {
			a.insertIdleLocked(a.splitLocked(b, end-b.Offset))
		}
		pages = append(pages, b)
		begin = b.Offset + b.size
	}
	return pages
}

// releasePieces waits for the work on each piece and releases it. If a wait fails, the rest are
// cached again.
func (a *Allocator) releasePieces(ctx context.Context, pieces []piece, stack *callsite.Stack) error {
	var failures []error
	for i, blocks := range pieces {
		span, uses := blocks[0].span(), make([]Use, len(blocks))
		for j, b := range blocks {
			span.Size, uses[j] = b.Offset+b.size-span.Offset, Use{b.cache.stream, b.LastUse}
		}
		if err := waitAll(ctx, uses); err != nil {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.unholdLocked(slices.Concat(pieces[i:]...))
			return err
		}
		call := func() error { return a.source.Free(span.Memory) }
		if blocks[0].segment.isRange() {
			call = func() error { return a.virtual.Unmap(span) }
		}
		failures = append(failures, a.releaseOrDefer(call, func() { a.dropReleased(blocks, stack) }))
	}
	return errors.Join(failures...)
}

func (a *Allocator) dropReleased(blocks piece, stack *callsite.Stack) {
	a.mu.Lock()
	defer a.mu.Unlock()
	b := blocks[0]
	if t := a.tracing.Load(); t == nil || !t.tracesFrees() {
		stack = b.segment.stack
	}
	if !b.segment.isRange() {
		a.accountLocked(snapshot.SegmentFree, b, stack)
		a.dropSegmentLocked(b.segment)
		return
	}
	for range blocks[1:] {
		a.mergeNextLocked(b)
	}
	a.accountLocked(snapshot.SegmentUnmap, b, stack)
	b.isHole, b.cache, b.LastUse = true, nil, 0
	a.coalesceLocked(b)
}

func (a *Allocator) takeEmptyRanges(chosen func() []*Pool) (empty []*segment) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range chosen() {
		for s := range p.ranges {
			if b := s.first; b.isHole && b.state == idle && !b.isSplit() {
				b.hold()
				s.arena.size -= b.size
				a.dropSegmentLocked(s)
				empty = append(empty, s)
			}
		}
	}
	a.tidyClosedLocked()
	return empty
}

// releaseOversize gives back segments of the request's own cache that are too large to be
// split, and reports whether they come to enough for it.
func (a *Allocator) releaseOversize(ctx context.Context, r *request) (bool, error) {
	a.mu.Lock()
	wanted := max(r.rounded, a.rules.maxSplit)
	var oversize []*Block
	for b := range r.cache.free[r.class].all {
		if b.size >= a.rules.maxSplit && b.isWholeSegment() {
			oversize = append(oversize, b)
			if b.size >= wanted {
				break
			}
		}
	}
	var pieces []piece
	for _, b := range slices.Backward(oversize) {
		if wanted > 0 {
			b.hold()
			pieces = append(pieces, piece{b})
			wanted -= b.size
		}
	}
	a.mu.Unlock()
	return wanted <= 0, a.releasePieces(ctx, pieces, r.stack)
}
