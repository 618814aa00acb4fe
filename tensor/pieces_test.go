package tensor_test

import (
	"slices"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// lean requires that f needs under 14 MiB beside what is already allocated.
func lean(t *testing.T, f func()) {
	t.Helper()
	d := stream.Device()
	d.ResetPeakMemoryStats()
	before := d.MemoryStats().AllocatedBytes.All.Current
	f()
	if more := d.MemoryStats().AllocatedBytes.All.Peak - before; more >= 14<<20 {
		t.Errorf("it took %d MiB", more>>20)
	}
}

// near requires two tensors of one shape to differ by no more than the tolerance.
func near(t *testing.T, s *tensor.Scope, got, expected *tensor.Tensor, tolerance float64) {
	t.Helper()
	OK(t, s.Err())
	Equal(t, got.String(), expected.String())
	if most := values(t, s, s.Max(s.Abs(s.Sub(got, expected))))[0]; !(most <= tolerance) {
		t.Errorf("they differ by %v", most)
	}
}

func noise(s *tensor.Scope, element dtype.DType, shape ...int) *tensor.Tensor {
	return s.Cast(s.Sin(count(s, dtype.F32, shape...)), element)
}

func TestAttentionDoesNotExpandAMaskOfQueries(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		const queries, keys = 1100, 2100
		q, k := noise(s, dtype.F32, 2, queries, 4), noise(s, dtype.F32, 1, keys, 4)
		mask := s.Mul(s.ReLU(noise(s, dtype.F32, 2, queries, 1)), tensor.Scalar(-1e30))
		options := tensor.AttentionOptions{Mask: mask, Causal: true, Past: 7}
		var got *tensor.Tensor
		lean(t, func() { got = s.Attention(q, k, k, options) })
		options.Mask = s.Clone(mask.Expand(2, queries, keys))
		near(t, s, got, s.Attention(q, k, k, options), 1e-5)
	})
}

func TestSmallResultsDoNotCopyWholeOperands(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		table := noise(s, dtype.F32, 2000, 2100).Slice(1, 3, 2050)
		dense, halves := s.Clone(table), s.Cast(table, dtype.BF16)
		index := s.Arange(dtype.I32, 1999, -3, 6).Reshape(2, 3)
		for name, f := range map[string]func(x *tensor.Tensor) *tensor.Tensor{
			"Max":         func(x *tensor.Tensor) *tensor.Tensor { return s.Max(x) },
			"Min of rows": func(x *tensor.Tensor) *tensor.Tensor { return s.Min(x, 1) },
			"Max down":    func(x *tensor.Tensor) *tensor.Tensor { return s.Max(x, 0) },
			"ArgMax":      func(x *tensor.Tensor) *tensor.Tensor { return s.ArgMax(x, 1) },
			"Embedding":   func(x *tensor.Tensor) *tensor.Tensor { return s.Embedding(x, index) },
			"IndexSelect": func(x *tensor.Tensor) *tensor.Tensor { return s.IndexSelect(x, 1, index) },
			"Gather":      func(x *tensor.Tensor) *tensor.Tensor { return s.Gather(x, 0, index) },
			"TopK":        func(x *tensor.Tensor) *tensor.Tensor { _, places := s.TopK(x, 1, 3); return places },
		} {
			t.Run(name, func(t *testing.T) {
				var got *tensor.Tensor
				lean(t, func() { got = f(table) })
				near(t, s, got, f(dense), 0)
			})
		}

		var found, places *tensor.Tensor
		row := halves.Reshape(halves.Len())
		lean(t, func() { found, places = s.BottomK(row, 0, 5) })
		wideFound, widePlaces := s.BottomK(s.Cast(row, dtype.F32), 0, 5)
		near(t, s, found, s.Cast(wideFound, dtype.BF16), 0)
		near(t, s, places, widePlaces, 0)

		rows, terms := s.Full(dtype.I64, 5, 2, 1).Expand(2, 2047), noise(s, dtype.BF16, 2, 2047)
		sums := s.ScatterAdd(s.Cast(halves, dtype.F32), 0, rows, s.Cast(terms, dtype.F32))
		lean(t, func() { s.Into(halves).ScatterAdd(halves, 0, rows, terms) })
		near(t, s, halves, s.Cast(sums, dtype.BF16), 0)

		flags := s.Full(dtype.Bool, 1, 16<<20)
		lean(t, func() { want(t, s, s.Sum(flags), "i64[]", 16<<20) })
		lean(t, func() { want(t, s, s.Sum(flags.Expand(2, 16<<20)), "i64[]", 32<<20) })
	})
}

