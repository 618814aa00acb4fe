package cpu_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

var numberTypes = []dtype.DType{dtype.F32, dtype.F64, dtype.I64, dtype.I32, dtype.U8}

func indicesBelow(s *tensor.Scope, size int, shape ...int) *tensor.Tensor {
	return s.Integers(s.Empty(dtype.I64, shape...), 0, int64(size))
}

// assorted returns random numbers that use all of their bits.
func assorted(s *tensor.Scope, element dtype.DType, shape ...int) *tensor.Tensor {
	if element.IsFloat() {
		return s.Uniform(s.Empty(element, shape...), -1, 1)
	}
	return s.Cast(s.Integers(s.Empty(dtype.I64, shape...), -1e18, 1e18), element)
}

// The widths cross each size of word and vector, and the last is cut within its rows.
func TestLookupsOfEachWidthMatchThePortableKernel(t *testing.T) {
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, width := range []int{1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 63, 64, 65, 200} {
			x := assorted(s, dtype.U8, 3, 9, width)
			roomy := s.Zeros(dtype.U8, 5, 20, width) // whose ends must stay as they are
			s.Into(roomy.Slice(0, 1, 4)).IndexSelect(x, 1, indicesBelow(s, 9, 20))
			all = append(all, roomy, s.IndexSelect(x, 1, indicesBelow(s, 9, 1)))
		}
		return append(all,
			s.IndexSelect(assorted(s, dtype.BF16, 3, 50, 3), 1, indicesBelow(s, 50, 7000)),
			s.Embedding(assorted(s, dtype.F64, 50, 21), indicesBelow(s, 50, 2, 900)),
			s.Embedding(assorted(s, dtype.F64, 3, 20_001), indicesBelow(s, 3, 3)))
	})
}

func TestGathersAlongRowsMatchThePortableKernel(t *testing.T) {
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range []dtype.DType{dtype.U8, dtype.F16, dtype.F32, dtype.I64} {
			for _, size := range [][3]int{{5, 1, 1}, {5, 9, 7}, {3, 4, 8}, {1500, 30, 23}, {1, 100, 33_000}} {
				rows, width, picks := size[0], size[1], size[2]
				all = append(all, s.Gather(assorted(s, element, rows, width), 1, indicesBelow(s, width, rows, picks)))
			}
		}
		return all
	})
}

// Floats show whether terms that meet are added in order.
func TestScattersOfEachShapeMatchThePortableKernel(t *testing.T) {
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range numberTypes {
			for _, size := range [][4]int{{5, 9, 7, 1}, {800, 6, 23, 1}, {2, 5, 16_500, 1}, {3, 4, 9, 3}, {1, 7, 150, 270}, {1, 2, 2, 16_500}} {
				outer, places, picks, inner := size[0], size[1], size[2], size[3]
				x, src := assorted(s, element, outer, places, inner), assorted(s, element, outer, picks, inner)
				shared := indicesBelow(s, places, 1, picks, 1).Expand(outer, picks, inner)
				all = append(all, s.ScatterAdd(x, 1, indicesBelow(s, places, outer, picks, inner), src), s.ScatterAdd(x, 1, shared, src))
			}
		}
		return all
	})
}

func TestAnIndexOutOfRangeIsReportedWithItsValue(t *testing.T) {
	const size, picks = 6, 15
	operations := map[string]func(s *tensor.Scope, index *tensor.Tensor){
		"Gather": func(s *tensor.Scope, index *tensor.Tensor) {
			s.Gather(s.Zeros(dtype.F32, 2, size), 1, index)
		},
		"ScatterAdd along rows": func(s *tensor.Scope, index *tensor.Tensor) {
			s.ScatterAdd(s.Zeros(dtype.F32, 2, size), 1, index, s.Zeros(dtype.F32, 2, picks))
		},
		"ScatterAdd across rows": func(s *tensor.Scope, index *tensor.Tensor) {
			s.ScatterAdd(s.Zeros(dtype.F32, size, picks), 0, index, s.Zeros(dtype.F32, 2, picks))
		},
		"short rows": func(s *tensor.Scope, index *tensor.Tensor) { s.Embedding(s.Zeros(dtype.F32, size, 3), index) },
		"long rows":  func(s *tensor.Scope, index *tensor.Tensor) { s.Embedding(s.Zeros(dtype.F32, size, 30), index) },
	}
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		for name, operation := range operations {
			t.Run(name, func(t *testing.T) {
				for at, bad := range map[int]int64{0: size, 9: -1, picks - 1: 1 << 40} {
					err := tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
						index := s.Zeros(dtype.I64, 2, picks)
						s.Copy(index.Select(0, 1).Slice(0, at, at+1), tensor.Scalar(bad))
						operation(s, index)
						s.Fail(s.Stream().Synchronize(t.Context()))
					})
					Fails(t, err, accel.ErrFault, fmt.Sprintf("index %d is out of range for size %d", bad, size))
				}
			})
		}
	})
}

// The sizes reach each way of ranking a row, on both sides of its limits.
func TestTopKOfEachSizeMatchesThePortableKernel(t *testing.T) {
	sizes := [][2]int{
		{1, 1}, {3, 3}, {7, 2}, {128, 4}, {129, 4}, {7, 7}, {38, 5}, {39, 5}, {777, 13}, {2700, 5}, {1100, 1}, {150, 110}, {2000, 384}, {1700, 385},
	}
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range numberTypes {
			for _, size := range sizes {
				width, k := size[0], size[1]
				ties := wholeNumbers(s, element, 4, width)
				if element.IsFloat() {
					ties = withSpecials(s, ties)
				}
				extremes := s.Cast(s.Mul(s.Uniform(s.Empty(dtype.F64, 1, width), -1, 1), tensor.Scalar(1e300)), element)
				rising := s.Cast(s.Arange(dtype.I64, 1e15, 1, width), element).Reshape(1, width)
				nothing := s.Cast(s.Full(dtype.F64, math.NaN(), 1, width), element)
				x := s.Concat(0, ties, assorted(s, element, 1, width), extremes, rising, nothing)
				values, indices := s.TopK(x, 1, k)
				least, places := s.BottomK(x, 1, k)
				all = append(all, values, indices, least, places)
			}
		}
		return all
	})
}
