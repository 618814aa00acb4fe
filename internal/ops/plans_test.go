package ops_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/opcases"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestAGPUsPlansAgreeWithPyTorch(t *testing.T) {
	opcases.Run(t, pose(warps).device(), opcases.All())
}

// planOf returns each launch that an operation makes, as a kernel and its groups. Its operands are not filled in.
func planOf(t *testing.T, b *posing, operation func(*tensor.Scope)) string {
	OK(t, tensor.Do(b.device().DefaultStream(), operation))
	var steps []string
	for _, l := range b.take() {
		steps = append(steps, fmt.Sprint(l.kernel.Name(), " ", l.groups))
	}
	return strings.Join(steps, ", ")
}

func TestPlansFollowShapesAndLimits(t *testing.T) {
	product := func(element dtype.DType, batches, m, n, k int) func(*tensor.Scope) {
		return func(s *tensor.Scope) { s.MatMul(s.Empty(element, batches, m, k), s.Empty(element, batches, n, k).T()) }
	}
	sum := func(rows, width int) func(*tensor.Scope) {
		return func(s *tensor.Scope) { s.Sum(s.Empty(dtype.F32, rows, width), 1) }
	}
	vocabulary := func(s *tensor.Scope) *tensor.Tensor { return s.Empty(dtype.F32, 1<<17) }
	attention := func(element dtype.DType, queries, keys int) func(*tensor.Scope) {
		return func(s *tensor.Scope) {
			cache := s.Empty(element, 1, 2, keys, 8)
			s.Attention(s.Empty(element, 1, 8, queries, 8), cache, cache, tensor.AttentionOptions{})
		}
	}
	for _, c := range []struct {
		what      string
		limits    driver.Limits
		operation func(*tensor.Scope)
		want      string
	}{
		{"a square product", warps, product(dtype.F32, 1, 128, 128, 64), "TiledMatMul 4"},
		{"enough large tiles", warps, product(dtype.BF16, 1, 1024, 2048, 4), "LargeTiledMatMul 128"},
		{"large tiles that would be half empty", warps, product(dtype.F32, 128, 64, 128, 4), "TiledMatMul 256"},
		{"few tiles of long sums", warps, product(dtype.F32, 1, 64, 64, 1024), "TiledMatMul 8, SumPartials 4096"},
		{"groups too small for tiles", smallGroups, product(dtype.F32, 1, 64, 64, 64), "MatMul 4"},
		{"a mat-vec", warps, product(dtype.F32, 1, 1, 2048, 256), "MatVec 512"},
		{"a mat-vec of short rows", wavefronts, product(dtype.F32, 1, 1, 1024, 64), "DotProducts 128"},
		{"a vector times rows", warps, func(s *tensor.Scope) { s.MatMul(s.Empty(dtype.F32, 1, 256), s.Empty(dtype.F32, 256, 512)) }, "VecMat 16, SumPartials 512"},
		{"a mat-vec on a processor", processor, product(dtype.F32, 1, 1, 2048, 256), "StripMatVec 512"},
		{"a product on a processor", processor, product(dtype.F32, 1, 64, 64, 64), "PackStrips 4096, PackStrips 4096, StripMatMul 16"},
		{"a mat-vec with no limits told", untold, product(dtype.F32, 1, 1, 2048, 256), "MatMul 64"},
		{"a mat-vec of integers", warps, product(dtype.I32, 1, 1, 2048, 256), "MatMul 64"},
		{"tiny matrices", warps, product(dtype.F16, 640, 3, 3, 3), "DotProducts 90"},
		{"one long sum", warps, product(dtype.BF16, 1, 1, 1, 1<<16), "MatVec 128, SumPartials 1"},
		{"tiles that do not fit", smallMemory, product(dtype.F32, 1, 64, 64, 64), "DotProducts 64"},
		{"a long row", warps, sum(1, 1<<20), "LongReduce 512, LongReduce 1"},
		{"a long row on a processor", processor, sum(1, 1<<20), "Reduce 64, Reduce 1"},
		{"many rows", warps, sum(100, 1000), "LongReduce 100"},
		{"short rows", warps, sum(800, 64), "Reduce 100"},
		{"the softmax of a vocabulary", warps, func(s *tensor.Scope) { s.Softmax(vocabulary(s), 0) }, "MeasureScores 64, LongSoftmax 64"},
		{"its norm", warps, func(s *tensor.Scope) { s.RMSNorm(vocabulary(s), nil, 1e-5) }, "MeasureSpreads 64, LongNorm 64"},
		{"its arg-max", warps, func(s *tensor.Scope) { s.ArgMax(vocabulary(s), 0) }, "LongArgReduce 64, LongArgReduce 1"},
		{"its top 50", warps, func(s *tensor.Scope) { s.TopK(vocabulary(s), 0, 50) }, "SortTiles 128, SortTiles 7, SortTiles 1"},
		{"a scatter into one line", warps, func(s *tensor.Scope) {
			x := s.Empty(dtype.F32, 10)
			s.Into(x).ScatterAdd(x, 0, tensor.Upload(s, make([]int64, 1000)), s.Empty(dtype.F32, 1000))
		}, "SortTiles 1, SortedScatterAdd 1000"},
		{"decoding", warps, attention(dtype.F16, 1, 1024), "DecodingAttention 32, MergeAttention 64"},
		{"a prompt", warps, attention(dtype.F16, 256, 256), "TiledAttention 128, MergeAttention 16384"},
	} {
		Equal(t, planOf(t, pose(c.limits), c.operation), c.want, c.what)
	}

	withBLAS := pose(warps)
	withBLAS.library = true
	Equal(t, planOf(t, withBLAS, product(dtype.F32, 1, 1, 2048, 256)), "MatMul 64", "a mat-vec for a vendor's library")
	Contains(t, planOf(t, withBLAS, attention(dtype.F16, 256, 256)), "MixedMatMul 128, AttentionWeights 512, MatMul 16, Convert")
}

