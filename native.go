package accel

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/core/hazard"
)

// NativeHandles are a vendor's own names for a device and a stream, for its other libraries. The devices of cuda,
// hip and mlu have them, and there [Buffer.Address] is the vendor's pointer.
type NativeHandles = driver.NativeHandles

func (d *Device) native() (driver.NativeDevice, error) {
	if native, ok := d.driver.(driver.NativeDevice); ok {
		return native, nil
	}
	return nil, fmt.Errorf("%w: %s has no native handles", errors.ErrUnsupported, d)
}

// CallNative runs call on a thread where the device's context is current, as making a library's handle needs.
func (d *Device) CallNative(call func(NativeHandles) error) error {
	return d.do("Device.CallNative", func() error {
		native, err := d.native()
		switch {
		case err != nil:
			return err
		case call == nil:
			return errNil("function")
		}
		return native.CallNative(call)
	})
}

// RunNative has enqueue put another library's work on the stream, as one operation that is ordered by the buffers
// that it uses. It runs on a thread where the context is current, and must neither wait nor call accel: take the
// buffers' addresses first. If it fails, panics or calls runtime.Goexit, what it writes is spoiled. So it is if fail is
// called, from any goroutine, before the work has finished.
func (s *Stream) RunNative(name string, enqueue func(h NativeHandles, fail func(error)) error, uses ...Use) error {
	return s.doUncaptured(name, func() error {
		defer runtime.KeepAlive(uses)
		if _, err := s.Device().native(); err != nil {
			return err
		}
		if enqueue == nil {
			return errNil("function")
		}
		accesses, err := s.accessesOf(uses)
		if err != nil {
			return err
		}
		return s.submitOp(&hazard.Op{Name: name, Accesses: accesses, MayStall: true}, func(q driver.Queue, seq uint64) error {
			queue := s.queue()
			call := func(h NativeHandles) error { return enqueue(h, func(cause error) { queue.Spoil(seq, cause) }) }
			unfinished := errGoexit
			defer func() { queue.Spoil(seq, unfinished) }()
			err := guarded(func() error { return q.(driver.NativeQueue).CallNative(call) })
			unfinished = nil
			if err != nil {
				return &hazard.PartlyQueued{Err: err}
			}
			return nil
		})
	})
}

// AdoptStream returns a stream, for the caller to close, that puts its work on another library's. Synchronise it
// before that one is destroyed. A handle can have only one open stream.
func (d *Device) AdoptStream(handle uintptr) (s *Stream, err error) {
	err = d.do("Device.AdoptStream", func() error {
		native, err := d.native()
		if err != nil {
			return err
		}
		if handle == 0 {
			return invalid("the handle is 0, the vendor's default stream, which orders itself against all others")
		}
		queue, err := native.AdoptQueue(handle)
		if err != nil {
			return invalid("the handle %#x: %v", handle, err)
		}
		s, err = d.adoptStream(handle, queue)
		return err
	})
	return s, err
}

// AdoptBuffer returns a buffer over size bytes that another library has allocated on the device, and has finished
// with. They count in no statistic. Once the buffer is freed and its work has finished, release is called on a
// goroutine of its own; it may be nil. Adopt no byte twice at once, since the two buffers would not be ordered.
func (d *Device) AdoptBuffer(address uint64, size int, release func()) (b *Buffer, err error) {
	err = d.do("Device.AdoptBuffer", func() error {
		native, err := d.native()
		switch {
		case err != nil:
			return err
		case size < 1 || size >= alloc.MaxRequest || address%adoptedAlignment != 0:
			return invalid("%d bytes at %#x: the size must be positive and the address a multiple of 8", size, address)
		}
		memory, err := native.AdoptMemory(address, size)
		if err != nil {
			return invalid("%v", err)
		}
		b = d.adopt(driver.Span{Memory: memory, Size: size}, release)
		return nil
	})
	return b, err
}

// adoptedAlignment is what the address of adopted memory is a multiple of, so that it can hold any type.
const adoptedAlignment = 8

// adopt returns a buffer over memory that is not the allocator's.
func (d *Device) adopt(span driver.Span, release func()) *Buffer {
	s := &storage{heap: &d.memory, memory: span.Memory, offset: span.Offset}
	s.state.Init(adopted{s, release}, span.Size, hazard.Use{}, nil)
	b := &Buffer{storage: s, size: span.Size}
	d.leaks.watch(b)
	return b
}

// adopted owns memory that is another library's, or a file's.
type adopted struct {
	storage *storage
	release func()
}

func (a adopted) Release() {
	if a.release != nil {
		go func() {
			awaitUses(&a.storage.state)
			a.release()
		}()
	}
}

// awaitUses waits for the work on a memory that takes no more. Nobody is left to tell of a failure.
func awaitUses(m *hazard.Memory) {
	for use := range m.Unfinished {
		_ = use.Queue.Wait(context.Background(), use.Seq)
	}
}
