package accel

import (
	"fmt"
	"runtime"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hazard"
)

// transfer moves bytes between the host and a buffer, a chunk at a time. One of several chunks runs under a claim on the
// buffer, so that no other call comes between them.
//
// A claim holds up other goroutines, for which a host function may be waiting. So a transfer waits for earlier work before
// it claims. If work that stalls has still got ahead of it, it stages all the rest instead of waiting.
type transfer struct {
	stream *Stream
	op     string
	buffer *Buffer
	claim  *hazard.Claim // nil for one chunk

	uploaded  int
	isStalled bool
}

func (t *transfer) access(mode hazard.Mode) hazard.Access {
	return t.buffer.access(0, t.buffer.size, mode)
}

// awaitEarlierWork waits for all that the first chunk would be ordered after.
func (t *transfer) awaitEarlierWork(mode hazard.Mode) error {
	s := t.stream
	point, err := s.queue().Mark()
	if err != nil {
		return err
	}
	if err := s.queue().Wait(s.ctx, point.Seq()); err != nil {
		return err
	}
	if s.Device().Strict() { // a conflict is then an error, which must not wait
		return nil
	}
	return hazard.AwaitConflicts(s.ctx, t.access(mode))
}

// awaitRoom makes ahead of time the waits that the chunks of an upload would make for earlier work.
func (t *transfer) awaitRoom() error {
	s := t.stream
	uploads := &s.state.pooled.uploads
	if err := s.queue().WaitForRoom(s.ctx); err != nil {
		return err
	}
	switch total := uploads.sinceMark.Load() + int64(t.buffer.size); {
	case total > 2*stagingWindow+stagingChunk:
		return t.awaitEarlierWork(hazard.Write)
	case total > stagingWindow:
		return s.queue().Wait(s.ctx, uploads.mark.Load())
	}
	return nil
}

// wait waits for an operation of the stream, unless it is under a claim and the stream has stalled.
func (t *transfer) wait(seq uint64) error {
	s := t.stream
	switch {
	case t.claim == nil:
		return s.queue().Wait(s.ctx, seq)
	case t.isStalled:
		return nil
	}
	finished, err := s.queue().WaitUnlessStalled(s.ctx, seq)
	t.isStalled = !finished
	return err
}

func (t *transfer) submit(op hazard.Op, enqueue func(driver.Queue, uint64) error) error {
	op.Name, op.Claim, op.HasRoom = t.op, t.claim, t.claim != nil
	return t.stream.submitOp(&op, enqueue)
}

func (t *transfer) copy(dst *Buffer, dstOffset int, src *Buffer, srcOffset, size int) error {
	defer runtime.KeepAlive(dst)
	defer runtime.KeepAlive(src)
	node := driver.Node{Dst: dst.span(dstOffset, size), Src: src.span(srcOffset, size)}
	accesses := []hazard.Access{dst.access(dstOffset, size, hazard.Write), src.access(srcOffset, size, hazard.Read)}
	return t.submit(hazard.Op{Accesses: accesses}, node.Queue)
}

// upload queues the next chunk of the buffer.
func (t *transfer) upload(chunk []byte) error {
	s := t.stream
	if err := s.state.pooled.uploads.admitBy(t.wait, s, len(chunk), stagingWindow); err != nil {
		return err
	}
	staged, err := s.Device().allocPinned(s.ctx, len(chunk))
	if err != nil {
		return err
	}
	defer staged.Free()
	copy(staged.pinnedBytes(), chunk) // nothing else can be using it yet
	if err := t.copy(t.buffer, t.uploaded, staged, 0, len(chunk)); err != nil {
		return err
	}
	t.uploaded += len(chunk)
	return nil
}

// spoilIfTorn marks the buffer of an upload that failed part of the way, as a fault would, and returns the cause.
func (t *transfer) spoilIfTorn(cause error) error {
	if cause == nil || t.uploaded == 0 {
		return cause
	}
	// The cause goes in as text, or a later reader would take itself for cancelled.
	torn := &hazard.PartlyQueued{Err: fmt.Errorf("it ended after %d of %d bytes: %s", t.uploaded, t.buffer.size, cause.Error())}
	op := hazard.Op{Accesses: []hazard.Access{t.access(hazard.Write | hazard.Private)}, Quiet: true}
	_ = t.submit(op, func(driver.Queue, uint64) error { return torn }) // if it is refused, the buffer is freed or lost
	return cause
}

// arrivingChunk is pinned memory that an operation of a download fills.
type arrivingChunk struct {
	*Buffer
	seq uint64
}

// download passes the buffer to take a chunk at a time, while the next is on its way. It calls queued once it has
// queued them all.
func (t *transfer) download(queued func(), take func(chunk []byte) error) error {
	var arriving []arrivingChunk
	defer func() {
		for _, chunk := range arriving {
			chunk.Free()
		}
	}()
	takeFirst := func() error {
		chunk := arriving[0]
		arriving = arriving[1:]
		defer chunk.Free()
		return chunk.lend(t.stream.ctx, hazard.Read, take)
	}
	for offset := 0; offset < t.buffer.size; offset += stagingChunk {
		if len(arriving) == 2 {
			err := t.wait(arriving[0].seq)
			if err == nil && !t.isStalled {
				err = takeFirst()
			}
			if err != nil {
				return err
			}
		}
		chunk, err := t.fetch(offset)
		if err != nil {
			return err
		}
		arriving = append(arriving, chunk)
	}
	queued()
	for len(arriving) > 0 {
		if err := takeFirst(); err != nil {
			return err
		}
	}
	return nil
}

// fetch queues the copy of the chunk at offset, for the caller to free.
func (t *transfer) fetch(offset int) (arrivingChunk, error) {
	s := t.stream
	staged, err := s.Device().allocPinned(s.ctx, min(stagingChunk, t.buffer.size-offset))
	if err != nil {
		return arrivingChunk{}, err
	}
	var point hazard.Point
	if err = t.copy(staged, 0, t.buffer, offset, staged.size); err == nil {
		point, err = s.queue().Mark()
	}
	if err != nil {
		staged.Free()
		return arrivingChunk{}, err
	}
	return arrivingChunk{staged, point.Seq()}, nil
}
