package alloc

import (
	"context"
	"errors"
	"fmt"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/snapshot"
)

// Exhausted is the error of a request that could not be met even from an empty cache.
type Exhausted struct {
	Needed int  // the bytes that the source would have had to give
	Capped bool // the cap forbade asking for them
	Free   int  // at the source
}

func (e *Exhausted) Error() string { return fmt.Sprintf("%d more bytes are not to be had", e.Needed) }

// allocSlow serves a request that the cache could not, by ever more costly means.
func (a *Allocator) allocSlow(ctx context.Context, r *request) (*Block, error) {
	r.needed = r.rounded
	if r.size > a.config.Capacity {
		return nil, a.exhausted(r)
	}
	if err := a.collectGarbage(ctx, r); err != nil {
		return nil, err
	}
	// Otherwise a program that captures graph after graph would fill the device.
	if r.cache.pool.id != 0 {
		if err := a.releaseClosedPools(ctx, r.stack); err != nil {
			return nil, err
		}
	}
	if b, err := a.try(ctx, r); b != nil || err != nil {
		return b, err
	}
	if r.capped && a.Settings().FailAtCap {
		a.count(&a.stats.OOMRejections)
		return nil, a.exhausted(r)
	}
	if b := a.borrowFromPrivatePools(r); b != nil {
		return b, nil
	}
	if b, err := a.retry(ctx, r); b != nil || err != nil {
		return b, err
	}
	return nil, a.exhausted(r)
}

// retry makes room in each way that there is, and tries again after each.
func (a *Allocator) retry(ctx context.Context, r *request) (*Block, error) {
	if err := a.beginRelease(ctx); err != nil {
		return nil, err
	}
	defer a.endRelease()
	for _, makeRoom := range [...]func() (bool, error){
		func() (bool, error) { return a.releaseAroundStalls(ctx, r) },
		func() (bool, error) { return a.releaseOversize(ctx, r) },
		func() (bool, error) {
			a.count(&a.stats.AllocRetries)
			return true, a.releaseAll(ctx, r.stack)
		},
		func() (bool, error) { return true, a.lastResort(ctx, r) },
	} {
		helped, err := makeRoom()
		if err != nil {
			return nil, err
		}
		if !helped {
			continue
		}
		if b, err := a.try(ctx, r); b != nil || err != nil {
			return b, err
		}
	}
	return a.borrowFromPrivatePools(r), nil
}

// lastResort collects leaks, empties the sibling's cache as well as this one, and waits
// until the blocks of other streams can be taken over.
func (a *Allocator) lastResort(ctx context.Context, r *request) error {
	if a.config.Collect != nil {
		a.config.Collect()
	}
	if a.sibling != nil {
		if err := a.sibling.releaseAll(ctx, nil); err != nil {
			return err
		}
	}
	if err := a.releaseAll(ctx, r.stack); err != nil {
		return err
	}
	return waitAll(ctx, a.usesOfOtherCaches(r))
}

// try looks in the cache and then asks the source. It returns nil if both are short.
func (a *Allocator) try(ctx context.Context, r *request) (*Block, error) {
	for {
		a.mu.Lock()
		a.pollLocked()
		b := a.reuseFromLocked(r.cache, r)
		awaited := a.backPressureLocked(r)
		rules := a.rules
		a.mu.Unlock()
		var err error
		switch {
		case b != nil:
			return b, nil
		case awaited.Stream != nil:
			if err := a.yieldTo(ctx, awaited, r.cache); err != nil {
				return nil, err
			}
			continue
		case rules.growth == bySegment:
			b, err = a.newSegment(r, &rules)
		default:
			b, err = a.grow(r, &rules)
		}
		if errors.Is(err, driver.ErrOutOfMemory) {
			return nil, nil
		}
		return b, err
	}
}

// chargeLocked sets bytes aside under the cap, which must have room for r.needed. The
// caller takes them off a.inFlight once the source has answered.
func (a *Allocator) chargeLocked(r *request, bytes int) error {
	r.capped = r.needed > a.rules.limit-a.stats.current(ReservedBytes)-a.inFlight
	if r.capped {
		return driver.ErrOutOfMemory
	}
	a.inFlight += bytes
	return nil
}

func (a *Allocator) newSegment(r *request, rules *rules) (*Block, error) {
	size := rules.segmentSize(r.rounded)
	r.needed = size
	a.mu.Lock()
	err := a.chargeLocked(r, size)
	a.mu.Unlock()
	if err != nil {
		return nil, err
	}
	memory, err := a.source.Alloc(size)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.inFlight -= size
	if err != nil {
		return nil, err
	}
	s := &segment{memory: memory, class: r.class, pool: r.cache.pool, stack: r.stack, isOversize: size >= rules.maxSplit}
	b := a.addSegmentLocked(s, size)
	b.cache = r.cache
	a.accountLocked(snapshot.SegmentAlloc, b, r.stack)
	a.allocFromLocked(b, r)
	return b, nil
}

func (a *Allocator) borrowFromPrivatePools(r *request) *Block {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.pools {
		if p.options.LendWhenFull && r.cache.pool.id == 0 {
			if b := a.reuseFromLocked(p.cacheLocked(r.cache.stream, r.cache.id), r); b != nil {
				return b
			}
		}
	}
	return nil
}

func (a *Allocator) exhausted(r *request) error {
	free, _, _ := a.source.MemoryInfo() // the rest is worth telling without it
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats.OOMs++
	if a.trace != nil {
		a.trace.add(snapshot.OutOfMemory, uint64(max(free, 0)), r.rounded, r.cache, r.stack)
	}
	return &Exhausted{Needed: r.needed, Capped: r.capped, Free: free}
}

func waitAll(ctx context.Context, uses []Use) error {
	for _, use := range uses {
		if use.Stream == nil {
			continue
		}
		if err := use.Stream.Wait(ctx, use.Seq); err != nil {
			return err
		}
	}
	return nil
}
