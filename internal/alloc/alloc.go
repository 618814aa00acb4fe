// Package alloc is the caching allocator. It takes segments from a driver, carves
// them into blocks by best fit, and keeps freed blocks for the stream that made
// them, where stream order makes reuse safe without a wait. The sizes and rules
// are those of PyTorch's allocator with its default settings.
package alloc

import (
	"context"
	"errors"
	"sync"

	"github.com/accel/accel/driver"
)

const (
	mib = 1 << 20

	blockUnit    = 512      // every block is a multiple of this
	smallLimit   = 1 * mib  // the largest block of the small pool
	smallSegment = 2 * mib  // what the small pool takes at a time
	sharedLimit  = 10 * mib // larger blocks get a segment of their own size
	largeSegment = 20 * mib // what the others share
	segmentUnit  = 2 * mib

	// MaxRequest is the first size that is refused without a look at the device.
	MaxRequest = 1 << 60
)

// Source is where segments come from. It is called with no lock held.
type Source interface {
	Alloc(size int) (driver.Memory, error)
	Free(driver.Memory) error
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

// Allocator caches the memory of one source. Any goroutine may call it.
type Allocator struct {
	source  Source
	config  Config
	sibling *Allocator

	// releasing is held while segments are on their way back to the source, so
	// that nobody reports exhaustion in the meantime.
	releasing chan struct{}

	mu      sync.Mutex
	caches  []*Cache
	pending []pendingFrees
	spare   *Block // unused nodes, linked by next
	stats   Stats
}

// Config is what an allocator knows of its source.
type Config struct {
	Capacity int // larger requests fail at once

	// With more than PendingLimit bytes freed but still in use on other streams, an
	// allocation waits for those before it asks for more. Zero is no limit.
	PendingLimit int

	// Collect, if set, frees what it can as a last resort.
	Collect func()

	// Exact gives each block a segment of its own, of just the size asked for, so that
	// a memory checker sees where it ends.
	Exact bool
}

// New returns an empty allocator.
func New(source Source, config Config) *Allocator {
	return &Allocator{source: source, config: config, releasing: make(chan struct{}, 1)}
}

// Pair is for two new allocators whose sources may draw on the same memory. When either
// runs out, it empties the other's cache too.
func Pair(a, b *Allocator) { a.sibling, b.sibling, b.releasing = b, a, a.releasing }

// Cache holds the free blocks of one stream.
type Cache struct {
	stream Stream
	free   [2]tree // by pool
}

// NewCache returns an empty cache. With a nil stream, a block is reused only once
// all its uses have finished.
func (a *Allocator) NewCache(stream Stream) *Cache {
	c := &Cache{stream: stream}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.caches = append(a.caches, c)
	return c
}

// Block is part of a segment. Its holder may read the exported fields.
type Block struct {
	Memory  driver.Memory
	Offset  int
	LastUse uint64 // on the cache's stream, by earlier holders

	address         uint64
	size, requested int
	cache           *Cache
	pool            Pool
	isFree          bool
	waitingFor      int    // uses on other streams, once its holder has freed it
	prev, next      *Block // in the segment
	left, right     *Block // in the tree of free blocks
}

func (b *Block) isSplit() bool { return b.prev != nil || b.next != nil }

// ErrExhausted is returned when a request cannot be met even from an empty cache.
var ErrExhausted = errors.New("exhausted")

// Alloc returns a block of at least size bytes, which is from 1 up to MaxRequest.
// It blocks only when the source is full, or too much is waiting to be freed.
func (a *Allocator) Alloc(ctx context.Context, c *Cache, size int) (*Block, error) {
	if size <= a.config.Capacity {
		if b, err := a.try(ctx, c, size); b != nil || err != nil {
			return b, err
		}
		if b, err := a.retry(ctx, c, size); b != nil || err != nil {
			return b, err
		}
	}
	a.count(&a.stats.OOMs)
	return nil, ErrExhausted
}

// try looks in the cache and then asks the source. It returns nil if both are short.
func (a *Allocator) try(ctx context.Context, c *Cache, size int) (*Block, error) {
	rounded := roundUp(size, blockUnit)
	length, pool := segmentSize(rounded), Large
	if rounded <= smallLimit {
		pool = Small
	}
	if a.config.Exact {
		rounded, length = size, size
	}
	for {
		b, awaited := a.lookUp(&c.free[pool], rounded, size)
		if b != nil {
			return b, nil
		}
		if awaited.Stream == nil {
			break
		}
		if err := awaited.Stream.Wait(ctx, awaited.Seq); err != nil {
			return nil, err
		}
	}

	memory, err := a.source.Alloc(length)
	if errors.Is(err, driver.ErrOutOfMemory) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	b := a.newBlockLocked()
	b.Memory, b.address, b.size, b.cache, b.pool = memory, memory.Address(), length, c, pool
	a.stats.DeviceAllocs++
	a.stats.add(Segment, pool, 1)
	a.stats.add(ReservedBytes, pool, length)
	a.carveLocked(b, rounded, size)
	return b, nil
}

// lookUp returns a cached block, or else the pending free to wait for, if there are too many.
func (a *Allocator) lookUp(free *tree, rounded, requested int) (*Block, Use) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.pending) > 0 {
		a.pollLocked()
	}
	if b := free.bestFit(rounded); b != nil && (!a.config.Exact || b.size == rounded) {
		free.remove(b)
		a.carveLocked(b, rounded, requested)
		return b, Use{}
	}
	// Two blocks of this size may be in flight in any case, so that streams can overlap.
	pending := int(a.stats.Of[ActiveBytes][All].Current - a.stats.Of[AllocatedBytes][All].Current)
	if limit := a.config.PendingLimit; limit > 0 && pending > limit && pending > 2*rounded {
		return nil, Use{a.pending[0].stream, a.pending[0].blocks[0].seq}
	}
	return nil, Use{}
}

