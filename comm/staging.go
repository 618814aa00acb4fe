package comm

import (
	"context"

	"github.com/accel/accel"
)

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
