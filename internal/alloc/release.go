package alloc

import (
	"context"
	"errors"
)

// EmptyCache waits for pending frees, and gives every wholly free segment back to
// the source once the work that used it has finished.
func (a *Allocator) EmptyCache(ctx context.Context) error {
	if err := a.beginRelease(ctx); err != nil {
		return err
	}
	defer a.endRelease()
	return a.releaseAll(ctx)
}

func (a *Allocator) beginRelease(ctx context.Context) error {
	select {
	case a.releasing <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *Allocator) endRelease() { <-a.releasing }

// retry is what happens when the source is full: empty the cache and try again,
// then collect leaks, empty the sibling's cache too, and do the same.
func (a *Allocator) retry(ctx context.Context, c *Cache, size int) (*Block, error) {
	if err := a.beginRelease(ctx); err != nil {
		return nil, err
	}
	defer a.endRelease()
	a.count(&a.stats.AllocRetries)
	for collected := false; ; collected = true {
		if err := a.releaseAll(ctx); err != nil {
			return nil, err
		}
		if b, err := a.try(ctx, c, size); b != nil || err != nil || collected {
			return b, err
		}
		if a.config.Collect != nil {
			a.config.Collect()
		}
		if a.sibling != nil {
			if err := a.sibling.releaseAll(ctx); err != nil {
				return nil, err
			}
		}
	}
}

func (a *Allocator) releaseAll(ctx context.Context) error {
	a.count(&a.stats.SyncAllStreams)
	for _, use := range a.lastPendingUses() {
		if err := use.Stream.Wait(ctx, use.Seq); err != nil {
			return err
		}
	}
	var failures []error
	segments := a.takeFreeSegments()
	for i, b := range segments {
		if b.cache.stream != nil {
			if err := b.cache.stream.Wait(ctx, b.LastUse); err != nil {
				a.putBack(segments[i:])
				return err
			}
		}
		// Memory that the source will not take back is of no use to us either.
		failures = append(failures, a.source.Free(b.Memory))
		a.forget(b)
	}
	return errors.Join(failures...)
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

// takeFreeSegments removes the unsplit free blocks from every cache.
func (a *Allocator) takeFreeSegments() []*Block {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pollLocked()
	var segments []*Block
	for _, pool := range []Pool{Large, Small} {
		for _, c := range a.caches {
			c.free[pool].each(func(b *Block) {
				if !b.isSplit() {
					segments = append(segments, b)
				}
			})
		}
	}
	for _, b := range segments {
		b.cache.free[b.pool].remove(b)
	}
	return segments
}

func (a *Allocator) putBack(segments []*Block) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, b := range segments {
		b.cache.free[b.pool].insert(b)
	}
}

func (a *Allocator) forget(segment *Block) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats.DeviceFrees++
	a.stats.add(Segment, segment.pool, -1)
	a.stats.add(ReservedBytes, segment.pool, -segment.size)
	a.dropBlockLocked(segment)
}

// LargestFree returns the size of the largest cached block, on any stream.
func (a *Allocator) LargestFree() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	largest := 0
	for _, c := range a.caches {
		largest = max(largest, c.free[Small].largest(), c.free[Large].largest())
	}
	return largest
}
