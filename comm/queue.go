package comm

import (
	"context"

	"github.com/accel/accel"
	"github.com/accel/accel/tensor"
)

// A call in host memory goes a segment at a time, each with the same range of every block. That bounds the pinned
// memory of a device's rank, and keeps every message far below MPI's limit of 2^31 bytes.
const (
	segmentSize    = 16 << 20
	minSegmentPart = 64 << 10
)

// arrange queues the call on contiguous tensors that lie apart, which may be temporary copies.
func (c *call) arrange(t *tensor.Scope) error {
	dst, src := c.dst, c.src
	to, err := bytesOf(dst)
	if err != nil {
		return err
	}
	from := to
	if !c.inPlace {
		if from, err = bytesOf(src); err != nil {
			return err
		}
	}
	unfit := func(x *tensor.Tensor) bool {
		return x != nil && (!x.IsContiguous() || x.IsPinned() && c.group.deviceComm != nil)
	}
	scattered := unfit(dst)
	gathered := unfit(src) || !c.inPlace && overlap(to, from)
	if !scattered && !gathered {
		return c.queue(t.Stream(), to, from)
	}
	return tensor.Do(t.Stream(), func(t *tensor.Scope) {
		if gathered {
			c.src = t.Copy(t.Empty(src.DType(), src.Shape()...), src)
		}
		if c.inPlace {
			c.dst = c.src
		} else if scattered {
			c.dst = t.Empty(dst.DType(), dst.Shape()...)
		}
		if t.Err() == nil {
			t.Fail(c.arrange(t))
		}
		if scattered {
			t.Copy(dst, c.dst)
		}
	})
}

func bytesOf(x *tensor.Tensor) (*accel.Buffer, error) {
	if x == nil {
		return nil, nil
	}
	return x.Buffer()
}

func overlap(a, b *accel.Buffer) bool {
	return a != nil && b != nil && a.IsPinned() == b.IsPinned() &&
		a.Address() < b.Address()+uint64(b.Size()) && b.Address() < a.Address()+uint64(a.Size())
}

