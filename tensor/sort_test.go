package tensor_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// The CPU sorts by a few leading bits at a time, so the keys crowd together at several scales.
func TestSortPartsKeysThatShareTheirLeadingBits(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	crowded := func() uint64 {
		return source.Uint64N(3)<<62 | source.Uint64N(3)<<35 | source.Uint64()>>(40+source.IntN(24))
	}
	for _, width := range []int{2, 24, 25, 300, 40000} {
		checkSort(t, width, crowded)
		checkSort(t, width, func() int64 { return int64(crowded()) })
		checkSort(t, width, func() float64 { return math.Float64frombits(crowded()) })
		checkSort(t, width, func() float32 { return math.Float32frombits(source.Uint32() &^ 0x00ff_fff0) })
		checkSort(t, width, source.Int32)
	}
}

func checkSort[T kernel.AnyNumber](t *testing.T, width int, next func() T) {
	row, order := make([]T, width), make([]int64, width)
	for i := range row {
		row[i], order[i] = next(), int64(i)
	}
	slices.SortStableFunc(order, func(i, j int64) int { return cmp.Compare(row[j], row[i]) })
	do(t, func(s *tensor.Scope) {
		sorted, places := s.Sort(tensor.Upload(s, row), 0, true)
		if !slices.Equal(Must(tensor.Read[int64](ctx, stream, places)), order) ||
			!slices.Equal(Must(tensor.Read[T](ctx, stream, sorted)), each(order, func(i int64) T { return row[i] })) {
			t.Errorf("%s is out of order", sorted)
		}
	})
}

func TestIndexCopyInPlace(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		x, index := count(s, dtype.F32, 3, 2), tensor.Upload(s, []int16{2, 0})
		want(t, s, s.Into(x).IndexCopy(x, 0, index, x.Slice(0, 0, 2)), "f32[3 2]", 2, 3, 2, 3, 0, 1)
		view := x.T()
		s.Into(view).IndexCopy(view, 1, index, count(s, dtype.F32, 2, 2))
		want(t, s, x, "f32[3 2]", 1, 3, 2, 3, 0, 2)

		// What a fault has spoiled stays so, since only some of it is replaced.
		s.Into(x).IndexCopy(x, 0, tensor.Upload(s, []int64{3}), s.Zeros(dtype.F32, 1, 2))
		s.Into(x).IndexCopy(x, 0, index, s.Zeros(dtype.F32, 2, 2))
		Fails(t, ErrorOf(tensor.Read[float32](ctx, stream, x)), accel.ErrFault, "index 3 is out of range for size 3")
		_ = stream.Synchronize(ctx) // which may report it again
	})
}

func TestIndexCopyOfLongSlicesKeepsTheLast(t *testing.T) {
	const size, picks, width = 50, 600, 256
	do(t, func(s *tensor.Scope) {
		index := s.Integers(s.Empty(dtype.I64, picks), 0, size)
		last := make([]float64, size)
		for pick, place := range values(t, s, index) {
			last[int(place)] = float64(pick)
		}
		got := s.IndexCopy(s.Zeros(dtype.F32, size, width), 0, index, count(s, dtype.F32, picks, 1).Expand(picks, width))
		want(t, s, s.Min(got, 1), "f32[50]", last...)
		want(t, s, s.Max(got, 1), "f32[50]", last...)
	})
}
