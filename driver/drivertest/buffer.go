package drivertest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/accel/accel"
)

var bufferCases = []testCase{
	{"buffer/round-trip", func(t *trial) {
		for _, size := range []int{0, 1, 511, 4097, 1 << 20, 1<<20 + 1, 19<<20 + 3} {
			data := noise(size, 1)
			same(t, fmt.Sprint(size, " bytes"), download[byte](t, t.s, upload(t, t.s, data)), data)
		}
	}},

	{"buffer/upload-is-finished-with-its-slice", func(t *trial) {
		data := noise(3<<20, 2)
		t.delay(t.s)
		b := upload(t, t.s, data)
		clear(data)
		same(t, "the upload", download[byte](t, t.s, b), noise(3<<20, 2))
	}},

	{"buffer/views", func(t *trial) {
		want := noise(1000, 3)
		b := upload(t, t.s, want)
		view := must(must(b.View(100, 500)).View(3, 77))
		equal(t, "a view's address", view.Address(), b.Address()+103)
		t.ok(t.s.Copy(view, must(b.View(901, 77))))
		copy(want[103:180], want[901:])
		same(t, "after a copy between views", download[byte](t, t.s, b), want)
		t.fails(t.s.Copy(view, must(b.View(150, 77))), accel.ErrOverlap)
		t.fails(errorOf(b.View(999, 2)), accel.ErrInvalid, "999", "1000")
	}},

	{"buffer/fill", func(t *trial) {
		const size = 1<<20 + 4096
		for _, b := range []*accel.Buffer{t.alloc(t.s, size), t.pinned(size)} {
			for _, width := range []int{1, 2, 4, 8} {
				pattern := noise(width, 4)
				want := noise(size, 5)
				t.ok(t.s.Upload(b, want))
				t.ok(t.s.Fill(must(b.View(3*width, size-8*width)), pattern))
				copy(want[3*width:], bytes.Repeat(pattern, size/width-8))
				same(t, fmt.Sprint("a pattern of ", width), download[byte](t, t.s, b), want)
			}
		}
	}},

	{"buffer/pinned", func(t *trial) {
		want := noise(70000, 6)
		in := t.pinned(len(want))
		device := t.alloc(t.s, len(want))
		out := t.pinned(len(want))
		last := t.pinned(len(want))
		t.require(in.IsPinned() && must(in.View(1, 1)).IsPinned() && !device.IsPinned(), "IsPinned is wrong")
		t.ok(in.WritePinned(t.ctx, func(b []byte) error {
			copy(b, want)
			return nil
		}))
		t.delay(t.s)
		t.ok(t.s.Copy(device, in))
		t.ok(t.s.Copy(out, device))
		t.ok(t.s.Copy(last, out))
		t.ok(in.WritePinned(t.ctx, func(b []byte) error {
			clear(b)
			return nil
		})) // waits for the first copy
		t.ok(last.ReadPinned(t.ctx, func(got []byte) error {
			same(t, "the bytes that came back", got, want)
			t.fails(t.s.Copy(last, device), accel.ErrBusy)
			return nil
		}))
	}},

	{"buffer/copy-between-devices", func(t *trial) {
		other := t.stream(t.otherDevice())
		want := noise(2<<20+5, 7)
		for _, s := range []*accel.Stream{t.s, other} {
			t.delay(t.s)
			src := upload(t, t.s, want)
			dst := t.alloc(other, len(want))
			t.ok(s.Copy(dst, src))
			t.ok(t.s.Fill(src, []byte{0}))
			same(t, "a copy on "+s.String(), download[byte](t, other, dst), want)
		}
	}},

	{"buffer/use-after-free", func(t *trial) {
		b := t.filled(t.s, 8, 1)
		live := t.filled(t.s, 8, 2)
		view := must(b.View(0, 32))
		b.Free()
		b.Free()
		for _, err := range []error{step(t.s, view, 1, 1), t.s.Copy(live, b), t.s.Fill(b, []byte{1}), t.s.Upload(view, make([]byte, 32))} {
			t.fails(err, accel.ErrFreed)
		}
		same(t, "another buffer", download[int32](t, t.s, live), slices.Repeat([]int32{2}, 8))
	}},
}