// queue takes nil for an absent operand.
func (c *call) queue(s *accel.Stream, dst, src *accel.Buffer) error {
	reachable := func(b *accel.Buffer) bool { return b == nil || b.IsPinned() || b.Device().SharesHostMemory() }
	switch {
	case c.isAlone() && (dst == nil || src == nil || c.inPlace):
		return nil
	case c.isAlone():
		return s.Copy(dst, src)
	case c.group.deviceComm != nil:
		return c.queueOnLibrary(s, dst, src)
	case reachable(dst) && reachable(src):
		return c.runOnHost(s, dst, src, c.runWhole)
	}
	for offset := 0; offset == 0 || offset < c.blockSize(); offset += c.segmentPart() {
		if err := c.stage(s, dst, src, offset); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) blockSize() int { return max(c.sends.size(), c.receives.size()) }

// segmentPart returns the bytes of each block that are in one segment, which is the same on every rank.
func (c *call) segmentPart() int {
	return max(segmentSize/max(c.reads, c.writes, 1)&^(alignment-1), minSegmentPart)
}

// partAt returns the bytes of a block that are in the segment at an offset.
func (c *call) partAt(offset int, l extent) int { return min(max(l.size()-offset, 0), c.segmentPart()) }

// uses lists the operands that are present.
func (c *call) uses(dst, src *accel.Buffer) []accel.Use {
	uses := make([]accel.Use, 0, 2)
	if dst != nil {
		uses = append(uses, accel.Use{Buffer: dst, Reads: c.inPlace, Writes: true})
	}
	if src != nil && !c.inPlace {
		uses = append(uses, accel.Use{Buffer: src, Reads: true})
	}
	return uses
}

// runOnHost takes the next ticket for work, which is lent the bytes of those.
func (c *call) runOnHost(s *accel.Stream, dst, src *accel.Buffer, work accel.HostFunc) error {
	sequencer := &c.group.sequencer
	c.ticket = sequencer.issued
	err := s.RunOnHost(c.name, work, c.uses(dst, src)...)
	if err == nil {
		sequencer.take()
	}
	return err
}

// lent sorts out what runOnHost lends.
func (c *call) lent(bytes [][]byte) (dst, src []byte) {
	if c.writes > 0 {
		dst = bytes[0]
	}
	if c.reads > 0 {
		src = bytes[len(bytes)-1]
	}
	return dst, src
}

// runWhole goes on after a spoiled segment, as a rank that stages each one does.
func (c *call) runWhole(ctx context.Context, bytes [][]byte, inputFault error) (first error) {
	g := c.group
	defer g.failWith(ctx)()
	if err := g.acquire(c.ticket); err != nil {
		return err
	}
	defer g.release()
	dst, src := c.lent(bytes)
	for offset := 0; offset == 0 || offset < c.blockSize(); offset += c.segmentPart() {
		e := exchange{
			link: &g.link, call: c,
			in:  blocks{cut(src, offset, len(src)), c.sends.size(), c.partAt(offset, c.sends)},
			out: blocks{cut(dst, offset, len(dst)), c.receives.size(), c.partAt(offset, c.receives)},
		}
		if err := e.run(c.ranks(offset), inputFault); err != nil && g.Err() != nil {
			return g.Err()
		} else if first == nil {
			first = err
		}
	}
	return first
}

// stage queues one segment of tensors that the host cannot reach, by way of pinned memory.
func (c *call) stage(s *accel.Stream, dst, src *accel.Buffer, offset int) (err error) {
	g := c.group
	in := c.partAt(offset, c.sends)
	out := c.partAt(offset, c.receives)
	var stagedIn, stagedOut *accel.Buffer
	if c.reads > 0 {
		if stagedIn, err = g.staging.borrow(s, 0, in*c.reads); err != nil {
			return err
		}
	}
	if c.inPlace {
		stagedOut = stagedIn
	} else if c.writes > 0 {
		if stagedOut, err = g.staging.borrow(s, 1, out*c.writes); err != nil {
			return err
		}
	}
	if err := copyBlocks(s, c.reads, in, place{stagedIn, 0, in}, place{src, offset, c.sends.size()}); err != nil {
		return err
	}
	ticket := g.sequencer.issued
	err = c.runOnHost(s, stagedOut, stagedIn, func(ctx context.Context, bytes [][]byte, inputFault error) error {
		defer g.failWith(ctx)()
		if err := g.acquire(ticket); err != nil {
			return err
		}
		defer g.release()
		dst, src := c.lent(bytes)
		e := exchange{&g.link, c, blocks{src, in, in}, blocks{dst, out, out}}
		return e.run(c.ranks(offset), inputFault)
	})
	if err != nil {
		return err
	}
	return copyBlocks(s, c.writes, out, place{dst, offset, c.receives.size()}, place{stagedOut, 0, out})
}

// place is where blocks lie in a buffer.
type place struct {
	buffer       *accel.Buffer
	offset, step int
}

func copyBlocks(s *accel.Stream, count, length int, dst, src place) error {
	if dst.step == length && src.step == length {
		count, length = min(count, 1), count*length
	}
	for i := 0; i < count && length > 0; i++ {
		to, err := dst.buffer.View(dst.offset+i*dst.step, length)
		if err != nil {
			return err
		}
		from, err := src.buffer.View(src.offset+i*src.step, length)
		if err != nil {
			return err
		}
		if err := s.Copy(to, from); err != nil {
			return err
		}
	}
	return nil
}

// staging is a group's pinned memory. Every call reuses it, so that it does not grow with the calls in flight.
type staging struct {
	buffers [2]*accel.Buffer
	stream  *accel.Stream // the last to use them
}

func (st *staging) borrow(s *accel.Stream, which, size int) (_ *accel.Buffer, err error) {
	if st.stream != nil && !st.stream.Equal(s) && s.WaitStream(st.stream) != nil {
		st.free() // that stream is closed
	}
	st.stream = s
	b := &st.buffers[which]
	if *b == nil || (*b).Size() < size {
		(*b).Free()
		if *b, err = s.Device().AllocPinned(context.Background(), max(size, min(2*(*b).Size(), segmentSize))); err != nil {
			return nil, err
		}
	}
	return (*b).View(0, size)
}

func (st *staging) free() {
	st.buffers[0].Free()
	st.buffers[1].Free()
	*st = staging{}
}
