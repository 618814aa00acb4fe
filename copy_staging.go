package accel

import (
	"context"
	"slices"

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
//
// It is one step in the order of operations: a call that conflicts with it comes wholly before or after.
// If it fails part of the way, dst is spoiled until it is overwritten.
func (s *Stream) Upload(dst *Buffer, src []byte) error {
	return s.doUncaptured("Stream.Upload", func() error {
		if err := s.checkTransfer(dst, src); err != nil {
			return err
		}
		return s.upload(dst, src)
	})
}

// Download copies src, which must have dst's size, into dst, after the work queued so
// far on the stream and whatever else writes src. If a fault has spoiled src, it
// returns that. It is finished with dst when it returns, even if ctx ended the wait.
// Like [Stream.Upload], it is one step in the order of operations.
func (s *Stream) Download(ctx context.Context, dst []byte, src *Buffer) error {
	return s.doUncaptured("Stream.Download", func() error {
		if err := s.checkTransfer(src, dst); err != nil {
			return err
		}
		return s.WithContext(ctx).download(dst, src)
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

func (s *Stream) upload(dst *Buffer, src []byte) (err error) {
	t := transfer{stream: s, op: "Stream.Upload", buffer: dst}
	if dst.size > stagingChunk {
		if err := t.awaitRoom(); err != nil {
			return err
		}
		if t.claim, err = hazard.NewClaim(s.ctx, t.access(hazard.Write)); err != nil {
			return err
		}
		defer t.claim.Release()
	}
	for chunk := range slices.Chunk(src, stagingChunk) {
		if err := t.upload(chunk); err != nil {
			return t.spoilIfTorn(err)
		}
	}
	return nil
}

func (s *Stream) download(dst []byte, src *Buffer) (err error) {
	t := transfer{stream: s, op: "Stream.Download", buffer: src}
	if src.size > stagingChunk {
		if err := t.awaitEarlierWork(hazard.Read); err != nil {
			return err
		}
		if t.claim, err = hazard.NewClaim(s.ctx, t.access(hazard.Read)); err != nil {
			return err
		}
		defer t.claim.Release()
	}
	return t.download(t.claim.Release, func(chunk []byte) error {
		dst = dst[copy(dst, chunk):]
		return nil
	})
}

// relay downloads one transfer's buffer and uploads it to the other's, under one claim on both.
func relay(from, to *transfer) error {
	if from.buffer.size > stagingChunk {
		if err := from.awaitEarlierWork(hazard.Read); err != nil {
			return err
		}
		if err := to.awaitRoom(); err != nil {
			return err
		}
		claim, err := hazard.NewClaim(from.stream.ctx, from.access(hazard.Read), to.access(hazard.Write))
		if err != nil {
			return err
		}
		defer claim.Release()
		from.claim, to.claim = claim, claim
	}
	return to.spoilIfTorn(from.download(func() {}, to.upload))
}
