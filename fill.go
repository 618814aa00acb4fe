package accel

import (
	"encoding/binary"
	"runtime"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hazard"
)

// Fill queues the filling of dst with copies of pattern, which has 1, 2, 4 or 8 bytes.
// That must divide dst's size and its offset in the buffer that it views.
func (s *Stream) Fill(dst *Buffer, pattern []byte) error {
	return s.do("Stream.Fill", func() error {
		width := len(pattern)
		switch err := dst.checkIn(s.capture()); {
		case err != nil:
			return err
		case width != 1 && width != 2 && width != 4 && width != 8:
			return invalid("the pattern has %d bytes, not 1, 2, 4 or 8", width)
		case dst.size%width != 0 || dst.offset%width != 0:
			return invalid("a pattern of %d bytes does not divide %d bytes at offset %d", width, dst.size, dst.offset)
		case dst.size == 0:
			return nil
		}
		var word [8]byte
		copy(word[:], pattern)
		if dst.IsPinned() && s.reaches(dst) {
			return s.fillPinned(dst, binary.LittleEndian.Uint64(word[:]), width)
		}
		if dst.Device() != s.Device() {
			return invalid("the buffer belongs to %s", dst.Device())
		}
		return s.fill(dst, binary.LittleEndian.Uint64(word[:]), width)
	})
}

func (s *Stream) fill(dst *Buffer, pattern uint64, width int) error {
	defer runtime.KeepAlive(dst)
	node := driver.Node{Dst: dst.span(0, dst.size), Pattern: pattern, Width: width}
	return s.move("Stream.Fill", node, []hazard.Access{dst.access(0, dst.size, hazard.Write)})
}

// fillPinned copies from the device, since a queue fills only its own memory.
func (s *Stream) fillPinned(dst *Buffer, pattern uint64, width int) error {
	filled, err := s.alloc(min(dst.size, stagingChunk))
	if err != nil {
		return err
	}
	defer filled.Free()
	if err := s.fill(filled, pattern, width); err != nil {
		return err
	}
	if s.capturing == nil {
		return s.tile(dst, filled)
	}
	for offset := 0; offset < dst.size && err == nil; offset += filled.size { // a replay is one operation as it is
		err = s.copy("Stream.Fill", dst, offset, filled, 0, min(filled.size, dst.size-offset))
	}
	return err
}

// tile covers dst with copies of src, as one operation.
func (s *Stream) tile(dst, src *Buffer) error {
	defer runtime.KeepAlive(dst)
	accesses := []hazard.Access{dst.access(0, dst.size, hazard.Write), src.access(0, src.size, hazard.Read)}
	return s.submit("Stream.Fill", accesses, func(q driver.Queue, seq uint64) error {
		for offset := 0; offset < dst.size; offset += src.size {
			size := min(src.size, dst.size-offset)
			node := driver.Node{Dst: dst.span(offset, size), Src: src.span(0, size)}
			switch err := node.Queue(q, seq); {
			case err != nil && offset > 0:
				return &hazard.PartlyQueued{Err: err}
			case err != nil:
				return err
			}
		}
		return nil
	})
}
