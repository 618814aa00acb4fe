// Package alloc is the caching allocator. It takes memory from a driver, carves it into
// blocks, and keeps freed blocks for the stream that made them, where stream
// order makes reuse safe without a wait.
//
// Its two policies differ mainly in what happens when a stream's cache has no block that
// fits. [PyTorch] takes a segment, which belongs to that stream for life. [Paged] takes over
// what other streams have finished with, and maps as few new pages as it can.
//
// The allocator's lock is never held across a call to the driver's memory functions or a
// wait. Blocks are marked as held instead, which keeps everyone else off them.
package alloc

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/snapshot"
)

// Source is where memory comes from. It may also be a [driver.VirtualMemory] or a
// [driver.SegmentSizer].
type Source interface {
	Alloc(size int) (driver.Memory, error)
	Free(driver.Memory) error
	MemoryInfo() (free, total int, err error)
}

// Stream is work that finishes in order.
type Stream interface {
	Finished(seq uint64) bool // never blocks
	Wait(ctx context.Context, seq uint64) error
}

// Use is an operation that may still touch a block.
type Use struct {
	Stream Stream
	Seq    uint64
}

// Config is what an allocator knows of its source.
type Config struct {
	Capacity int // larger requests fail at once

	// With more than PendingLimit bytes of one cache freed but still in use on other streams, an
	// allocation from it waits for those before it asks for more. Zero is no limit.
	PendingLimit int

	// Collect, if set, frees what it can as a last resort.
	Collect func()

	// Exact gives each block a segment of its own, of just the size asked for, so that
	// a memory checker sees where it ends. It overrides the settings.
	Exact bool
}

// Allocator caches the memory of one source. Any goroutine may call it.
type Allocator struct {
	source  Source
	virtual driver.VirtualMemory
	page    int                  // 0 without virtual memory
	sizes   *driver.SegmentSizes // nil for PyTorch's own
	config  Config
	sibling *Allocator

	defaultPolicy Policy // "" for paged where there is virtual memory
	defaultPool   *Pool

	// releasing is held while memory is on its way back to the source, so that nobody
	// reports exhaustion in the meantime.
	releasing chan struct{}
	deferred  []func() // see releaseOrDefer; guarded by releasing

	tracing atomic.Pointer[tracing] // nil while no stack is wanted; stored under mu
	stacks  callsite.Stacks

	mu         sync.Mutex
	settings   Settings
	rules      rules
	pools      []*Pool // by ID, so the default one is first
	closed     []*Pool // all that have memory but no user and no active block, and some that had
	lastPool   uint64
	segments   map[*segment]struct{}
	pending    []*pendingFrees
	pendingOn  map[Stream]*pendingFrees
	nextPolled int    // an index of pending
	inFlight   int    // bytes that the source is being asked for
	lookups    uint64 // in the default large pool, which is the clock for a block's age
	spare      *Block // unused nodes, linked by next
	nodes      uint64 // ever made
	stats      Stats
	trace      *trace // nil unless events are recorded
	label      string // of events
}

// ReluctantPager is a source whose virtual memory may be too unreliable to use by default.
type ReluctantPager interface{ PagesOnlyIfAsked() bool }

// New returns an empty allocator with the default settings.
func New(source Source, config Config) *Allocator {
	a := &Allocator{source: source, config: config, releasing: make(chan struct{}, 1), segments: map[*segment]struct{}{}}
	a.pendingOn = map[Stream]*pendingFrees{}
	if virtual, ok := source.(driver.VirtualMemory); ok {
		a.virtual, a.page = virtual, virtual.PageSize()
	}
	if pager, ok := source.(ReluctantPager); ok && pager.PagesOnlyIfAsked() {
		a.defaultPolicy = PyTorch
	}
	if sizer, ok := source.(driver.SegmentSizer); ok {
		a.sizes = new(sizer.SegmentSizes())
	}
	a.defaultPool = &Pool{allocator: a, users: 1, ranges: map[*segment]struct{}{}}
	a.pools = []*Pool{a.defaultPool}
	a.rules = a.rulesFor(Settings{})
	return a
}

// Pair is for two new allocators whose sources may draw on the same memory. When either
// runs out, it empties the other's cache too.
func Pair(a, b *Allocator) { a.sibling, b.sibling, b.releasing = b, a, a.releasing }

