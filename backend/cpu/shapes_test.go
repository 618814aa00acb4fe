package cpu_test

import (
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// These tests hold the paths that only some shapes take against the portable kernels.

var floatTypes = []dtype.DType{dtype.F32, dtype.F64, dtype.F16, dtype.BF16}

// wholeNumbers are small, so they add up exactly in any order.
func wholeNumbers(s *tensor.Scope, element dtype.DType, shape ...int) *tensor.Tensor {
	return s.Cast(s.Integers(s.Empty(dtype.I32, shape...), -2, 3), element)
}

func matchPortable(t *testing.T, compute func(*tensor.Scope) []*tensor.Tensor) {
	want := portableResults(t, compute)
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		sameResults(t, "from the portable kernel's", results(t, dev, compute), want)
	})
}

// nearPortable allows for rounding, by a tolerance that is both relative and absolute.
func nearPortable(t *testing.T, tolerance float64, compute func(*tensor.Scope) []*tensor.Tensor) {
	values := func(dev *accel.Device) (all [][]float64) {
		OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
			s.UseGenerator(accel.NewGenerator(1))
			for _, x := range compute(s) {
				all = append(all, Must(tensor.Read[float64](t.Context(), s.Stream(), s.Cast(x, dtype.F64))))
			}
		}))
		return all
	}
	want := values(Must(accel.NewAccelerator(sim.New(sim.Config{})).Device(0)))
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		for i, got := range values(dev) {
			for j, expected := range want[i] {
				isSame := got[j] == expected || math.IsNaN(got[j]) && math.IsNaN(expected)
				isNear := !math.IsInf(expected, 0) && math.Abs(got[j]-expected) <= tolerance*max(math.Abs(expected), 1)
				if !isSame && !isNear {
					t.Fatalf("element %d of result %d is %v, and the portable kernel's is %v", j, i, got[j], expected)
				}
			}
		}
	})
}

func TestProductsOfOddShapesMatchThePortableKernel(t *testing.T) {
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range []dtype.DType{dtype.F32, dtype.F16, dtype.I32, dtype.I64, dtype.U8} {
			for _, size := range [][4]int{{50, 3, 4, 5}, {3, 5, 21, 19}, {2, 9, 1, 40}, {1, 2, 8, 33_000}} {
				batches, m, n, k := size[0], size[1], size[2], size[3]
				a := wholeNumbers(s, element, batches, m, k)
				all = append(all, s.MatMul(a, wholeNumbers(s, element, k, n)), s.MatMul(a, wholeNumbers(s, element, batches, n, k).Transpose(1, 2)))
			}
		}
		return all
	})
}

// withSpecials puts a NaN, the infinities and -0 in some rows.
func withSpecials(s *tensor.Scope, x *tensor.Tensor) *tensor.Tensor {
	width := x.Shape()[1]
	for i, special := range []float64{math.NaN(), math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)} {
		at := (i*width/3 + width - 1) % width
		s.Copy(x.Select(0, max(i-1, 0)).Slice(0, at, at+1), tensor.Scalar(special))
	}
	return x
}

func TestReductionsOfEachShapeMatchThePortableKernel(t *testing.T) {
	nearPortable(t, 0, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range []dtype.DType{dtype.F32, dtype.F64, dtype.BF16, dtype.I32, dtype.I64, dtype.U8} {
			for _, shape := range [][]int{{1100, 3}, {7, 31}, {6, 32}, {261, 171}, {5, 1035}, {4, 16_390}, {700, 63}, {45, 64}} {
				x := wholeNumbers(s, element, shape...)
				if element.IsFloat() {
					x = withSpecials(s, x)
				}
				for axis := range 2 {
					all = append(all, s.Sum(x, axis), s.Max(x, axis), s.Min(x, axis), s.ArgMax(x, axis), s.ArgMin(x, axis))
				}
				spread := s.Cast(s.Integers(s.Empty(dtype.I32, shape...), 0, 30_000), element)
				all = append(all, s.ArgMax(spread, 1), s.ArgMin(spread, 1), s.Max(spread, 0), s.Min(spread, 1), s.ArgMax(spread, 0),
					s.Max(spread.T(), 0), s.ArgMin(spread.T(), 1), s.Sum(x.T(), 0))
			}
			cube := wholeNumbers(s, element, 3, 5, 11)
			all = append(all, s.Prod(cube, 1), s.Prod(cube, 2), s.Prod(s.Full(element, 1, 2, 200), 1))
		}
		return all
	})
}