func TestAFewLookupsCostNothingForTheLengthOfTheAxis(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		const length = 4 << 20
		column, index := count(s, dtype.F32, length, 2).Select(1, 1), s.Arange(dtype.I32, length-1, 1-length, 2)
		expected := s.IndexSelect(s.Clone(column), 0, index)
		var gathered, selected, repeated *tensor.Tensor
		lean(t, func() {
			gathered, selected = s.Gather(column, 0, index), s.IndexSelect(column, 0, index)
			repeated = s.IndexSelect(column.Slice(0, 0, 1).Expand(length), 0, index)
		})
		near(t, s, gathered, expected, 0)
		near(t, s, selected, expected, 0)
		near(t, s, repeated, s.Clone(column.Slice(0, 0, 1).Expand(2)), 0)
	})
}

func TestAProductDoesNotCopyAWholeBroadcastOperand(t *testing.T) {
	for _, batches := range [][2][]int{
		{{9, 2}, {2}},
		{{1, 2, 9}, {1, 2, 1}},
		{{2, 1, 3}, {5, 1}},
		{{7, 1}, {1, 3}},
	} {
		do(t, func(s *tensor.Scope) {
			a := noise(s, dtype.F32, append(batches[0], 2, 1000)...)
			b := noise(s, dtype.F32, append(batches[1], 300, 1000)...).Transpose(-1, -2)
			var got *tensor.Tensor
			lean(t, func() { got = s.MatMul(a, b) })
			batch := slices.Clip(got.Shape()[:got.Rank()-2])
			near(t, s, got, s.MatMul(s.Clone(a.Expand(append(batch, 2, 1000)...)), s.Clone(b.Expand(append(batch, 1000, 300)...))), 1e-2)
		})
	}
}

func TestALookupInAViewChecksItsIndex(t *testing.T) {
	own := Must(accel.NewAccelerator(Registered("cpu")).Device(0)).DefaultStream()
	OK(t, tensor.Do(own, func(s *tensor.Scope) {
		picked := s.IndexSelect(s.Zeros(dtype.F32, 1000, 1000).Slice(1, 0, 777), 1, s.Full(dtype.I64, 777, 1))
		Fails(t, ErrorOf(tensor.Read[float32](ctx, own, picked)), accel.ErrFault, "777")
		picked = s.IndexSelect(s.Zeros(dtype.F32, 1, 100).Expand(5000, 100), 0, s.Full(dtype.I64, 5000, 1))
		Fails(t, ErrorOf(tensor.Read[float32](ctx, own, picked)), accel.ErrFault, "5000")
	}))
}

func TestNothingWritesIntoAnExpandedTensor(t *testing.T) {
	Fails(t, tensor.Do(stream, func(s *tensor.Scope) {
		s.Into(s.Zeros(dtype.F32, 1).Expand(2)).Concat(0, s.Zeros(dtype.F32, 1), s.Zeros(dtype.F32, 1))
	}), accel.ErrInvalid, "Concat", "twice")
}

func TestHalvesMayStartAtAnOddElementOfABuffer(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		b := Must(s.Full(dtype.BF16, 3, 8).Buffer())
		x := Must(tensor.FromBuffer(Must(b.View(2, 8)), dtype.BF16, 2, 2))
		want(t, s, s.Attention(x, x, x, tensor.AttentionOptions{}), "bf16[2 2]", 3, 3, 3, 3)
		want(t, s, s.MaskedSoftmax(x, s.Full(dtype.Bool, 1, 2), -1), "bf16[2 2]", 0.5, 0.5, 0.5, 0.5)
	})
}
