package accel

import (
	"os"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hooks"
)

// fileMapper is a device that computes on a file's pages where they lie. Only cpu is one.
type fileMapper interface {
	// MapFile returns a span that may be written, which leaves the file as it is. Its memory is never passed to Free.
	MapFile(file *os.File, offset, size int) (span driver.Span, unmap func(), err error)
}

func init() {
	hooks.MapFile = func(s hooks.Stream, file *os.File, offset, size int) (hooks.Buffer, bool) {
		return s.(*Stream).mapFile(file, offset, size)
	}
}

// mapFile declines on a stream that is closed or capturing, so that the caller's upload fails there as on any device.
func (s *Stream) mapFile(file *os.File, offset, size int) (*Buffer, bool) {
	if s.check() != nil || s.capturing != nil || offset%adoptedAlignment != 0 {
		return nil, false
	}
	mapper, ok := s.Device().driver.(fileMapper)
	if !ok {
		return nil, false
	}
	span, unmap, err := mapper.MapFile(file, offset, size)
	if err != nil {
		return nil, false
	}
	return s.Device().adopt(span, unmap), true
}
