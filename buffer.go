package accel

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/fork"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
)

// Buffer is bytes on a device or in pinned host memory, or a view of some of them.
// Any stream may use it, and accel orders those that conflict.
type Buffer struct {
	storage      *storage
	owner        *Buffer // of a view, which keeps it from being taken for a leak
	offset, size int
}

// storage is one allocation. It is apart from its Buffer so that queued work does
// not keep a dropped handle reachable.
type storage struct {
	state hazard.Memory
	heap  *heap
	block *alloc.Block // nil for no bytes; stale once released

	memory driver.Memory
	offset int

	capture atomic.Pointer[capture] // that has allocated it, until that gives it memory
}

// Release implements [hazard.Owner].
func (s *storage) Release() {
	if s.block == nil {
		return
	}
	uses := make([]alloc.Use, 0, 4)
	for use := range s.state.Unfinished {
		uses = append(uses, alloc.Use{Stream: use.Queue, Seq: use.Seq})
	}
	if timeline.On() {
		defer s.heap.noteMemory("free", -s.block.Requested())
	}
	s.heap.allocator.Free(s.block, uses)
}

// Alloc returns size bytes of the stream's device, with any contents. They come from
// the stream's cache if it has them. The caller should free them.
func (s *Stream) Alloc(size int) (*Buffer, error) {
	var b *Buffer
	err := s.do("Stream.Alloc", func() (err error) {
		b, err = s.alloc(size)
		return err
	})
	return b, err
}

func (s *Stream) alloc(size int) (*Buffer, error) {
	if s.capturing != nil && size > 0 && size < alloc.MaxRequest {
		return s.capturing.alloc(size)
	}
	cache := s.state.pooled.cache
	if s.pool != nil {
		var err error
		if cache, err = s.pool.cacheFor(s); err != nil {
			return nil, err
		}
	}
	return s.state.device.memory.alloc(s.ctx, cache, s.queue(), size)
}

// Free gives the memory back to the cache, and never waits: queued work keeps it for
// as long as it needs. Later uses of the buffer or its views fail with [ErrFreed].
// Freeing again, or freeing nil or a view, does nothing.
//
// A buffer that is dropped without Free is found after a garbage collection, and
// reported by [Device.Leaks].
func (b *Buffer) Free() {
	if b != nil && b.storage != nil && b.owner == nil && !fork.InChild() {
		b.storage.state.Close()
		runtime.KeepAlive(b)
	}
}

// Size returns the length in bytes.
func (b *Buffer) Size() int {
	if b == nil {
		return 0
	}
	return b.size
}

// Device returns the device that holds the buffer, or that pinned it.
func (b *Buffer) Device() *Device {
	if b == nil || b.storage == nil {
		return nil
	}
	return b.storage.heap.device
}

// Address returns the address of the first byte, or 0 for an empty or freed buffer. It
// is for telling buffers apart, and for [Stream.RunNative]: the host must not follow it.
func (b *Buffer) Address() uint64 {
	if b.checkLive() != nil || b.size == 0 {
		return 0
	}
	return b.storage.memory.Address() + uint64(b.storage.offset+b.offset)
}

// View returns size bytes from offset, sharing b's memory.
func (b *Buffer) View(offset, size int) (*Buffer, error) {
	err := b.checkLive()
	if err == nil && (offset < 0 || size < 0 || size > b.size-offset) {
		err = invalid("%d bytes at offset %d do not lie within a buffer of %d", size, offset, b.size)
	}
	if err != nil {
		return nil, failure("Buffer.View", b.Device().String(), err)
	}
	return b.view(offset, size), nil
}

func (b *Buffer) view(offset, size int) *Buffer {
	v := &Buffer{storage: b.storage, owner: b.owner, offset: b.offset + offset, size: size}
	if v.owner == nil {
		v.owner = b
	}
	return v
}

// check requires a buffer that has its memory.
func (b *Buffer) check() error { return b.checkIn(nil) }

// checkIn also lets through one that is waiting for a capture to end.
func (b *Buffer) checkIn(c *capture) error {
	if err := b.checkLive(); err != nil {
		return err
	}
	if owner := b.storage.capture.Load(); owner != nil && owner != c {
		return fmt.Errorf("%w: the buffer has no memory until the capture that allocated it ends", ErrCapture)
	}
	return nil
}

func (b *Buffer) checkLive() error {
	switch {
	case b == nil || b.storage == nil:
		return errNil("buffer")
	case b.storage.state.Closed():
		return fmt.Errorf("a buffer of %d bytes: %w; a tensor's is freed when its scope ends, unless Scope.Keep passes it out", b.size, ErrFreed)
	}
	return nil
}

// place says where the buffer is, for an error.
func (b *Buffer) place() string {
	if b.IsPinned() {
		return "pinned host memory"
	}
	return b.Device().name
}

func (b *Buffer) span(offset, size int) driver.Span {
	return driver.Span{Memory: b.storage.memory, Offset: b.storage.offset + b.offset + offset, Size: size}
}

func (b *Buffer) access(offset, size int, mode hazard.Mode) hazard.Access {
	begin := b.offset + offset
	return hazard.Access{Memory: &b.storage.state, Range: hazard.Range{Begin: begin, End: begin + size}, Mode: mode}
}
