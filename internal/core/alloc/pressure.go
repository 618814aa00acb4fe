package alloc

import (
	"context"
	"slices"
)

// StallingStream is a [Stream] whose work may be waiting for the goroutine that allocates.
type StallingStream interface {
	// MayStall reports whether it has such work now. It never blocks.
	MayStall() bool

	// WaitUnlessStalled is Wait, but soon gives up on such work. It reports whether seq has finished.
	WaitUnlessStalled(ctx context.Context, seq uint64) (bool, error)
}

func mayStall(s Stream) bool {
	stalling, ok := s.(StallingStream)
	return ok && stalling.MayStall()
}

// backPressureLocked returns the pending free to wait for, if the request's own cache has too many.
func (a *Allocator) backPressureLocked(r *request) Use {
	c, limit := r.cache, a.config.PendingLimit
	// Two blocks of this size may be in flight in any case, so that streams can overlap.
	if limit == 0 || c.pendingBytes-c.stalledBytes <= max(limit, 2*r.rounded) {
		return Use{}
	}
	for _, p := range a.pending {
		if slices.ContainsFunc(p.blocks, func(f pendingFree) bool { return f.block.cache == c }) {
			return Use{p.stream, p.blocks[0].seq}
		}
	}
	return Use{}
}

// yieldTo waits for a use that holds up the pending frees of c. If it has stalled, they stop counting against the limit.
func (a *Allocator) yieldTo(ctx context.Context, use Use, c *Cache) error {
	stalling, ok := use.Stream.(StallingStream)
	if !ok {
		return use.Stream.Wait(ctx, use.Seq)
	}
	finished, err := stalling.WaitUnlessStalled(ctx, use.Seq)
	if finished || err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	c.stalledBytes = c.pendingBytes
	return nil
}

// releaseAroundStalls is for when emptying the caches might have to wait for the caller. It gives back what needs
// no wait, here and in the sibling, and reports whether that was the case.
func (a *Allocator) releaseAroundStalls(ctx context.Context, r *request) (bool, error) {
	allocators := []*Allocator{a}
	if a.sibling != nil {
		allocators = append(allocators, a.sibling)
	}
	if !slices.ContainsFunc(allocators, (*Allocator).hasStallingStream) {
		return false, nil
	}
	for _, each := range allocators {
		finished := each.unholdBusy(each.holdUnused(each.releasablePoolsLocked))
		if err := each.releasePieces(ctx, finished, r.stack); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (a *Allocator) hasStallingStream() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.pools {
		if slices.ContainsFunc(p.caches, func(c *Cache) bool { return mayStall(c.stream) }) {
			return true
		}
	}
	return slices.ContainsFunc(a.pending, func(p *pendingFrees) bool { return mayStall(p.stream) })
}

// unholdBusy caches again the pieces that work may still touch, and returns the others.
func (a *Allocator) unholdBusy(pieces []piece) []piece {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(pieces, func(blocks piece) bool {
		isBusy := slices.ContainsFunc(blocks, func(b *Block) bool { return b.cache.stream != nil && !b.cache.stream.Finished(b.LastUse) })
		if isBusy {
			a.unholdLocked(blocks)
		}
		return isBusy
	})
}
