package accel

import (
	"context"
	"runtime"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/fork"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
)

// AllocPinned returns size bytes of host memory, with any contents, that every device
// of this accelerator can copy to and from while the host goes on. Pinned memory is
// cached too. It waits only when there is none left, or too much has been freed that work still uses.
func (d *Device) AllocPinned(ctx context.Context, size int) (*Buffer, error) {
	var b *Buffer
	err := d.do("Device.AllocPinned", func() (err error) {
		b, err = d.allocPinned(orBackground(ctx), size)
		return err
	})
	return b, err
}

func (d *Device) allocPinned(ctx context.Context, size int) (*Buffer, error) {
	return d.pinned.alloc(ctx, d.pinned.shared, nil, size)
}

// IsPinned reports whether the buffer is in host memory.
func (b *Buffer) IsPinned() bool { return b != nil && b.storage != nil && b.storage.heap.isPinned }

// ReadPinned waits for the work that writes a pinned buffer, then lends its bytes to
// read, which must neither change nor keep them. Meanwhile, work that would write them
// fails with [ErrBusy]. If a fault has spoiled them, it returns that instead.
func (b *Buffer) ReadPinned(ctx context.Context, read func([]byte) error) error {
	return failure("Buffer.ReadPinned", b.Device().String(), b.lend(ctx, hazard.Read, read))
}

// WritePinned waits for all work on a pinned buffer, then lends its bytes to write,
// which must not keep them. Meanwhile, work that would touch them fails with
// [ErrBusy]. They count as overwritten.
func (b *Buffer) WritePinned(ctx context.Context, write func([]byte) error) error {
	return failure("Buffer.WritePinned", b.Device().String(), b.lend(ctx, hazard.Write, write))
}

func (b *Buffer) lend(ctx context.Context, mode hazard.Mode, use func([]byte) error) error {
	if fork.InChild() {
		return ErrBadFork
	}
	switch err := b.check(); {
	case err != nil:
		return err
	case use == nil:
		return errNil("function")
	case !b.IsPinned():
		return invalid("the buffer is on %s, not pinned; use Stream.Upload or Stream.Download", b.place())
	case b.size == 0:
		return use(nil)
	}
	defer runtime.KeepAlive(b)
	if timeline.On() {
		defer b.Device().waited("read or write on the host", 0, timeline.Now())
	}
	return b.storage.state.Lend(orBackground(ctx), b.access(0, b.size, mode).Range, mode, func() error {
		return use(b.pinnedBytes())
	})
}

func (b *Buffer) pinnedBytes() []byte {
	span := b.span(0, b.size)
	return span.Memory.(driver.PinnedMemory).Bytes()[span.Offset:][:span.Size:span.Size]
}
