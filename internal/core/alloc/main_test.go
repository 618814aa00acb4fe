package alloc

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	SeedProperties()
	m.Run()
}

type extent struct{ begin, end uint64 }

func (e extent) Address() uint64            { return e.begin }
func (e extent) size() int                  { return int(e.end - e.begin) }
func (e extent) overlaps(other extent) bool { return e.begin < other.end && other.begin < e.end }

func extentOf(b *Block) extent { return extent{b.address, b.address + uint64(b.size)} }

func extentOfSpan(s driver.Span) extent {
	begin := s.Memory.Address() + uint64(s.Offset)
	return extent{begin, begin + uint64(s.Size)}
}

const testPage = 2 * mib

var errBroken = errors.New("the driver is broken")

// fakeSource counts addresses, and panics at a call that a driver would refuse.
type fakeSource struct {
	capacity, used int
	next           uint64
	calls          int
	ranges         int
	pages          map[uint64]bool // mapped ones, by address
	failures       []error         // of the next calls that take memory
	onRelease      func(extent)
}

func (s *fakeSource) MemoryInfo() (free, total int, err error) {
	return s.capacity - s.used, s.capacity, nil
}

func (s *fakeSource) take(size int) error {
	s.calls++
	if len(s.failures) > 0 {
		err := s.failures[0]
		s.failures = s.failures[1:]
		if err != nil {
			return err
		}
	}
	if s.used+size > s.capacity {
		return driver.ErrOutOfMemory
	}
	s.used += size
	return nil
}

func (s *fakeSource) release(e extent) {
	s.calls, s.used = s.calls+1, s.used-e.size()
	if s.onRelease != nil {
		s.onRelease(e)
	}
}

func (s *fakeSource) addresses(size int) extent {
	begin := max(s.next, testPage)
	s.next = begin + uint64(roundUp(size, testPage))
	return extent{begin, begin + uint64(size)}
}

func (s *fakeSource) Alloc(size int) (driver.Memory, error) {
	if err := s.take(size); err != nil {
		return nil, err
	}
	return s.addresses(size), nil
}

func (s *fakeSource) Free(m driver.Memory) error {
	s.release(m.(extent))
	return nil
}

func (s *fakeSource) PageSize() int { return testPage }

func (s *fakeSource) Reserve(size int) (driver.Memory, error) {
	s.calls, s.ranges = s.calls+1, s.ranges+1
	return s.addresses(size), nil
}

func (s *fakeSource) Unreserve(m driver.Memory) error {
	for page := range s.pages {
		if m.(extent).overlaps(extent{page, page + 1}) {
			panic("a range was given back with pages mapped")
		}
	}
	s.calls, s.ranges = s.calls+1, s.ranges-1
	return nil
}

func (s *fakeSource) mark(span driver.Span, mapped bool) {
	e := extentOfSpan(span)
	if span.Size <= 0 || (span.Offset|span.Size)%testPage != 0 || e.end > span.Memory.(extent).end {
		panic(fmt.Sprintf("%+v is not whole pages of its range", span))
	}
	for page := e.begin; page < e.end; page += testPage {
		if s.pages[page] == mapped {
			panic(fmt.Sprintf("page %#x was already mapped or unmapped", page))
		}
		s.pages[page] = true
		if !mapped {
			delete(s.pages, page)
		}
	}
}

func (s *fakeSource) Map(span driver.Span) error {
	err := s.take(span.Size)
	if err == nil {
		s.mark(span, true)
	}
	return err
}

func (s *fakeSource) Unmap(span driver.Span) error {
	s.mark(span, false)
	s.release(extentOfSpan(span))
	return nil
}

type fakeStream struct{ issued, finished uint64 }

func (s *fakeStream) Finished(seq uint64) bool { return seq <= s.finished }

func (s *fakeStream) Wait(ctx context.Context, seq uint64) error {
	if !s.Finished(seq) && ctx.Err() != nil {
		return ctx.Err()
	}
	s.finished = max(s.finished, seq)
	return nil
}

// work queues an operation.
func (s *fakeStream) work() Use {
	s.issued++
	return Use{s, s.issued}
}

// rig is an allocator over a fake source, with one stream.
type rig struct {
	*Allocator
	source *fakeSource
	stream *fakeStream
	cache  *Cache
}

func newRig(capacity int, conf string) *rig {
	r := &rig{source: &fakeSource{capacity: capacity, pages: map[uint64]bool{}}, stream: &fakeStream{}}
	r.Allocator = New(r.source, Config{Capacity: capacity})
	r.cache = r.DefaultPool().Cache(r.stream, 0)
	r.apply(conf)
	return r
}

func (r *rig) apply(conf string) {
	if err := r.Configure(Must(r.Settings().Apply(conf))); err != nil {
		panic(err)
	}
}

func (r *rig) get(size int) *Block { return Must(r.Alloc(context.Background(), r.cache, size)) }

func (r *rig) refusal(size int) *Exhausted {
	exhausted, _ := errors.AsType[*Exhausted](ErrorOf(r.Alloc(context.Background(), r.cache, size)))
	return exhausted
}

func (r *rig) put(blocks ...*Block) {
	for _, b := range blocks {
		r.Free(b, nil)
	}
}

func (r *rig) now(q Quantity) int { return int(r.Stats().Of[q][All].Current) }
