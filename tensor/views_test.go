package tensor_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestViews(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		x := count(s, dtype.I32, 2, 3)
		want(t, s, x.T(), "i32[3 2]", 0, 3, 1, 4, 2, 5)
		want(t, s, x.Slice(-1, 1, 3), "i32[2 2]", 1, 2, 4, 5)
		want(t, s, x.SliceStep(1, 0, 3, 2).Select(0, 1), "i32[2]", 3, 5)
		want(t, s, x.Slice(0, 2, 2), "i32[0 3]")
		want(t, s, x.Reshape(-1, 1, 2).Permute(2, 0, 1), "i32[2 3 1]", 0, 2, 4, 1, 3, 5)
		want(t, s, x.Select(1, 2).Unsqueeze(-1).Expand(2, 2), "i32[2 2]", 2, 2, 5, 5)
		if Must(x.Select(0, 1).Buffer()).Address() != Must(x.Buffer()).Address()+12 {
			t.Error("a view does not share its tensor's memory")
		}
	})
}

// A chain of views of 0, 1, 2... holds its own offsets, which its strides predict. Reading it,
// reshaping it and writing through it must all agree with them.
func TestChainsOfViews(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		do(t, func(s *tensor.Scope) {
			shape := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 3, 4, 6}), 1, 5).Draw(t, "shape")
			shape[len(shape)-1] *= rapid.SampledFrom([]int{1, 35}).Draw(t, "stretch")
			base := count(s, rapid.SampledFrom([]dtype.DType{dtype.F32, dtype.I64}).Draw(t, "type"), shape...)
			x, first := base, 0
			for range 4 {
				axis := rapid.IntRange(0, x.Rank()-1).Draw(t, "axis")
				if rapid.Bool().Draw(t, "transpose") {
					x = x.Transpose(axis, -1)
					continue
				}
				begin := rapid.IntRange(0, x.Dim(axis)/2).Draw(t, "begin")
				first += begin * x.Strides()[axis]
				x = x.SliceStep(axis, begin, x.Dim(axis), rapid.IntRange(1, 2).Draw(t, "step"))
			}
			offsets := []float64{float64(first)}
			for axis, stride := range x.Strides() {
				var next []float64
				for _, offset := range offsets {
					for i := range x.Dim(axis) {
						next = append(next, offset+float64(i*stride))
					}
				}
				offsets = next
			}
			if got := values(t, s, x); !slices.Equal(got, offsets) {
				t.Fatalf("the view holds %v, want %v", got, offsets)
			}
			if y := x.Reshape(rapid.SampledFrom([]int{1, 2, 3}).Draw(t, "rows"), -1, x.Dim(-1)); y.Err() == nil && !slices.Equal(values(t, s, y), offsets) {
				t.Fatalf("reshaping to %v changed the elements", y.Shape())
			}

			expected := values(t, s, base)
			for _, offset := range offsets {
				expected[int(offset)] = -1 - offset
			}
			s.Into(x).Sub(tensor.Scalar(-1), x)
			if got := values(t, s, base); !slices.Equal(got, expected) {
				t.Fatalf("writing through the view left %v, want %v", got, expected)
			}
		})
	})
}