// wholeNumbers returns -1, 0 and 1 in a random layout, so that sums are exact in any order.
func wholeNumbers(t *rapid.T, s *tensor.Scope, element dtype.DType, batches, rows, cols int) *tensor.Tensor {
	draw := func(shape ...int) *tensor.Tensor {
		return s.Cast(s.Integers(s.Empty(dtype.I32, shape...), -1, 2), element)
	}
	switch rapid.SampledFrom([]string{"plain", "transposed", "stepped", "shared"}).Draw(t, "layout") {
	case "transposed":
		return draw(batches, cols, rows).T()
	case "stepped":
		return draw(batches, rows, 2*cols).SliceStep(2, 1, 2*cols, 2)
	case "shared":
		return draw(1, rows, cols).Expand(batches, rows, cols)
	}
	return draw(batches, rows, cols)
}

func read(t *rapid.T, s *tensor.Scope, x *tensor.Tensor) []float64 {
	wide := s.Cast(x, dtype.F64)
	OK(t, s.Err())
	return Must(tensor.Read[float64](t.Context(), s.Stream(), wide))
}

func eachKind(t *testing.T, property func(*rapid.T, *tensor.Scope)) {
	for name, limits := range everyKind {
		t.Run(name, func(t *testing.T) {
			dev := pose(limits).device()
			rapid.Check(t, func(t *rapid.T) {
				OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) { property(t, s) }))
			})
		})
	}
}

func TestEveryPlanOfAProductIsRight(t *testing.T) {
	eachKind(t, func(t *rapid.T, s *tensor.Scope) {
		element := rapid.SampledFrom([]dtype.DType{dtype.F64, dtype.F32, dtype.F16, dtype.BF16}).Draw(t, "type")
		side := rapid.SampledFrom([]int{1, 1, 2, 3, 7, 33, 66})
		batches, m, n := rapid.IntRange(1, 3).Draw(t, "batches"), side.Draw(t, "m"), side.Draw(t, "n")
		k := rapid.IntRange(1, 20000/(batches*m*n)).Draw(t, "k")
		a, b := wholeNumbers(t, s, element, batches, m, k), wholeNumbers(t, s, element, batches, k, n)

		left, right, want := read(t, s, a), read(t, s, b), make([]float64, batches*m*n)
		for i := range want {
			row, col := i/n, i%n
			for term := range k {
				want[i] += left[row*k+term] * right[(row/m*k+term)*n+col]
			}
		}
		Near(t, read(t, s, s.MatMul(a, b)), read(t, s, s.Cast(tensor.Upload(s, want), element)), 0, 0)
	})
}

func TestALongReductionIsRightForEveryKindOfDevice(t *testing.T) {
	for name, limits := range everyKind {
		OK(t, tensor.Do(pose(limits).device().DefaultStream(), func(s *tensor.Scope) {
			const n = 70001
			x := s.Arange(dtype.F64, 1, 1, 2*n).Reshape(2, n)
			first := float64(n * (n + 1) / 2)
			for _, c := range []struct {
				got  *tensor.Tensor
				want []float64
			}{
				{s.Sum(x, 1), []float64{first, first + n*n}},
				{s.Sum(s.Contiguous(x.T()), 0), []float64{first, first + n*n}},
				{s.Max(x, 1), []float64{n, 2 * n}},
				{s.Norm(s.Full(dtype.F64, 3, 400*400)), []float64{1200}},
			} {
				Near(t, Must(tensor.Read[float64](t.Context(), s.Stream(), c.got)), c.want, 0, 0, name)
			}
		}))
	}
}

func TestASplitProductMayOverwriteAnOperandAndBeReplayed(t *testing.T) {
	const k = 5000
	OK(t, tensor.Do(pose(warps).device().DefaultStream(), func(s *tensor.Scope) {
		x, ones := s.Full(dtype.F32, 1, 1, k), s.Full(dtype.F32, 1, k, 1)
		first := x.Slice(1, 0, 1)
		g := s.Capture(accel.GraphOptions{Fuse: true}, func(s *tensor.Scope) { s.Into(first).MatMul(x, ones) })
		defer g.Close()
		s.Replay(g)
		s.Replay(g)
		Equal(t, Must(tensor.Item[float32](t.Context(), s.Stream(), first)), 2*k-1)
	}))
}

func TestALongRowOfAnyMagnitudeIsNormalisedInRuns(t *testing.T) {
	const width = 8200
	OK(t, tensor.Do(pose(warps).device().DefaultStream(), func(s *tensor.Scope) {
		whole := s.Cast(s.Integers(s.Empty(dtype.I32, width), -300, 500), dtype.F32)
		normalised := func(x *tensor.Tensor) []float32 {
			return Must(tensor.Read[float32](t.Context(), s.Stream(), s.Concat(0, s.LayerNorm(x, nil, nil, 0), s.RMSNorm(x, nil, 0))))
		}
		for _, scale := range []float64{0x1p-149, 0x1p-70, 0x1p70, 0x1p118} {
			Near(t, normalised(s.Mul(whole, tensor.Scalar(scale))), normalised(whole), 1e-6, 1e-6, fmt.Sprint(scale))
		}
	}))
}