func segmentSize(rounded int) int {
	switch {
	case rounded <= smallLimit:
		return smallSegment
	case rounded < sharedLimit:
		return largeSegment
	}
	return roundUp(rounded, segmentUnit)
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// carveLocked hands out the low end of b, which is in no tree, and puts the rest
// back if it is worth keeping.
func (a *Allocator) carveLocked(b *Block, rounded, requested int) {
	splitBlocks, splitBytes := 0, 0
	if b.isSplit() {
		splitBlocks, splitBytes = -1, -b.size
	}
	if rest := b.size - rounded; b.pool == Small && rest >= blockUnit || rest > smallLimit {
		tail := a.newBlockLocked()
		tail.Memory, tail.Offset, tail.LastUse = b.Memory, b.Offset+rounded, b.LastUse
		tail.address, tail.size, tail.cache, tail.pool, tail.isFree = b.address+uint64(rounded), rest, b.cache, b.pool, true
		if tail.prev, tail.next = b, b.next; b.next != nil {
			b.next.prev = tail
		}
		b.next, b.size = tail, rounded
		b.cache.free[b.pool].insert(tail)
		splitBlocks, splitBytes = splitBlocks+1, splitBytes+rest
	}
	b.isFree, b.requested = false, requested

	s := &a.stats
	s.add(InactiveSplit, b.pool, splitBlocks)
	s.add(InactiveSplitBytes, b.pool, splitBytes)
	s.add(Allocation, b.pool, 1)
	s.add(AllocatedBytes, b.pool, b.size)
	s.add(Active, b.pool, 1)
	s.add(ActiveBytes, b.pool, b.size)
	s.add(RequestedBytes, b.pool, requested)
}

func (a *Allocator) newBlockLocked() *Block {
	b := a.spare
	if b == nil {
		return &Block{}
	}
	a.spare, b.next = b.next, nil
	return b
}

func (a *Allocator) dropBlockLocked(b *Block) {
	*b = Block{next: a.spare}
	a.spare = b
}

func (a *Allocator) count(counter *int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	*counter++
}
