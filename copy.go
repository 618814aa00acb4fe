package accel

import (
	"fmt"
	"runtime"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/fallback"
	"github.com/accel/accel/internal/core/graph"
	"github.com/accel/accel/internal/core/hazard"
)

// Copy queues a copy between two buffers of one size, which may be anywhere.
//
// It is asynchronous if each is on the stream's device, on a peer of it, or pinned by
// its accelerator. Otherwise the bytes pass through the host, and the call waits for
// those of src, under the stream's context.
func (s *Stream) Copy(dst, src *Buffer) error {
	return s.do("Stream.Copy", func() error {
		if err := s.checkBuffers(dst, src); err != nil {
			return err
		}
		switch {
		case dst.size != src.size:
			return invalid("the destination has %d bytes and the source %d", dst.size, src.size)
		case dst.storage == src.storage && dst.offset == src.offset:
			return nil
		case dst.storage == src.storage && dst.offset < src.offset+src.size && src.offset < dst.offset+dst.size:
			return fmt.Errorf("%w: %d bytes from offset %d to offset %d of one buffer", ErrOverlap, src.size, src.offset, dst.offset)
		case !s.reaches(dst) || !s.reaches(src):
			return s.copyThroughHost(dst, src)
		}
		return s.copy("Stream.Copy", dst, 0, src, 0, src.size)
	})
}

func (s *Stream) checkBuffers(dst, src *Buffer) error {
	if err := dst.checkIn(s.capture()); err != nil {
		return fmt.Errorf("destination: %w", err)
	}
	if err := src.checkIn(s.capture()); err != nil {
		return fmt.Errorf("source: %w", err)
	}
	return nil
}

// reaches reports whether the stream's queue can copy to and from b.
func (s *Stream) reaches(b *Buffer) bool {
	d := s.Device()
	return b.Device() == d || b.IsPinned() && b.Device().accelerator == d.accelerator || !b.IsPinned() && d.CanAccessPeer(b.Device())
}

// streamFor returns s if it reaches b, and otherwise the default stream of b's device.
func (s *Stream) streamFor(b *Buffer) *Stream {
	if s.reaches(b) {
		return s
	}
	return b.Device().defaultStream.WithContext(s.ctx)
}

// copy queues a copy between buffers that the stream reaches.
func (s *Stream) copy(op string, dst *Buffer, dstOffset int, src *Buffer, srcOffset, size int) error {
	if size == 0 {
		return nil
	}
	defer runtime.KeepAlive(dst)
	defer runtime.KeepAlive(src)
	accesses := []hazard.Access{dst.access(dstOffset, size, hazard.Write), src.access(srcOffset, size, hazard.Read)}
	return s.move(op, driver.Node{Dst: dst.span(dstOffset, size), Src: src.span(srcOffset, size)}, accesses)
}

// move queues or captures a copy or a fill.
func (s *Stream) move(op string, node driver.Node, accesses []hazard.Access) error {
	if s.capturing != nil {
		return s.capturing.add(graph.Node{Node: node, Name: op}, accesses)
	}
	return s.submit(op, accesses, node.Queue)
}

// copyThroughHost downloads and uploads. Where it borrows another device's stream, that is
// first ordered after s, and s after it.
func (s *Stream) copyThroughHost(dst, src *Buffer) error {
	const op = "Stream.Copy"
	if s.capturing != nil {
		return fmt.Errorf("%w: a copy from %s to %s passes through the host", ErrCapture, src.place(), dst.place())
	}
	if dst.Device().accelerator == src.Device().accelerator { // between two accelerators there is no faster way
		s.Device().fallbacks.Note(fallback.CopyThroughHost, fmt.Errorf("its streams cannot copy directly from %s to %s", src.place(), dst.place()))
	}
	from, to := s.streamFor(src), s.streamFor(dst)
	for _, other := range []*Stream{from, to} {
		if err := other.follow(s.Device(), s.queue().Now()); err != nil {
			return err
		}
	}
	err := relay(&transfer{stream: from, op: op, buffer: src}, &transfer{stream: to, op: op, buffer: dst})
	if err != nil {
		return err
	}
	return s.follow(to.Device(), to.queue().Now())
}
