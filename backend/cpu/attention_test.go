package cpu_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

type attentionShape struct{ heads, share, queries, keys, depth, width int }

// attentionShapes have each height of scan, heads that are not whole vectors or are less than one, keys that are left
// over from runs and blocks, and panels that end within the heads that share a query.
var attentionShapes = []attentionShape{
	{2, 1, 1, 131, 36, 17}, {1, 2, 1, 7, 16, 33}, {1, 1, 3, 130, 23, 16}, {1, 4, 1, 1, 48, 20}, {1, 2, 5, 261, 31, 40},
	{2, 1, 2, 100, 3, 9}, {1, 3, 23, 101, 20, 18},
}

// attentions take a cache whose rows have gaps, with no mask, with each kind, and causally.
func attentions(element dtype.DType) func(*tensor.Scope) []*tensor.Tensor {
	return func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, a := range attentionShapes {
			random := func(shape ...int) *tensor.Tensor { return s.Uniform(s.Empty(element, shape...), -1, 1) }
			q := random(2, a.heads*a.share, a.queries, a.depth)
			k := random(2, a.heads, a.keys, a.depth+1).Slice(3, 1, a.depth+1)
			v := random(2, a.keys, a.heads, a.width).Transpose(1, 2)
			keep := s.Bernoulli(s.Empty(dtype.Bool, a.heads*a.share, a.queries, a.keys), 0.7)
			padding := s.Full(dtype.Bool, 1, 2, 1, 1, a.keys)
			s.Copy(padding.Select(0, 1).Slice(2, a.keys/2, a.keys), s.Zeros(dtype.Bool))
			bias := s.Where(keep, random(a.queries, a.keys), s.Full(element, math.Inf(-1)))
			for _, options := range []tensor.AttentionOptions{
				{}, {Mask: keep}, {Mask: padding}, {Mask: bias}, {Causal: true}, {Causal: true, Past: max(a.keys-a.queries-2, 0), Mask: keep},
			} {
				all = append(all, s.Attention(q, k, v, options))
			}
		}
		return all
	}
}

func TestAttentionOfEachShapeMatchesThePortableKernel(t *testing.T) {
	for element, tolerance := range map[dtype.DType]float64{dtype.F32: 1e-6, dtype.F64: 2e-15, dtype.F16: 1e-3, dtype.BF16: 8e-3} {
		t.Run(element.String(), func(t *testing.T) { nearPortable(t, tolerance, attentions(element)) })
	}
}

func TestAttentionOverEachCountOfKeysAroundABlock(t *testing.T) {
	for element, tolerance := range map[dtype.DType]float64{dtype.F32: 1e-6, dtype.F64: 2e-15} {
		nearPortable(t, tolerance, func(s *tensor.Scope) (all []*tensor.Tensor) {
			random := func(rows int) *tensor.Tensor { return s.Uniform(s.Empty(element, rows, 16), -1, 1) }
			for keys := 91; keys <= 133; keys++ {
				all = append(all, s.Attention(random(2+keys%3), random(keys), random(keys), tensor.AttentionOptions{}))
			}
			return all
		})
	}
}

// A scan reads some elements twice, and must not make a NaN of an infinity there. Large scores must not overflow.
func TestAttentionWithExtremeScoresMatchesThePortableKernel(t *testing.T) {
	for element, tolerance := range map[dtype.DType]float64{dtype.F32: 1e-5, dtype.F64: 1e-14} {
		nearPortable(t, tolerance, func(s *tensor.Scope) (all []*tensor.Tensor) {
			for _, queries := range []int{2, 40} {
				for _, special := range []float64{math.Inf(-1), math.Inf(1), math.NaN(), 1024, -1024} {
					q, k := s.Full(element, 1, queries, 19), wholeNumbers(s, element, 150, 19)
					s.Copy(k.Select(0, 140).Slice(0, 15, 16), tensor.Scalar(special))
					all = append(all, s.Attention(q, k, wholeNumbers(s, element, 150, 19), tensor.AttentionOptions{Scale: 2}))
				}
			}
			return all
		})
	}
}

func TestAttentionDoesNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		runtime.GOMAXPROCS(1)
		want := results(t, dev, attentions(dtype.F32))
		for _, threads := range []int{3, 16} {
			runtime.GOMAXPROCS(threads)
			sameResults(t, fmt.Sprintf("on %d threads", threads), results(t, dev, attentions(dtype.F32)), want)
		}
	})
}

func TestRotaryMatchesThePortableKernel(t *testing.T) {
	nearPortable(t, 1e-5, func(s *tensor.Scope) (all []*tensor.Tensor) {
		for _, size := range [][4]int{{3, 70, 8, 4}, {5, 1, 300, 150}, {2, 33, 200, 67}, {1, 2, 6, 0}} { // tokens, heads, depth and pairs
			x, positions := fractions(s, dtype.F32, size[:3]...), s.Integers(s.Empty(dtype.I64, size[0], 1), 0, 5000)
			for _, interleaved := range []bool{false, true} {
				frequencies, options := fractions(s, dtype.F32, size[3]), tensor.RotaryOptions{Interleaved: interleaved}
				inPlace := s.Clone(x)
				all = append(all, s.Rotary(x, positions, frequencies, options), s.Into(inPlace).Rotary(inPlace, positions, frequencies, options))
			}
		}
		return all
	})
}
