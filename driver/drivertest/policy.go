package drivertest

import (
	"errors"

	"github.com/accel/accel"
)

// usePolicy starts a case from an empty cache, or skips it on a device with no virtual memory.
func (t *trial) usePolicy(settings accel.AllocatorSettings) {
	old := t.dev.AllocatorSettings()
	t.later(func() { _ = t.dev.SetAllocatorSettings(old) }) // it was accepted before
	if t.dev.SetAllocatorSettings(accel.AllocatorSettings{Policy: accel.PagedPolicy}) != nil || t.dev.AllocatorReport().Policy != accel.PagedPolicy {
		t.skip("it needs virtual memory")
	}
	t.ok(t.dev.SetAllocatorSettings(settings))
	t.ok(t.dev.EmptyCache(t.ctx))
}

func (t *trial) reserved() int { return int(t.dev.MemoryStats().ReservedBytes.All.Current) }

// tagged returns a buffer whose every int32 is being set to tag.
func (t *trial) tagged(s *accel.Stream, size int, tag int32) *accel.Buffer {
	b := t.alloc(s, size)
	t.ok(s.Fill(b, bytesOf([]int32{tag})))
	return b
}

var paged = accel.AllocatorSettings{Policy: accel.PagedPolicy}

var policyCases = []testCase{
	{"memory/cap", func(t *trial) {
		old := t.dev.AllocatorSettings()
		t.later(func() { _ = t.dev.SetAllocatorSettings(old) }) // it was accepted before
		t.ok(t.dev.EmptyCache(t.ctx))
		t.ok(t.dev.SetMemoryFraction(min(float64(t.reserved()+100*mib)/float64(t.dev.Properties().TotalMemory), 1)))
		t.alloc(t.s, 40*mib).Free()
		t.alloc(t.s, 70*mib)
		oom, ok := errors.AsType[*accel.OutOfMemoryError](errorOf(t.s.Alloc(70 * mib)))
		t.require(ok && oom.Reserved <= oom.Limit, "passing the cap gave %+v", oom)
	}},

	// A copy, a fill and a kernel each run over pages that were mapped in different calls.
	{"paging/growth", func(t *trial) {
		t.usePolicy(paged)
		before := t.reserved()
		var b *accel.Buffer
		for _, size := range []int{3 * mib, 5 * mib, 8 * mib} {
			b.Free()
			b = t.tagged(t.s, size, 3)
		}
		t.require(t.reserved()-before < 16*mib, "growing a buffer to 8 MiB took %d bytes", t.reserved()-before)
		t.ok(step(t.s, b, 2, 1))
		other := t.alloc(t.s, b.Size())
		t.ok(t.s.Copy(other, b))
		t.holds("the copy", t.s, other, 7)
	}},

	// Some of the pages that one call mapped are unmapped and mapped again, while their neighbours are at work.
	{"paging/holes", func(t *trial) {
		t.usePolicy(paged)
		t.alloc(t.s, 14*mib).Free()
		left := t.tagged(t.s, 3*mib, 1)
		middle := t.alloc(t.s, 8*mib)
		right := t.tagged(t.s, 3*mib, 2)
		address := middle.Address()
		before := t.reserved()
		t.delay(t.s)
		t.ok(step(t.s, right, 1, 1))
		middle.Free()
		t.ok(t.dev.EmptyCache(t.ctx))
		if t.reserved() == before {
			t.skip("its pages are larger than 4 MiB")
		}
		middle = t.tagged(t.s, 8*mib, 4)
		equal(t, "the address of the hole", middle.Address(), address)
		t.holds("the buffer before the hole", t.s, left, 1)
		t.holds("the buffer in the hole", t.s, middle, 4)
		t.holds("the buffer after the hole", t.s, right, 3)
	}},

	{"paging/between-streams", func(t *trial) {
		t.usePolicy(paged)
		other := t.stream(t.dev)
		first := t.alloc(t.s, 8*mib)
		t.delay(t.s)
		t.ok(t.s.Fill(first, []byte{0xff}))
		first.Free()
		early := t.tagged(other, 8*mib, 5)
		t.ok(t.s.Synchronize(t.ctx))
		t.holds("a buffer made while another stream was busy", other, early, 5)
		early.Free()
		before := t.reserved()
		t.alloc(t.stream(t.dev), 8*mib)
		equal(t, "reserved bytes after a third stream has allocated", t.reserved(), before)
	}},

	{"paging/expandable-segments", func(t *trial) {
		t.usePolicy(accel.AllocatorSettings{Policy: accel.PyTorchPolicy, ExpandableSegments: true})
		churn(t)
	}},

	// The other cases never ask a driver with virtual memory for a plain allocation.
	{"paging/off", func(t *trial) {
		t.usePolicy(accel.AllocatorSettings{Policy: accel.PyTorchPolicy})
		churn(t)
	}},
}
