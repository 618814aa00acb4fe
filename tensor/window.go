package tensor

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/ops"
)

// windowLimit keeps the arithmetic of a window from overflowing.
const windowLimit = 1<<31 - 1

func areWindowSizes(sizes ...int) bool {
	return slices.Min(sizes) >= 0 && slices.Max(sizes) <= windowLimit
}

// window is a convolution's or a pooling's, along one axis. A stride or dilation of zero means 1.
type window struct {
	taps, stride, padding, dilation int
	overhangs                       bool // the last step may reach beyond the padding, if it starts before that
}

// slide returns the steps that a window takes along an axis of x, and fails if there is none.
func (t *Scope) slide(x *Tensor, axis int, w window) ops.Slide {
	s := ops.Slide{Length: x.Dim(axis), Taps: w.taps, Stride: cmp.Or(w.stride, 1), Padding: w.padding, Dilation: cmp.Or(w.dilation, 1)}
	room := s.Length + 2*s.Padding
	if w.overhangs {
		room += s.Stride - 1
	}
	if room == 0 || s.Taps-1 > (room-1)/s.Dilation {
		t.failf("%d taps, %d apart, do not fit in %s with a padding of %d", s.Taps, s.Dilation, x.describe(), s.Padding)
		return s
	}
	s.Steps = (room-s.Reach(1))/s.Stride + 1
	if w.overhangs && (s.Steps-1)*s.Stride >= s.Length+s.Padding {
		s.Steps--
	}
	return s
}
