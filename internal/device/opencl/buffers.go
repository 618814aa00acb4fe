package opencl

import (
	"fmt"
	"unsafe"

	"github.com/accel/accel/driver"
)

// buffers is the model that every driver has: opaque objects, with offsets into them.
type buffers struct{ *device }

func (b buffers) alloc(size uintptr) (uintptr, error) {
	return cl.createBuffer.create(b.context, memReadWrite|b.sizeFlags(size), size, 0)
}

func (buffers) free(handle uintptr) error { return cl.releaseBuffer.quick(handle) }

// pin maps a buffer in host memory for good. Drivers know such bytes when they are the host's side of a copy.
func (b buffers) pin(size uintptr) (handle, host uintptr, err error) {
	if handle, err = cl.createBuffer.create(b.context, memReadWrite|memOnHost|b.sizeFlags(size), size, 0); err != nil {
		return 0, 0, err
	}
	const blocking = 1
	if host, err = cl.mapBuffer.create(b.service, handle, blocking, mapRead|mapWrite, 0, size, 0, 0, 0); err != nil {
		cl.releaseBuffer.release(handle)
	}
	return handle, host, err
}

func (b buffers) unpin(handle, host uintptr) error {
	var unmapped uintptr
	if err := cl.unmapBuffer.call(b.service, handle, host, 0, 0, uintptr(unsafe.Pointer(&unmapped))); err != nil {
		return err // the buffer is kept, to be offered again
	}
	defer cl.releaseBuffer.release(handle)
	defer cl.releaseEvent.release(unmapped)
	return b.AwaitEvent(unmapped) // which fails only by losing the device
}

func (b buffers) copy(q *queue, dst, src place, size, event uintptr) error {
	switch {
	case dst.isPinned() && src.isPinned():
		return b.bounce(q, dst, src, size)
	case dst.isPinned():
		return cl.readBuffer.quick(q.handle, src.handle, 0, src.offset, size, dst.pointer(), 0, 0, event)
	case src.isPinned():
		return cl.writeBuffer.quick(q.handle, dst.handle, 0, dst.offset, size, src.pointer(), 0, 0, event)
	}
	return cl.copyBuffer.quick(q.handle, src.handle, dst.handle, src.offset, dst.offset, size, 0, 0, event)
}

// bounce copies by way of the device, since no command has the host on both sides.
func (b buffers) bounce(q *queue, dst, src place, size uintptr) error {
	chunk := min(size, 4<<20)
	handle, err := b.alloc(chunk)
	if err != nil {
		return err
	}
	defer cl.releaseBuffer.release(handle) // the queued commands keep it
	between := place{memory: &memory{handle: handle}}
	for size > 0 {
		chunk = min(chunk, size)
		if err := b.copy(q, between, src, chunk, 0); err != nil {
			return err
		}
		if err := b.copy(q, dst, between, chunk, 0); err != nil {
			return err
		}
		src.offset += chunk
		dst.offset += chunk
		size -= chunk
	}
	return nil
}

func (buffers) fill(q *queue, dst place, size, pattern, width uintptr) error {
	return cl.fillBuffer.quick(q.handle, dst.handle, pattern, width, dst.offset, size, 0, 0, 0)
}

func (buffers) bind(q *queue, kernel, index, handle uintptr) error {
	return cl.setArg.quick(kernel, index, unsafe.Sizeof(handle), q.pass(handle))
}

func (b buffers) part(span driver.Span) (uintptr, error) {
	if span.Offset%b.alignment != 0 {
		return 0, fmt.Errorf("this driver can pass a view to a native kernel only if it starts at a multiple of %d bytes", b.alignment)
	}
	region := [2]int{span.Offset, span.Size}
	return cl.createSubBuffer.create(placeOf(span).handle, memReadWrite, bufferRegion, uintptr(unsafe.Pointer(&region)))
}

func (buffers) releasePart(handle uintptr) { cl.releaseBuffer.release(handle) }
