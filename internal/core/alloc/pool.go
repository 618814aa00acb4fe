package alloc

import (
	"cmp"
	"slices"
)

// Pool is memory that is kept apart from all other. The default one has ID 0.
type Pool struct {
	allocator *Allocator
	id        uint64
	options   PoolOptions

	// Guarded by the allocator's lock.
	users    int
	caches   []*Cache
	byStream map[Stream]*Cache
	arenas   [2]arena    // by class; those of the paged policy
	stocked  [2][]*Cache // by class; all that have free blocks, and some that had
	search   uint64      // see isSafe
	segments int
	ranges   map[*segment]struct{} // those of the segments that are
	isListed bool                  // in the allocator's closed
	active   int                   // blocks that are live or pending
	reserved [All + 1]Stat
}

// PoolOptions are those of a private pool.
type PoolOptions struct {
	LendWhenFull bool // the default pool may use its free blocks when the source has no room
	NoSplit      bool // a block is reused whole
}

// Cache holds the free blocks of one stream in one pool.
type Cache struct {
	free   [2]tree // by class
	pool   *Pool
	stream Stream
	id     uint64   // of the stream, in snapshots
	arenas [2]arena // by class; those of PyTorch's expandable segments

	isStocked        [2]bool // by class; it is in the pool's list
	search, busyFrom uint64  // see isSafe

	pendingBytes int // freed, but in use on other streams
	stalledBytes int // of those, how many an allocation has given up waiting for
}

// DefaultPool returns the pool that is always there.
func (a *Allocator) DefaultPool() *Pool { return a.defaultPool }

// Cache returns the pool's cache for a stream, which snapshots know by id. With a nil
// stream, a block is reused only once all its uses have finished.
func (p *Pool) Cache(stream Stream, id uint64) *Cache {
	p.allocator.mu.Lock()
	defer p.allocator.mu.Unlock()
	return p.cacheLocked(stream, id)
}

func (p *Pool) cacheLocked(stream Stream, id uint64) *Cache {
	c := p.byStream[stream]
	if c == nil {
		if p.byStream == nil {
			p.byStream = map[Stream]*Cache{}
		}
		c = &Cache{pool: p, stream: stream, id: id}
		p.caches = append(p.caches, c)
		p.byStream[stream] = c
	}
	return c
}

// NewPool returns a private pool with one user. While it has any, none of its memory goes
// back to the source.
func (a *Allocator) NewPool(options PoolOptions) *Pool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastPool++
	p := &Pool{allocator: a, id: a.lastPool, options: options, users: 1, ranges: map[*segment]struct{}{}}
	a.pools = append(a.pools, p)
	return p
}

// ID returns a number that no other pool of the allocator has had.
func (p *Pool) ID() uint64 { return p.id }

// Retain adds a user, unless the last has gone.
func (p *Pool) Retain() bool {
	p.allocator.mu.Lock()
	defer p.allocator.mu.Unlock()
	if p.users > 0 {
		p.users++
	}
	return p.users > 0
}

// Release takes a user away, and never blocks.
func (p *Pool) Release() {
	p.allocator.mu.Lock()
	defer p.allocator.mu.Unlock()
	p.users--
	p.allocator.noteIfClosedLocked(p)
	p.allocator.dropPoolIfDoneLocked(p)
}

func (p *Pool) isReleasable() bool { return p.id == 0 || p.users == 0 }

// isUnused reports whether the pool is closed, and has memory but no block that is live or pending.
func (p *Pool) isUnused() bool { return p.users == 0 && p.active == 0 && p.segments > 0 }

// isBusy reports whether queued work may still touch one of the pool's free blocks.
func (p *Pool) isBusy() bool {
	p.resetBusy()
	return slices.ContainsFunc(append(p.freeBlocks(Small), p.freeBlocks(Large)...), func(b *Block) bool { return !b.isSafe() })
}

// noteIfClosedLocked follows each change that may leave a pool unused.
func (a *Allocator) noteIfClosedLocked(p *Pool) {
	if p.isUnused() && !p.isListed {
		p.isListed = true
		a.closed = append(a.closed, p)
	}
}

func (a *Allocator) tidyClosedLocked() {
	a.closed = slices.DeleteFunc(a.closed, func(p *Pool) bool {
		p.isListed = p.isUnused()
		return !p.isListed
	})
}

// drainedPoolsLocked returns the closed pools that have no block in use, by the program or by queued work.
func (a *Allocator) drainedPoolsLocked() []*Pool {
	a.tidyClosedLocked()
	return slices.DeleteFunc(slices.Clone(a.closed), (*Pool).isBusy)
}

// releasablePoolsLocked returns the default pool and the closed ones.
func (a *Allocator) releasablePoolsLocked() []*Pool {
	return slices.DeleteFunc(slices.Clone(a.pools), func(p *Pool) bool { return !p.isReleasable() })
}

func (a *Allocator) findPoolLocked(p *Pool) (index int, found bool) {
	return slices.BinarySearchFunc(a.pools, p.id, func(other *Pool, id uint64) int { return cmp.Compare(other.id, id) })
}

func (a *Allocator) dropPoolIfDoneLocked(p *Pool) {
	if p.users > 0 || p.segments > 0 {
		return
	}
	if i, found := a.findPoolLocked(p); found {
		a.pools = slices.Delete(a.pools, i, i+1)
	}
}

// keepPoolLocked brings back a pool whose last user left during an allocation.
func (a *Allocator) keepPoolLocked(p *Pool) {
	if i, found := a.findPoolLocked(p); !found {
		a.pools = slices.Insert(a.pools, i, p)
	}
}
