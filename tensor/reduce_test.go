package tensor_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// foldAlong reduces the elements of a shape, in row-major order, with a plain loop.
func foldAlong(values []float64, shape, axes []int, combine func(a, b float64) float64) (results []float64) {
	for i, value := range values {
		result, stride := 0, 1
		for d, n := range slices.Backward(shape) {
			if !slices.Contains(axes, d) {
				result += i % n * stride
				stride *= n
			}
			i /= n
		}
		if result == len(results) {
			results = append(results, value)
		} else {
			results[result] = combine(results[result], value)
		}
	}
	return results
}

func TestReductionsAlongAnyAxesOfAnyPermutation(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		read := func(x *tensor.Tensor) []float64 {
			return Must(tensor.Read[float64](t.Context(), s.Stream(), s.Cast(x, dtype.F64)))
		}
		rapid.Check(t, func(r *rapid.T) {
			stored := rapid.SliceOfN(rapid.IntRange(1, 4), 1, 5).Draw(r, "shape")
			all := []int{0, 1, 2, 3, 4}[:len(stored)]
			element := rapid.SampledFrom([]dtype.DType{dtype.F32, dtype.I32, dtype.U8, dtype.Bool}).Draw(r, "type")
			x := s.Cast(s.Integers(s.Empty(dtype.I32, stored...), 0, 9), element).Permute(rapid.Permutation(all).Draw(r, "order")...)
			axes := rapid.Permutation(all).Draw(r, "axes")[:rapid.IntRange(1, len(all)).Draw(r, "count")]
			for _, c := range []struct {
				got     *tensor.Tensor
				combine func(a, b float64) float64
			}{
				{s.Sum(x, axes...), func(a, b float64) float64 { return a + b }},
				{s.Max(x, axes...), func(a, b float64) float64 { return max(a, b) }},
			} {
				if want := foldAlong(read(x), x.Shape(), axes, c.combine); !c.got.IsContiguous() || !slices.Equal(read(c.got), want) {
					r.Fatalf("got %v %v, want %v", c.got, read(c.got), want)
				}
			}
			if got, want := read(s.ArgMax(x, axes[0])), read(s.ArgMax(s.Clone(x), axes[0])); !slices.Equal(got, want) {
				r.Fatalf("ArgMax gives %v, and for a copy %v", got, want)
			}
		})
	})
}

func TestASumOfFloatsDoesNotDependOnTheLayout(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		x := s.Normal(s.Empty(dtype.F32, 70, 3, 90), 0, 1).Permute(2, 1, 0)
		for _, axes := range [][]int{{0}, {2}, {0, 2}, nil} {
			read := func(x *tensor.Tensor) []byte {
				return Must(tensor.ReadBytes(t.Context(), s.Stream(), s.Sum(x, axes...)))
			}
			if !slices.Equal(read(x), read(s.Clone(x))) {
				t.Errorf("along %v a copy has another sum", axes)
			}
		}
		want(t, s, s.Norm(s.Full(dtype.F32, 3, 2, 2, 8), 0, 2), "f32[2]", 12, 12)
	})
}
