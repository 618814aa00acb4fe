package accel

import (
	"context"

	"github.com/accel/accel/internal/core/hazard"
)

// Go slices pass through pinned memory a chunk at a time, so that the device never
// holds one, and a large transfer takes little extra memory.
const (
	stagingChunk = 1 << 20

	// stagingWindow is the bytes that a stream uploads between two marks. It waits
	// for each mark on reaching the next, so at most twice this is in flight.
	stagingWindow = 8 << 20
)

// Upload queues a copy of src, which must have dst's size, into dst. It is finished
// with src when it returns. It waits, under the stream's context, only when more than
// about 16 MiB of the stream's uploads are in flight.
func (s *Stream) Upload(dst *Buffer, src []byte) error {
	return s.doUncaptured("Stream.Upload", func() error {
		if err := s.checkTransfer(dst, src); err != nil {
			return err
		}
		return s.upload("Stream.Upload", dst, 0, src)
	})
}

// Download copies src, which must have dst's size, into dst, after the work queued so
// far on the stream and whatever else writes src. If a fault has spoiled src, it
// returns that. It is finished with dst when it returns, even if ctx ended the wait.
func (s *Stream) Download(ctx context.Context, dst []byte, src *Buffer) error {
	return s.doUncaptured("Stream.Download", func() error {
		if err := s.checkTransfer(src, dst); err != nil {
			return err
		}
		return s.WithContext(ctx).download("Stream.Download", src, func(offset int, bytes []byte) error {
			copy(dst[offset:], bytes)
			return nil
		})
	})
}

func (s *Stream) checkTransfer(b *Buffer, slice []byte) error {
	switch err := b.check(); {
	case err != nil:
		return err
	case b.size != len(slice):
		return invalid("the buffer has %d bytes and the slice %d", b.size, len(slice))
	case !s.reaches(b):
		return invalid("the buffer belongs to %s; use one of its streams", b.Device())
	}
	return nil
}

func (s *Stream) upload(op string, dst *Buffer, offset int, src []byte) error {
	for len(src) > 0 {
		size := min(len(src), stagingChunk)
		if err := s.state.pooled.uploads.admit(s, size, stagingWindow); err != nil {
			return err
		}
		if err := s.uploadChunk(op, dst, offset, src[:size]); err != nil {
			return err
		}
		offset += size
		src = src[size:]
	}
	return nil
}

func (s *Stream) uploadChunk(op string, dst *Buffer, offset int, src []byte) error {
	staged, err := s.Device().allocPinned(s.ctx, len(src))
	if err != nil {
		return err
	}
	defer staged.Free()
	copy(staged.pinnedBytes(), src) // nothing else can be using it yet
	return s.copy(op, dst, offset, staged, 0, len(src))
}

// download passes src to take a chunk at a time, while the next is on its way.
func (s *Stream) download(op string, src *Buffer, take func(offset int, bytes []byte) error) error {
	var arriving *Buffer
	defer func() { arriving.Free() }()
	fetch := func(offset int) (err error) {
		arriving = nil
		if offset >= src.size {
			return nil
		}
		if arriving, err = s.Device().allocPinned(s.ctx, min(stagingChunk, src.size-offset)); err != nil {
			return err
		}
		if err := s.copy(op, arriving, 0, src, offset, arriving.size); err != nil {
			return err
		}
		_, err = s.queue().Mark()
		return err
	}
	err := fetch(0)
	for offset := 0; arriving != nil && err == nil; offset += stagingChunk {
		chunk := arriving
		if err = fetch(offset + stagingChunk); err == nil {
			err = chunk.lend(s.ctx, hazard.Read, func(bytes []byte) error { return take(offset, bytes) })
		}
		chunk.Free()
	}
	return err
}
