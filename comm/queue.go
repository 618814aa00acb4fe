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