func TestTransposedAndBroadcastOperandsMatchThePortableKernel(t *testing.T) {
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range []dtype.DType{dtype.F32, dtype.F64, dtype.BF16, dtype.U8} {
			random := func(shape ...int) *tensor.Tensor {
				return s.Cast(s.Integers(s.Empty(dtype.I32, shape...), 0, 100), element)
			}
			for _, shape := range [][3]int{{1, 131, 70}, {1, 3, 3001}, {1, 3001, 3}, {2, 513, 5}, {3, 13, 257}, {40, 9, 12}} {
				batches, rows, cols := shape[0], shape[1], shape[2]
				x, turned, rotated := random(batches, rows, cols), random(batches, cols, rows).Transpose(1, 2), random(rows, cols, batches).Permute(2, 0, 1)
				wide := s.Zeros(element, batches, rows, cols+1)
				s.Copy(wide.Slice(2, 1, cols+1), turned)
				all = append(all, wide, s.Clone(turned), s.Add(x, turned), s.Maximum(turned, rotated), s.Add(turned, random(cols)),
					s.Less(turned, tensor.Scalar(50)), s.Cast(turned, dtype.I32), s.Add(x, random(cols)), s.Add(x, random(rows, 1)))
			}
		}
		return all
	})
}

func TestRowsOfEachWidthMatchThePortableKernels(t *testing.T) {
	for element, tolerance := range map[dtype.DType]float64{dtype.F32: 1e-5, dtype.F64: 1e-12, dtype.F16: 2e-3, dtype.BF16: 1e-2} {
		nearPortable(t, tolerance, func(s *tensor.Scope) (all []*tensor.Tensor) {
			for _, width := range []int{1, 7, 15, 16, 33, 300, 2100} {
				rows := min(70, 9000/width)
				random := func(shape ...int) *tensor.Tensor { return s.Uniform(s.Empty(element, shape...), -3, 3) }
				x, labels := random(rows, width), s.Integers(s.Empty(dtype.I64, rows), 0, int64(width))
				special := withSpecials(s, random(rows, width))
				all = append(all, s.Softmax(special, 1), s.LogSoftmax(special, 1), s.CrossEntropy(x, labels),
					s.CrossEntropyBackward(tensor.Scalar(rows), x, labels),
					s.LayerNorm(x, random(width), random(width), 1e-3), s.LayerNorm(special, nil, nil, 1e-3),
					s.RMSNorm(x, random(width), 1e-3), s.SoftmaxBackward(x, s.Softmax(x, 1), 1), s.Softmax(special, 0))
			}
			return append(all, s.Softmax(s.Empty(element, 3, 0), 1))
		})
	}
}

func TestALargeTopKMatchesThePortableKernel(t *testing.T) {
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range []dtype.DType{dtype.F32, dtype.F64, dtype.I64, dtype.U8} {
			for _, size := range [][2]int{{64, 64}, {300, 200}, {9000, 100}} {
				ties := wholeNumbers(s, element, 4, size[0])
				spread := s.Cast(s.Integers(s.Empty(dtype.I32, 2, size[0]), -1e9, 1e9), element)
				if element.IsFloat() {
					ties = withSpecials(s, ties)
				}
				for _, x := range []*tensor.Tensor{ties, spread} {
					values, indices := s.TopK(x, 1, size[1])
					least, places := s.BottomK(x, 1, size[1])
					all = append(all, values, indices, least, places)
				}
			}
		}
		return all
	})
}

func TestAttentionWithLongHeadsAndMaskedBlocksMatchesThePortableKernel(t *testing.T) {
	for element, tolerance := range map[dtype.DType]float64{dtype.F32: 1e-5, dtype.F16: 2e-3, dtype.BF16: 1e-2} {
		nearPortable(t, tolerance, func(s *tensor.Scope) (all []*tensor.Tensor) {
			for _, size := range [][3]int{{1, 2100, 16}, {1, 13, 576}, {5, 300, 10}, {3, 9, 576}, {2, 3, 9000}} {
				queries, keys, head := size[0], size[1], size[2]
				random := func(rows int) *tensor.Tensor { return s.Uniform(s.Empty(element, 2, rows, head), -1, 1) }
				q, k, v := random(queries), random(keys), random(keys)
				// The first head sees some of the keys in a window, and the second none.
				keep := s.Zeros(dtype.Bool, 2, queries, keys)
				s.Bernoulli(keep.Select(0, 0).Slice(1, keys/2, keys*9/10), 0.5)
				bias := s.Where(keep, s.Full(element, 0.5), s.Full(element, math.Inf(-1)))
				for _, mask := range []*tensor.Tensor{nil, keep, bias} {
					all = append(all, s.Attention(q, k, v, tensor.AttentionOptions{Mask: mask}))
				}
			}
			return all
		})
	}
}
