package accel

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/accel/accel/internal/base/fork"
	"github.com/accel/accel/internal/core/alloc"
)

// MemoryPool is device memory that is kept apart. What its buffers free is reused only by
// its later buffers, and nothing takes it away, not even [Device.EmptyCache], until every
// handle of the pool has been closed.
type MemoryPool struct {
	device   *Device
	pool     *alloc.Pool
	ofDevice *alloc.Cache // for buffers of no stream
	arenas   *arenaList
	closed   atomic.Bool
	cleanup  runtime.Cleanup
}

// MemoryPoolOptions are those of [Device.NewMemoryPool]. The zero value is the default.
type MemoryPoolOptions struct {
	// LendWhenFull lets ordinary allocations use the pool's free blocks when the device has
	// no other room.
	LendWhenFull bool

	// NoSplit reuses a free block whole, however much smaller the request.
	NoSplit bool
}

// NewMemoryPool returns an empty pool, which the caller should close.
func (d *Device) NewMemoryPool(options MemoryPoolOptions) (*MemoryPool, error) {
	if err := d.check(); err != nil {
		return nil, failure("Device.NewMemoryPool", d.String(), err)
	}
	return d.newPoolHandle(d.memory.allocator.NewPool(alloc.PoolOptions(options)), &arenaList{}), nil
}

func (d *Device) newPoolHandle(pool *alloc.Pool, arenas *arenaList) *MemoryPool {
	p := &MemoryPool{device: d, pool: pool, ofDevice: pool.Cache(nil, 0), arenas: arenas}
	p.cleanup = runtime.AddCleanup(p, (*alloc.Pool).Release, pool)
	return p
}

// Device returns the pool's device, or nil for a nil pool.
func (p *MemoryPool) Device() *Device {
	if p == nil {
		return nil
	}
	return p.device
}

// ID returns the number that statistics and snapshots know the pool by. No other pool of
// the device has had it. It is 0, the default pool's, for nil.
func (p *MemoryPool) ID() uint64 {
	if p.Device() == nil {
		return 0
	}
	return p.pool.ID()
}

// Share returns another handle, which keeps the pool open until it too is closed.
func (p *MemoryPool) Share() (*MemoryPool, error) {
	defer runtime.KeepAlive(p)
	err := p.check()
	if err == nil && !p.pool.Retain() {
		err = p.check() // it has just been closed
	}
	if err != nil {
		return nil, failure("MemoryPool.Share", p.Device().String(), err)
	}
	return p.device.newPoolHandle(p.pool, p.arenas), nil
}

// Alloc returns size bytes of the pool, with any contents, that belong to no stream: no
// queued work uses them, and once freed they are reused only when all their uses have
// finished. It waits only when memory is short.
func (p *MemoryPool) Alloc(ctx context.Context, size int) (*Buffer, error) {
	var b *Buffer
	err := p.check()
	if err == nil {
		b, err = p.device.memory.alloc(orBackground(ctx), p.ofDevice, nil, size)
	}
	return b, failure("MemoryPool.Alloc", p.Device().String(), err)
}

// Close gives up the handle without waiting, and the pool's buffers stay valid. After the
// last handle, the pool's free memory goes back to the driver when the cache is emptied or, once it has
// no buffer left, when another pool grows. Closing again, or closing nil, does nothing.
func (p *MemoryPool) Close() {
	if p.Device() != nil && !fork.InChild() && !p.closed.Swap(true) {
		p.cleanup.Stop()
		p.pool.Release()
	}
}

func (p *MemoryPool) check() error {
	switch {
	case fork.InChild():
		return ErrBadFork
	case p.Device() == nil:
		return errNil("memory pool")
	case p.closed.Load():
		return fmt.Errorf("memory pool %d: %w", p.ID(), ErrFreed)
	}
	return nil
}

// WithPool returns another handle for the stream, whose allocations come from a pool of its
// device, or with nil from the default pool. They fail once that handle of the pool is closed.
func (s *Stream) WithPool(pool *MemoryPool) *Stream {
	if s == nil {
		return nil
	}
	other := *s
	other.pool = pool
	return &other
}

// cacheFor returns the part of the pool that a stream allocates from.
func (p *MemoryPool) cacheFor(s *Stream) (*alloc.Cache, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	if p.device != s.Device() {
		return nil, invalid("the memory pool belongs to %s", p.device)
	}
	return p.pool.Cache(s.queue(), s.state.pooled.number), nil
}
