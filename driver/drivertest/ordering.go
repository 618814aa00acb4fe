package drivertest

import "github.com/accel/accel"

var orderingCases = []testCase{
	{"ordering/read-after-write", func(t *trial) {
		b := t.filled(t.s, 1000, 1)
		t.delay(t.s)
		t.ok(step(t.s, b, 2, 0))
		t.holds("a read on another stream", t.stream(t.dev), b, 2)
	}},

	{"ordering/write-after-read", func(t *trial) {
		b := t.filled(t.s, 1000, 1)
		copied := t.alloc(t.s, 4000)
		t.delay(t.s)
		t.ok(t.s.Copy(copied, b))
		t.ok(step(t.stream(t.dev), b, 0, 9))
		t.holds("a copy from before the write", t.s, copied, 1)
	}},

	{"ordering/write-after-write", func(t *trial) {
		b := t.filled(t.s, 1000, 1)
		other := t.stream(t.dev)
		t.delay(t.s)
		t.ok(t.s.Fill(b, []byte{0}))
		t.ok(other.Fill(b, bytesOf([]int32{3})))
		t.ok(t.s.Synchronize(t.ctx))
		t.holds("the later write", other, b, 3)
	}},

	{"ordering/no-needless-waits", func(t *trial) {
		b := t.filled(t.s, 2000, 1)
		shared := t.filled(t.s, 1000, 4)
		other := t.stream(t.dev)
		before := t.dev.StreamStats().InsertedWaits
		t.delay(t.s)
		t.ok(t.s.Copy(must(b.View(0, 4000)), shared))
		t.ok(other.Copy(must(b.View(4000, 4000)), shared))
		equal(t, "waits for shared reads and disjoint writes", t.dev.StreamStats().InsertedWaits, before)
		t.holds("both halves", t.s, b, 4)
	}},

	// A side stream still reads, through a view, a buffer that is freed and allocated again.
	{"ordering/freed-while-in-use", func(t *trial) {
		b := t.filled(t.s, 1000, 6)
		copied := t.filled(t.s, 500, 0)
		side := t.stream(t.dev)
		t.delay(side)
		t.ok(side.Copy(copied, must(b.View(2000, 2000))))
		b.Free()
		t.ok(t.s.Fill(t.alloc(t.s, 4000), []byte{0xff}))
		t.holds("the side stream's copy", side, copied, 6)
	}},

	// A block is reused while its stream still reads it, and then written on another.
	{"ordering/reused-block", func(t *trial) {
		copied := t.filled(t.s, 1000, 0)
		b := t.filled(t.s, 1000, 6)
		side := t.stream(t.dev)
		t.delay(t.s)
		t.ok(t.s.Copy(copied, b))
		b.Free()
		t.ok(side.Fill(t.alloc(t.s, 4000), []byte{0xff}))
		t.holds("the copy from the block's last owner", t.s, copied, 6)
	}},

	{"ordering/strict", func(t *trial) {
		b := t.filled(t.s, 10, 1)
		second := t.stream(t.dev)
		third := t.stream(t.dev)
		t.dev.SetStrict(true)
		t.ok(step(t.s, b, 2, 0))
		t.fails(second.Fill(b, []byte{0}), accel.ErrRace, "Step on "+t.s.String(), "Stream.Fill on "+second.String(), "trial.go:", "ordering.go:")
		t.ok(second.WaitStream(t.s))
		t.ok(third.WaitStream(second))
		t.ok(step(third, b, 1, 1))
		t.ok(third.Synchronize(t.ctx))
		t.holds("work ordered by hand", second, b, 3)
	}},
}
