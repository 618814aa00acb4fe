package alloc

import (
	"errors"
	"math"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/snapshot"
)

// arena is the address ranges that serve one class of blocks: for all the streams of a pool
// under the paged policy, and for one stream with PyTorch's expandable segments.
type arena struct {
	holes    tree
	seams    map[*Block]struct{} // all blocks for which isSeam holds, and some for which it did
	size     int                 // of all its ranges
	isShared bool
}

// isSafe reports whether any stream may have a free block now. A search asks each busy
// stream as little as it can, so it begins with resetBusy.
func (b *Block) isSafe() bool {
	c := b.cache
	if c.stream == nil || b.LastUse == 0 {
		return true
	}
	if c.search != c.pool.search {
		c.search, c.busyFrom = c.pool.search, math.MaxUint64
	}
	if b.LastUse < c.busyFrom && !c.stream.Finished(b.LastUse) {
		c.busyFrom = b.LastUse
	}
	return b.LastUse < c.busyFrom
}

func (p *Pool) resetBusy() { p.search++ }

func (b *Block) isShared() bool { return b.segment.isRange() && b.segment.arena.isShared }

// isOpenTo reports whether b, which may be nil, could be part of a block for c.
func (b *Block) isOpenTo(c *Cache) bool {
	return b != nil && b.state == idle && (b.isHole || b.cache == c || b.isShared() && b.isSafe())
}

// maxDonors is how many caches are compared for the best fit, unless none of them has one.
const maxDonors = 32

// bestOfOthers returns a free block for r that any stream may have, or nil. It looks first in the caches that
// have lately given or gained one.
func (p *Pool) bestOfOthers(r *request) (best *Block) {
	p.resetBusy()
	stocked, donor := p.stocked[r.class], 0
	for i := len(stocked) - 1; i >= 0 && (best == nil || len(stocked)-i <= maxDonors); i-- {
		other := stocked[i]
		if other.free[r.class].root == nil {
			other.isStocked[r.class] = false
			last := len(stocked) - 1
			stocked[i] = stocked[last]
			stocked = stocked[:last]
			if donor == last {
				donor = i
			}
			continue
		}
		b := other.free[r.class].bestFit(r.rounded)
		if b != nil && (best == nil || b.before(best)) && b.isShared() && b.isSafe() {
			best, donor = b, i
		}
	}
	if best != nil {
		last := len(stocked) - 1
		stocked[donor], stocked[last] = stocked[last], stocked[donor]
	}
	p.stocked[r.class] = stocked
	return best
}

// stealLocked is the paged policy's way to reuse memory across streams. It returns a held
// block of c for r, cut from a good fit that another stream has finished with, or nil.
func (a *Allocator) stealLocked(c *Cache, r *request) *Block {
	if a.rules.growth != bySharedPages || len(c.pool.caches) == 1 {
		return nil
	}
	best := c.pool.bestOfOthers(r)
	if best == nil {
		return nil
	}
	best.hold()
	if best.size > r.rounded && !c.pool.options.NoSplit {
		a.insertIdleLocked(a.splitLocked(best, r.rounded))
	}
	best.cache, best.LastUse = c, 0
	return best
}

