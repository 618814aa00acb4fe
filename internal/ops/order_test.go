package ops_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// someLines returns [outer, size, inner] of small whole numbers, with sizes around those at which plans change.
func someLines(t *rapid.T, s *tensor.Scope) *tensor.Tensor {
	size := rapid.SampledFrom([]int{2, 8, 16, 32, 100, 256, 1024, 4096, 8200}).Draw(t, "size") + rapid.IntRange(-1, 1).Draw(t, "more")
	return s.Integers(s.Empty(dtype.I32, rapid.IntRange(1, 2).Draw(t, "outer"), size, rapid.IntRange(1, 2).Draw(t, "inner")), -50, 50)
}

func TestEveryPlanOfASortIsRight(t *testing.T) {
	eachKind(t, func(t *rapid.T, s *tensor.Scope) {
		x := someLines(t, s).Select(2, 0)
		_, places := s.Sort(x, 1, false)
		var want []float64
		for row := range slices.Chunk(read(t, s, x), x.Dim(1)) {
			order := make([]float64, len(row))
			for i := range order {
				order[i] = float64(i)
			}
			slices.SortStableFunc(order, func(i, j float64) int { return cmp.Compare(row[int(i)], row[int(j)]) })
			want = append(want, order...)
		}
		if !slices.Equal(read(t, s, places), want) {
			t.Fatalf("%s is out of order", x)
		}
	})
}

func TestEveryPlanOfACumulativeSumIsRight(t *testing.T) {
	eachKind(t, func(t *rapid.T, s *tensor.Scope) {
		x := someLines(t, s)
		want, inner := read(t, s, x), x.Dim(2)
		for i := range want {
			if i/inner%x.Dim(1) > 0 {
				want[i] += want[i-inner]
			}
		}
		if !slices.Equal(read(t, s, s.CumSum(x, 1)), want) {
			t.Fatalf("the sums of %s are wrong", x)
		}
	})
}

func TestLongLinesAreSpreadOnlyOverAGPU(t *testing.T) {
	sort := func(s *tensor.Scope) { s.Sort(s.Empty(dtype.F32, 3000), 0, false) }
	scan := func(s *tensor.Scope) { s.CumSum(s.Empty(dtype.F32, 1<<14), 0) }
	place := func(s *tensor.Scope) {
		x := s.Empty(dtype.F32, 10, 3)
		s.Into(x).IndexCopy(x, 0, tensor.Upload(s, make([]int64, 100)), s.Empty(dtype.F32, 100, 3))
	}
	Equal(t, planOf(t, pose(warps), sort), "SortTiles 3, MergeRuns 375, MergeRuns 375", "a sort on a GPU")
	Equal(t, planOf(t, pose(processor), sort), "SortRuns 1", "a sort on a processor")
	Equal(t, planOf(t, pose(warps), scan), "LongReduce 8, ScanRuns 1, LongScan 8", "sums on a GPU")
	Equal(t, planOf(t, pose(processor), scan), "Reduce 4, ScanRuns 1, ScanRuns 4", "sums on a processor")
	Equal(t, planOf(t, pose(warps), place), "LastPick 100, LastPick 100, IndexCopy 300", "a copy on a GPU")
	Equal(t, planOf(t, pose(processor), place), "IndexCopy 3", "a copy on a processor")
}
