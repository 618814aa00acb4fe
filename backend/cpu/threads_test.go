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

// withNaNs returns normal values of which about one in every so many is an infinity or a NaN, with any sign and payload.
func withNaNs(s *tensor.Scope, random *rand.Rand, element dtype.DType, every int, shape ...int) *tensor.Tensor {
	count := 1
	for _, size := range shape {
		count *= size
	}
	data := make([]float32, count)
	for i := range data {
		data[i] = float32(random.NormFloat64())
	}
	for range count / every {
		const exponent, sign = 0x7f800000, 1 << 31
		bits := random.Uint32() | exponent
		if random.IntN(4) == 0 {
			bits &= sign | exponent
		}
		data[random.IntN(count)] = math.Float32frombits(bits)
	}
	return s.Cast(tensor.Upload(s, data, shape...), element)
}

// Where two NaNs meet, the order of an instruction's operands decides which is left. Each operation here is cut
// among the threads at places that change which loop, or which part of one, computes a result.
func TestNaNsDoNotDependOnThreads(t *testing.T) {
	type operand func(every int, shape ...int) *tensor.Tensor
	operations := map[string]func(*tensor.Scope, operand) []*tensor.Tensor{
		"MatMul": func(s *tensor.Scope, x operand) (all []*tensor.Tensor) {
			for _, size := range [][3]int{{131, 77, 61}, {203, 19, 530}, {13, 290, 70}, {3, 700, 90}, {1003, 7, 9}, {29, 16, 300}, {9, 200, 200}} {
				m, n, k := size[0], size[1], size[2]
				all = append(all, s.MatMul(x(k, m, k), x(k, k, n)), s.MatMul(x(k, m, k), x(k, n, k).T()), s.MatMul(x(k, k, m).T(), x(k, k, n)))
			}
			return append(all, s.MatMul(x(9, 201, 7, 9), x(9, 201, 9, 5)))
		},
		"Conv1D": func(s *tensor.Scope, x operand) []*tensor.Tensor {
			return []*tensor.Tensor{
				s.Conv1D(x(27, 1, 9, 83), x(27, 61, 9, 3), x(3, 61), tensor.ConvOptions{Padding: 1}),
				s.Conv1D(x(27, 5, 9, 7), x(27, 61, 9, 3), x(3, 61), tensor.ConvOptions{}),
				s.Conv1D(x(5, 1, 7, 3001), x(9, 7, 1, 5), x(3, 7), tensor.ConvOptions{Groups: 7}),
				s.Conv1D(x(5, 1, 1, 3001), x(9, 17, 1, 5), x(3, 17), tensor.ConvOptions{}),
			}
		},
		"Conv2D": func(s *tensor.Scope, x operand) []*tensor.Tensor {
			return []*tensor.Tensor{
				s.Conv2D(x(36, 2, 4, 9, 9), x(36, 61, 4, 3, 3), x(3, 61), tensor.Conv2DOptions{Padding: both(1)}),
				s.Conv2D(x(27, 1, 3, 41, 41), x(27, 13, 3, 3, 3), x(3, 13), tensor.Conv2DOptions{}),
				s.Conv2D(x(9, 1, 7, 41, 41), x(9, 7, 1, 3, 3), x(3, 7), tensor.Conv2DOptions{Groups: 7}),
			}
		},
		"Attention": func(s *tensor.Scope, x operand) (all []*tensor.Tensor) {
			for _, queries := range []int{1, 3, 41} {
				q, k, v := x(64, 1, 4, queries, 32), x(20_000, 1, 1, 300, 32), x(100, 1, 1, 300, 32)
				mask := s.Less(x(1000, 4, queries, 300), tensor.Scalar(-2.0))
				for _, options := range []tensor.AttentionOptions{{}, {Causal: true, Past: 60}, {Mask: mask}} {
					all = append(all, s.Attention(q, k, v, options))
				}
			}
			return all
		},
		"rows and elements": func(s *tensor.Scope, x operand) []*tensor.Tensor {
			a, b := x(100, 331, 203), x(2, 331, 203)
			return []*tensor.Tensor{
				s.Sum(a), s.Sum(a, 0), s.Sum(a, 1), s.Max(a, 0), s.Max(a, 1), s.Prod(a, 1), s.Norm(a, 1), s.Softmax(a, 0), s.Softmax(a, 1),
				s.LayerNorm(a, nil, nil, 0), s.RMSNorm(a, nil, 0), s.Add(b, x(2, 331, 203)), s.Mul(b, x(2, 203)), s.Maximum(b, x(2, 203, 331).T()),
			}
		},
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		for name, operation := range operations {
			for _, element := range []dtype.DType{dtype.F32, dtype.F64, dtype.BF16} {
				compute := func(s *tensor.Scope) []*tensor.Tensor {
					random := rand.New(rand.NewPCG(1, 2))
					return operation(s, func(every int, shape ...int) *tensor.Tensor { return withNaNs(s, random, element, every, shape...) })
				}
				runtime.GOMAXPROCS(1)
				want := results(t, dev, compute)
				for _, threads := range []int{2, 3, 7, 16} {
					runtime.GOMAXPROCS(threads)
					sameResults(t, fmt.Sprintf("for %s of %s on %d threads", name, element, threads), results(t, dev, compute), want)
				}
			}
		}
	})
}
