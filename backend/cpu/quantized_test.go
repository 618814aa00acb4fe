package cpu_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

var quantizations = []tensor.Quantization{tensor.Q8_0, tensor.Q4_0, tensor.Q5_0, tensor.Q4_K, tensor.Q5_K, tensor.Q6_K}

// quantizedSizes are m, n, and k in units of 32 or else of a long block. They reach each height of dot products, each
// length of a last step, the edges of tiles, and sums in several runs.
var quantizedSizes = [][4]int{
	{1, 1, 1, 1}, {1, 131, 18, 2}, {2, 7, 3, 1}, {3, 70, 5, 1}, {4, 2, 4, 3}, {5, 9, 2, 1}, {6, 3, 7, 1}, {7, 4, 9, 2}, {8, 33, 6, 1},
	{1, 3, 390, 50}, {13, 67, 5, 1}, {16, 5, 53, 7}, {17, 1, 1, 1}, {18, 64, 6, 1}, {23, 37, 27, 4}, {260, 17, 3, 1},
}

// anyBlocks returns weights with random bytes, which reach levels and scales that Quantize may never give. Their
// 16-bit floats are near 1.
func anyBlocks(s *tensor.Scope, format tensor.Quantization, rows, cols int) *tensor.Quantized {
	weights, size := format.Block()
	bytes := s.Integers(s.Empty(dtype.U8, rows, cols/weights, size), 0, 256)
	highBytes := map[tensor.Quantization][]int{tensor.Q4_K: {1, 3}, tensor.Q5_K: {1, 3}, tensor.Q6_K: {209}}[format]
	if highBytes == nil {
		highBytes = []int{1}
	}
	for _, at := range highBytes {
		s.Copy(bytes.Select(2, at), tensor.Scalar(0x3c))
	}
	return Must(tensor.AsQuantized(bytes.Reshape(rows, -1), format))
}

// eightBit returns rows that rounding leaves as they are.
func eightBit(s *tensor.Scope, rows, cols int) *tensor.Tensor {
	levels := s.Cast(s.Integers(s.Empty(dtype.I32, rows, cols/32, 32), -127, 128), dtype.F32)
	s.Copy(levels.Select(2, 7), tensor.Scalar(-127))
	scales := s.Pow(s.Full(dtype.F32, 2), s.Cast(s.Integers(s.Empty(dtype.I32, rows, cols/32, 1), -3, 1), dtype.F32))
	return s.Mul(levels, scales).Reshape(rows, cols)
}

func eachQuantizedSize(format tensor.Quantization, do func(m, n, k int)) {
	block, _ := format.Block()
	for _, size := range quantizedSizes {
		if block == 32 {
			do(size[0], size[1], size[2]*block)
		} else {
			do(size[0], size[1], size[3]*block)
		}
	}
}

func TestQuantizedProductsMatchThoseOfTheDecodedWeights(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		for _, format := range quantizations {
			eachQuantizedSize(format, func(m, n, k int) {
				OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
					s.UseGenerator(accel.NewGenerator(1))
					x, q := eightBit(s, m, k), anyBlocks(s, format, n, k)
					wide, weights := s.Cast(x, dtype.F64), s.Cast(s.Dequantize(q), dtype.F64).T()
					off := s.Abs(s.Sub(s.Cast(s.Linear(x, q, nil), dtype.F64), s.MatMul(wide, weights)))
					relative := s.Div(off, s.MatMul(s.Abs(wide), s.Abs(weights)))
					if worst := Must(tensor.Item[float64](t.Context(), s.Stream(), s.Max(relative.Reshape(-1), 0))); !(worst < 1e-6) {
						t.Errorf("%s at %d by %d by %d is off by %.3g of its terms' magnitudes", format, m, n, k, worst)
					}
				}))
			})
		}
	})
}

func TestQuantizedProductsDoNotDependOnThreads(t *testing.T) {
	products := func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, format := range []tensor.Quantization{tensor.Q5_0, tensor.Q4_K} {
			eachQuantizedSize(format, func(m, n, k int) {
				all = append(all, s.Linear(fractions(s, dtype.F32, m, k), anyBlocks(s, format, n, k), nil))
			})
		}
		return all
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		runtime.GOMAXPROCS(1)
		want := results(t, dev, products)
		runtime.GOMAXPROCS(5)
		sameResults(t, "on 5 threads", results(t, dev, products), want)
	})
}

// A short last step reads on into the next row of weights, and a tile takes rows and columns that are not there.
func TestANaNInAQuantizedProductReachesOnlyItsOwnResults(t *testing.T) {
	nearPortable(t, 1e-3, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, format := range quantizations[:3] {
			for _, m := range []int{3, 20} {
				x, q := s.Full(dtype.F32, 1, m, 96), anyBlocks(s, format, 40, 96)
				s.Copy(x.Select(0, 0), tensor.Scalar(0))
				s.Copy(x.Select(0, 1).Select(0, 95), tensor.Scalar(math.NaN()))
				s.Copy(q.Bytes().Select(0, 5).Slice(0, 0, 2), tensor.Scalar(0xff))
				all = append(all, s.Mul(s.Linear(x, q, nil), tensor.Scalar(0.01)))
			}
		}
		return all
	})
}
