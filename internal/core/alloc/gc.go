package alloc

import (
	"context"
	"slices"
)

// collectGarbage gives back the longest unused segments while too much is reserved. It waits for no other release,
// and for no stream that may stall.
func (a *Allocator) collectGarbage(ctx context.Context, r *request) error {
	a.mu.Lock()
	isDue := a.stats.current(ReservedBytes) > a.rules.collectAbove
	a.mu.Unlock()
	if !isDue || !a.tryBeginRelease() {
		return nil
	}
	defer a.endRelease()
	return a.releasePieces(ctx, a.holdGarbage(), r.stack)
}

func (a *Allocator) holdGarbage() (pieces []piece) {
	a.mu.Lock()
	defer a.mu.Unlock()
	excess := a.stats.current(ReservedBytes) - a.rules.collectAbove
	candidates := slices.DeleteFunc(a.defaultPool.freeBlocks(Large), func(b *Block) bool { return !b.isWholeSegment() || mayStall(b.cache.stream) })
	for excess > 0 && len(candidates) > 0 {
		var ages uint64
		for _, b := range candidates {
			ages += a.lookups - b.idleSince
		}
		count := uint64(len(candidates))
		candidates = slices.DeleteFunc(candidates, func(b *Block) bool {
			if (a.lookups-b.idleSince)*count < ages { // younger than the mean
				return false
			}
			b.hold()
			pieces = append(pieces, piece{b})
			excess -= b.size
			return true
		})
	}
	return pieces
}
