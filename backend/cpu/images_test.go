package cpu_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

func both(n int) [2]int { return [2]int{n, n} }

// pairOf returns two numbers from least to most.
func pairOf(r *rand.Rand, least, most int) [2]int {
	return [2]int{least + r.IntN(most-least+1), least + r.IntN(most-least+1)}
}

func TestConv2DMatchesThePortableKernel(t *testing.T) {
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range floatTypes {
			// Batches, groups, a group's inputs and outputs, height, width, taps, stride and padding
			for _, size := range [][9]int{
				{2, 1, 3, 8, 19, 23, 3, 1, 1}, {3, 1, 121, 7, 5, 5, 3, 1, 1}, {1, 1, 2, 9, 9, 150, 7, 2, 3}, {70, 2, 5, 3, 1, 1, 1, 1, 0},
				{1, 2, 2, 490, 2, 3, 1, 1, 0}, {1, 1, 2, 2, 25, 27, 25, 1, 0}, {2, 1, 1031, 2, 3, 7, 1, 2, 0}, {1, 1, 2, 7, 2, 2, 2, 1, 9},
				{1, 2, 1, 1, 40, 140, 3, 1, 1}, {2, 45, 1, 2, 7, 7, 3, 2, 1}, {1, 2, 1, 1, 30, 30, 2, 5, 0},
			} {
				batches, groups, inputs, outputs, taps := size[0], size[1], size[2], size[3], size[6]
				x := wholeNumbers(s, element, batches, groups*inputs, size[4], size[5])
				weight, bias := wholeNumbers(s, element, groups*outputs, inputs, taps, taps), wholeNumbers(s, element, groups*outputs)
				all = append(all, s.Conv2D(x, weight, bias, tensor.Conv2DOptions{Stride: both(size[7]), Padding: both(size[8]), Groups: groups}))
			}
		}
		for dilation := 150; dilation <= 190; dilation += 40 { // on either side of what a stage has room for
			x, weight := wholeNumbers(s, dtype.F32, 1, 9, 400), wholeNumbers(s, dtype.F32, 1, 1, 2, 3)
			all = append(all, s.Conv2D(x, weight, nil, tensor.Conv2DOptions{Dilation: [2]int{5, dilation}, Stride: [2]int{3, 1}}))
		}
		r := rand.New(rand.NewPCG(1, 2))
		for i := range 100 {
			element, groups, inputs, taps := floatTypes[i%len(floatTypes)], 1+r.IntN(3), 1+r.IntN(5), pairOf(r, 1, 4)
			options := tensor.Conv2DOptions{Stride: pairOf(r, 1, 3), Padding: pairOf(r, 0, 3), Dilation: pairOf(r, 1, 3), Groups: groups}
			x := wholeNumbers(s, element, 1+r.IntN(3), groups*inputs, 10+r.IntN(5), 10+r.IntN(30))
			all = append(all, s.Conv2D(x, wholeNumbers(s, element, groups*(1+r.IntN(9)), inputs, taps[0], taps[1]), nil, options))
		}
		return all
	})
}

// A run of pixels that is copied as one holds others where the padding should be.
func TestAnInfinityReachesOnlyItsOwnPixels(t *testing.T) {
	nearPortable(t, 0, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range floatTypes {
			x := s.Full(element, 1, 2, 2, 9, 9)
			s.Copy(x.Select(1, 1).Select(1, 4).Select(1, 8), tensor.Scalar(math.Inf(1)))
			for groups := 1; groups <= 2; groups++ {
				weight := s.Full(element, 1, 8, 2/groups, 3, 3)
				all = append(all, s.Conv2D(x, weight, nil, tensor.Conv2DOptions{Padding: both(1), Groups: groups}))
			}
		}
		return all
	})
}

func TestPoolingMatchesThePortableKernel(t *testing.T) {
	nearPortable(t, 0, func(s *tensor.Scope) (all []*tensor.Tensor) {
		r := rand.New(rand.NewPCG(1, 2))
		shapes := [][]int{{1, 40, 9, 9}, {2, 1, 45, 300}, {1, 3, 17, 33}}
		for i := range 24 {
			x, size, ceil := withNaNs(s, r, floatTypes[i%len(floatTypes)], 500, shapes[i%len(shapes)]...), pairOf(r, 1, 4), r.IntN(2) == 0
			stride, padding := pairOf(r, 0, 5), [2]int{r.IntN(size[0]/2 + 1), r.IntN(size[1]/2 + 1)}
			all = append(all,
				s.MaxPool2D(x, size, tensor.MaxPoolOptions{Stride: stride, Padding: padding, Dilation: pairOf(r, 1, 2), Ceil: ceil}),
				s.AvgPool2D(x, size, tensor.AvgPoolOptions{Stride: stride, Padding: padding, Ceil: ceil, ExcludePadding: r.IntN(2) == 0}))
		}
		const vast = 1<<31 - 1
		x := wholeNumbers(s, dtype.F32, 2, 3, 3)
		return append(all, s.MaxPool2D(x, both(vast), tensor.MaxPoolOptions{Stride: both(1), Padding: both(vast / 2)}))
	})
}