// grow serves r from a run of free blocks and holes, and maps the holes.
func (a *Allocator) grow(r *request, rules *rules) (*Block, error) {
	in := &r.cache.arenas[r.class]
	if rules.growth == bySharedPages {
		in = &r.cache.pool.arenas[r.class]
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	in.isShared = rules.growth == bySharedPages
	first, missing := a.findRunLocked(in, r)
	if first == nil {
		missing = roundUp(r.rounded, rules.pages[r.class])
	}
	r.needed = missing
	if !in.isShared {
		r.needed = rules.segmentSize(r.rounded) // what PyTorch holds against the cap
	}
	if missing > 0 {
		if err := a.chargeLocked(r, missing); err != nil {
			return nil, err
		}
		defer func() { a.inFlight -= missing }()
	}
	if first == nil {
		var err error
		if first, err = a.addRangeUnlocking(in, r, rules.pages[r.class]); err != nil {
			return nil, err
		}
	}
	run := a.holdRunLocked(first, r.rounded)
	for _, b := range run {
		if !b.isHole {
			continue
		}
		if err := a.mapUnlocking(b.span()); err != nil {
			a.unholdLocked(run)
			return nil, err
		}
		b.isHole, b.cache, b.LastUse = false, r.cache, 0
		a.accountLocked(snapshot.SegmentMap, b, r.stack)
	}
	b := a.mergeRunLocked(run, r.cache)
	a.allocFromLocked(b, r)
	if r.class == Small && len(r.cache.pool.caches) > maxDonors {
		a.disownLocked(b.next)
	}
	return b, nil
}

// disownLocked takes the rest of a new page, which may be nil, from its stream. It would otherwise merge with a block
// that is freed while still in use, and each of many busy streams would hold a page.
func (a *Allocator) disownLocked(rest *Block) {
	if rest.isFree() && rest.isShared() && rest.isSafe() {
		rest.hold()
		rest.cache, rest.LastUse = rest.cache.pool.cacheLocked(nil, 0), 0
		a.coalesceLocked(rest)
	}
}

func (a *Allocator) mapUnlocking(pages driver.Span) error {
	a.mu.Unlock()
	defer a.mu.Lock()
	return a.virtual.Map(pages)
}

// maxLooks is how many of another stream's blocks that fit are considered.
const maxLooks = 64

// findRunLocked returns where a block for r should begin and how many bytes must be mapped
// for it, or nil. PyTorch takes the lowest address; the paged policy maps the least.
func (a *Allocator) findRunLocked(in *arena, r *request) (best *Block, least int) {
	c := r.cache
	c.pool.resetBusy()
	consider := func(first *Block, missing int) {
		if best == nil || in.isShared && missing < least || (!in.isShared || missing == least) && first.address < best.address {
			best, least = first, missing
		}
	}
	visit := func(first *Block) {
		if first.isOpenTo(c) && !first.prev.isOpenTo(c) {
			eachWindow(first, r, consider)
		}
	}
	// A run of several blocks begins at a hole, just before one, or at a seam.
	a.tidySeamsLocked(in)
	for hole := range in.holes.all {
		visit(hole)
		visit(hole.prev)
	}
	for seam := range in.seams {
		visit(seam)
	}
	if !in.isShared {
		return best, least
	}
	// A block that is enough alone has been passed over only if a better fit of its stream is busy.
	for _, other := range c.pool.stockedCaches(r.class) {
		free := &other.free[r.class]
		b := free.bestFit(r.rounded)
		for looks := 0; other != c && b != nil && looks < maxLooks; looks++ {
			if b.isShared() {
				visit(b)
			}
			b = free.after(b)
		}
	}
	return best, least
}

// eachWindow visits the blocks of a run from which the rest of it covers r.
func eachWindow(first *Block, r *request, visit func(first *Block, missing int)) {
	last, size, holes := first, 0, 0 // the sums are of the blocks before last
	for ; ; first = first.next {
		for size+last.size < r.rounded {
			size += last.size
			if last.isHole {
				holes += last.size
			}
			last = last.next
			if !last.isOpenTo(r.cache) {
				return
			}
		}
		missing := holes
		if last.isHole {
			missing += roundUp(r.rounded-size, last.segment.page)
		}
		visit(first, missing)
		if first == last {
			last = last.next
			if !last.isOpenTo(r.cache) {
				return
			}
			continue
		}
		size -= first.size
		if first.isHole {
			holes -= first.size
		}
	}
}

// holdRunLocked holds the idle blocks from first that cover size, and no more of the last
// than it has to.
func (a *Allocator) holdRunLocked(first *Block, size int) []*Block {
	var run []*Block
	for b := first; size > 0; b = b.next {
		b.hold()
		if b.isHole && b.size > size {
			size = roundUp(size, b.segment.page)
		}
		if b.size > size && (b.isHole || !b.segment.pool.options.NoSplit) {
			a.insertIdleLocked(a.splitLocked(b, size))
		}
		run = append(run, b)
		size -= b.size
	}
	return run
}

// mergeRunLocked makes one block of c from a held run of blocks that are c's or safe.
func (a *Allocator) mergeRunLocked(run []*Block, c *Cache) *Block {
	for _, b := range run {
		if b.cache != c {
			b.cache, b.LastUse = c, 0
		}
	}
	b := run[0]
	for range run[1:] {
		a.mergeNextLocked(b)
	}
	if b.canMerge(b.next) && !c.pool.options.NoSplit { // or the rest of the last page would lie beside it, unmerged
		b.next.hold()
		a.mergeNextLocked(b)
	}
	return b
}

func (a *Allocator) unholdLocked(blocks []*Block) {
	for _, b := range blocks {
		a.coalesceLocked(b)
	}
}

// addRangeUnlocking reserves addresses, with the lock released, and returns their hole.
func (a *Allocator) addRangeUnlocking(in *arena, r *request, page int) (*Block, error) {
	least := roundUp(r.rounded, page)
	capacity := a.config.Capacity
	size := capacity + capacity/8 // PyTorch's
	if in.isShared {
		// Blocks cannot span ranges, so the large ones of the default pool get one that is
		// hard to fill. There may be thousands of private pools, and each starts modestly.
		size = 2 * capacity
		if r.class == Small || r.cache.pool.id != 0 {
			size = min(size, max(1<<30, 8*least, 4*in.size))
		}
	}
	memory, size, err := a.reserveUnlocking(size, least, page)
	if err != nil {
		return nil, err
	}
	hole := a.addSegmentLocked(&segment{memory: memory, class: r.class, pool: r.cache.pool, stack: r.stack, arena: in, page: page}, size)
	hole.isHole, in.size = true, in.size+size
	a.insertIdleLocked(hole)
	return hole, nil
}

// reserveUnlocking settles for fewer addresses than it wants where they are rationed.
func (a *Allocator) reserveUnlocking(wanted, least, page int) (memory driver.Memory, size int, err error) {
	a.mu.Unlock()
	defer a.mu.Lock()
	for ; ; wanted /= 2 {
		size = max(roundUp(wanted, page), least)
		if memory, err = a.virtual.Reserve(size); size == least || !errors.Is(err, driver.ErrOutOfMemory) {
			return memory, size, err
		}
	}
}

// usesOfOtherCaches returns what keeps r from taking over other streams' free blocks.
func (a *Allocator) usesOfOtherCaches(r *request) (uses []Use) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range r.cache.pool.caches {
		use := Use{Stream: c.stream}
		for b := range c.free[r.class].all {
			if c != r.cache && b.isShared() {
				use.Seq = max(use.Seq, b.LastUse)
			}
		}
		uses = append(uses, use)
	}
	return uses
}
