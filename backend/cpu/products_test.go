package cpu_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// productSizes are batches, m, n and k. They reach each method, as it is and transposed, and cross its edges.
var productSizes = [][4]int{
	// Stacks
	{700, 2, 2, 2}, {90, 3, 1, 3}, {70, 8, 8, 8}, {9, 13, 70, 5}, {5, 7, 9, 17}, {3, 40, 33, 1}, {2, 1501, 3, 3}, {1, 20_003, 2, 1},
	// Few rows or few columns
	{1, 1, 1, 300}, {2, 1, 4200, 37}, {1, 2, 135, 1031}, {3, 3, 77, 64}, {1, 4, 7, 1300}, {1, 5, 251, 250}, {1, 6, 531, 133},
	{1, 1, 10, 7001}, {1, 2, 3, 18_440}, {1, 7, 38, 1100}, {1, 11, 50, 97}, {2, 131, 1, 70}, {1, 403, 4, 170}, {1, 90, 10, 129}, {1, 300, 2, 17}, {1, 31, 40, 259},
	// Blocks
	{1, 17, 300, 41}, {2, 33, 140, 35}, {1, 31, 203, 90}, {1, 2100, 67, 3}, {1, 50, 51, 1027},
}

// laidOut returns matrices whose rows are contiguous, or whose columns are, or neither. The last two have gaps.
func laidOut(layout, batches, rows, cols int, random func(shape ...int) *tensor.Tensor) *tensor.Tensor {
	switch layout {
	case 0:
		return random(batches, rows, cols)
	case 1:
		return random(batches, cols, rows).Transpose(1, 2)
	case 2:
		return random(batches, cols+1, rows+3).Slice(1, 1, cols+1).Slice(2, 3, rows+3).Transpose(1, 2)
	}
	return random(batches, rows, 2*cols).SliceStep(2, 1, 2*cols, 2)
}

func productsOf(element dtype.DType, random func(*tensor.Scope, dtype.DType, ...int) *tensor.Tensor) func(*tensor.Scope) []*tensor.Tensor {
	return func(s *tensor.Scope) (all []*tensor.Tensor) {
		fill := func(shape ...int) *tensor.Tensor { return random(s, element, shape...) }
		for _, size := range productSizes {
			batches, m, n, k := size[0], size[1], size[2], size[3]
			for _, layouts := range [][2]int{{0, 0}, {0, 1}, {1, 0}, {2, 2}, {3, 1}, {0, 3}} {
				all = append(all, s.MatMul(laidOut(layouts[0], batches, m, k, fill), laidOut(layouts[1], batches, k, n, fill)))
			}
		}
		return all
	}
}

func TestProductsByEachMethodMatchThePortableKernel(t *testing.T) {
	for _, element := range floatTypes {
		t.Run(element.String(), func(t *testing.T) { matchPortable(t, productsOf(element, wholeNumbers)) })
	}
}

func TestMixedProductsByEachMethodMatchThePortableKernel(t *testing.T) {
	for _, types := range [][2]dtype.DType{{dtype.F32, dtype.BF16}, {dtype.F16, dtype.F32}, {dtype.BF16, dtype.BF16}} {
		matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
			left := func(shape ...int) *tensor.Tensor { return wholeNumbers(s, types[0], shape...) }
			right := func(shape ...int) *tensor.Tensor { return wholeNumbers(s, types[1], shape...) }
			for i, size := range productSizes {
				batches, m, n, k := size[0], size[1], size[2], size[3]
				for layout := range 2 {
					a, b := laidOut(i%3*layout, batches, m, k, left), laidOut(1-layout, batches, k, n, right)
					all = append(all, s.Into(s.Empty(dtype.F32, batches, m, n)).MatMul(a, b))
				}
			}
			return all
		})
	}
}

func fractions(s *tensor.Scope, element dtype.DType, shape ...int) *tensor.Tensor {
	return s.Uniform(s.Empty(element, shape...), -1, 1)
}

func TestProductsByEachMethodDoNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		for _, element := range []dtype.DType{dtype.F32, dtype.BF16} {
			runtime.GOMAXPROCS(1)
			want := results(t, dev, productsOf(element, fractions))
			runtime.GOMAXPROCS(5)
			sameResults(t, fmt.Sprintf("on 5 threads, for %s", element), results(t, dev, productsOf(element, fractions)), want)
		}
	})
}

func TestProductsByEachMethodFuseWithoutChangingBits(t *testing.T) {
	layers := func(fuse bool) func(*tensor.Scope) []*tensor.Tensor {
		return func(s *tensor.Scope) (all []*tensor.Tensor) {
			var steps []func(*tensor.Scope)
			for i, size := range productSizes {
				batches, m, n, k := size[0], size[1], size[2], size[3]
				for layout := range 2 {
					element := []dtype.DType{dtype.F32, dtype.F32, dtype.BF16}[i%3]
					fill := func(shape ...int) *tensor.Tensor { return fractions(s, element, shape...) }
					a, b := fill(batches, m, k), laidOut(layout, batches, k, n, fill)
					bias, gate, out := fill(n), fill(batches, m, n), s.Empty(element, batches, m, n)
					steps = append(steps, func(s *tensor.Scope) { s.Into(out).ReLUBackward(s.Add(s.MatMul(a, b), bias), gate) })
					all = append(all, out)
				}
			}
			g := s.Capture(accel.GraphOptions{Fuse: fuse}, func(s *tensor.Scope) {
				for _, step := range steps {
					step(s)
				}
			})
			defer g.Close()
			s.Replay(g)
			return all
		}
	}
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		sameResults(t, "when fused", results(t, dev, layers(true)), results(t, dev, layers(false)))
	})
}

// Vectors overlap at the end of a row, and lanes beyond it hold anything. Neither may turn an infinity into a NaN.
func TestAnInfinityReachesOnlyItsOwnResults(t *testing.T) {
	nearPortable(t, 0, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, element := range floatTypes {
			for _, size := range [][3]int{{3, 70, 67}, {5, 3, 7}, {20, 70, 67}} {
				m, n, k := size[0], size[1], size[2]
				for layout := range 2 {
					ones := func(shape ...int) *tensor.Tensor { return s.Full(element, 1, shape...) }
					a, b := ones(m, k), laidOut(layout, 1, k, n, ones).Select(0, 0)
					s.Copy(a.Select(0, 1).Slice(0, k-4, k), tensor.Scalar(math.Inf(1)))
					s.Copy(b.Select(1, n-1).Slice(0, k-4, k), tensor.Scalar(math.Inf(1)))
					all = append(all, s.MatMul(a, b))
				}
			}
		}
		return all
	})
}

func TestConvolutionsMatchThePortableKernel(t *testing.T) {
	matchPortable(t, func(s *tensor.Scope) (all []*tensor.Tensor) {
		r := rand.New(rand.NewPCG(1, 2))
		for _, element := range floatTypes {
			// Groups, a group's inputs and outputs, taps and length
			for _, size := range [][5]int{{1, 3, 8, 3, 300}, {5, 1, 1, 4, 600}, {1, 115, 7, 9, 100}, {2, 1, 490, 1, 20}, {1, 2, 2, 600, 700}, {3, 5, 2, 5, 77}, {2, 3, 7, 3, 9}, {1, 1, 6, 2, 2500}} {
				groups, inputs, outputs, taps, length := size[0], size[1], size[2], size[3], size[4]
				x, weight := wholeNumbers(s, element, 1+300/length, groups*inputs, length), wholeNumbers(s, element, groups*outputs, inputs, taps)
				sparse := tensor.ConvOptions{Groups: groups, Stride: 2 + r.IntN(2), Padding: taps + r.IntN(9), Dilation: 1 + r.IntN(3)}
				all = append(all, s.Conv1D(x, weight, wholeNumbers(s, element, groups*outputs), tensor.ConvOptions{Groups: groups, Padding: 1}),
					s.Conv1D(x, weight, nil, sparse), s.Conv1D(x, weight, nil, tensor.ConvOptions{Groups: groups, Dilation: 1 + 9/taps}))
			}
		}
		return all
	})
}