// request is an allocation in progress.
type request struct {
	cache   *Cache
	size    int
	rounded int
	class   Class
	stack   *callsite.Stack

	// Of the latest attempt to take memory from the source.
	needed int
	capped bool
}

// Alloc returns a block of at least size bytes, which is from 1 up to MaxRequest. It blocks
// only when the source is full, or too much is waiting to be freed. When there is no room
// the error is an [*Exhausted].
func (a *Allocator) Alloc(ctx context.Context, c *Cache, size int) (*Block, error) {
	r := request{cache: c, size: size}
	if t := a.tracing.Load(); t != nil && t.wantsStack(size) {
		r.stack = a.stacks.Capture(t.StackDepth)
	}
	a.mu.Lock()
	r.rounded = a.rules.round(size)
	if r.rounded > smallLimit {
		r.class = Large
		if c.pool.id == 0 {
			a.lookups++
		}
	}
	if len(a.pending) > 0 {
		a.pollSomeLocked()
	}
	b := a.reuseFromLocked(c, &r)
	a.mu.Unlock()
	if b != nil {
		return b, nil
	}
	return a.allocSlow(ctx, &r)
}

// reuseFromLocked serves a request from memory that the pool of c already has, or returns nil.
func (a *Allocator) reuseFromLocked(c *Cache, r *request) *Block {
	b := a.fitLocked(c, r)
	if b != nil {
		b.hold()
	} else if b = a.stealLocked(c, r); b == nil {
		return nil
	}
	a.allocFromLocked(b, r)
	return b
}

// fitLocked returns the block of c that should serve r, or nil.
func (a *Allocator) fitLocked(c *Cache, r *request) *Block {
	free, rules := &c.free[r.class], &a.rules
	b := free.bestFit(r.rounded)
	switch {
	case rules.growth == bySegment:
		for b != nil && b.segment.isRange() {
			b = free.after(b)
		}
	case rules.growth == bySharedPages && r.class == Large && !c.pool.options.NoSplit:
		// Under best fit, the blocks that outlive a step of a loop wander, and now and then leave
		// no room for a large one. Packed towards the start, they soon settle.
		if b != nil && b.size != r.rounded {
			b = free.lowestFit(r.rounded)
		}
	default:
		// A block that could grow counts as that much larger, so it is used last.
		for b != nil && b.next != nil && b.next.isHole {
			next := free.after(b)
			if next == nil || next.growableSize() >= b.growableSize() {
				break
			}
			b = next
		}
	}
	switch {
	case b == nil,
		rules.exact && b.size != r.rounded,
		b.size >= rules.maxSplit && (r.rounded < rules.maxSplit || b.size >= r.rounded+rules.maxRounding):
		return nil
	}
	return b
}

// allocFromLocked gives r the low end of b, which is in no tree, and puts the rest back if it
// is worth keeping.
func (a *Allocator) allocFromLocked(b *Block, r *request) {
	s, class, isRange := &a.stats, r.class, b.segment.isRange()
	splitBlocks, splitBytes := 0, 0
	if b.isSplit() {
		splitBlocks, splitBytes = -1, -b.size
	}
	rest := b.size - r.rounded
	if (class == Small || isRange) && rest >= blockUnit || rest > smallLimit && r.rounded < a.rules.maxSplit {
		if !b.cache.pool.options.NoSplit {
			a.insertIdleLocked(a.splitLocked(b, r.rounded))
			splitBlocks, splitBytes = splitBlocks+1, splitBytes+rest
		}
	}
	b.state, b.requested, b.Stack = live, r.size, r.stack
	b.segment.pool.active++

	if !isRange {
		s.add(InactiveSplit, class, splitBlocks)
		s.add(InactiveSplitBytes, class, splitBytes)
	}
	s.rise(Allocation, class, 1)
	s.rise(AllocatedBytes, class, b.size)
	s.rise(Active, class, 1)
	s.rise(ActiveBytes, class, b.size)
	s.rise(RequestedBytes, class, r.size)
	b.isOversize = b.size >= a.rules.maxSplit
	if b.isOversize {
		s.OversizeAllocations.add(1)
	}
	if a.trace != nil {
		a.trace.add(snapshot.Alloc, b.address, r.size, b.cache, r.stack)
	}
}
