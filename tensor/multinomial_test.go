package tensor_test

import (
	"math"
	"slices"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestMultinomialDrawsEachPairWithItsChance(t *testing.T) {
	const rows = 40000
	chances := []float64{0.5, 0, 0.3, 0.15, 0.05}
	for _, replacement := range []bool{true, false} {
		for _, scale := range []float64{1, 6e38, 1e-37} { // at the largest, their sum overflows
			do(t, func(s *tensor.Scope) {
				s.UseGenerator(accel.NewGenerator(5))
				weights := s.Cast(s.Mul(tensor.Upload(s, chances), tensor.Scalar(scale)), dtype.F32)
				var counts [5][5]float64
				for pair := range slices.Chunk(values(t, s, s.Multinomial(weights.Expand(rows, 5), 2, replacement)), 2) {
					counts[int(pair[0])][int(pair[1])]++
				}
				for i, first := range chances {
					for j, second := range chances {
						expected := rows * first * second
						if !replacement {
							expected *= math.Abs(float64(min(max(i-j, -1), 1))) / (1 - first)
						}
						if math.Abs(counts[i][j]-expected) > 4*math.Sqrt(expected) {
							t.Errorf("replacement %t, scale %v: %d and then %d came %v times, want about %.0f", replacement, scale, i, j, counts[i][j], expected)
						}
					}
				}
			})
		}
	}
}

func TestMultinomialOfLongRowsDrawsOnlyAndAllThatHaveWeight(t *testing.T) {
	const width, step = 30000, 7
	do(t, func(s *tensor.Scope) {
		weights := s.Zeros(dtype.F32, width)
		some := weights.SliceStep(0, 0, width, step)
		s.Into(some).Exp(s.Uniform(s.Empty(dtype.F32, some.Len()), -80, 80))
		drawn := values(t, s, s.Multinomial(weights, some.Len(), false))
		slices.Sort(drawn)
		Near(t, drawn, values(t, s, s.Arange(dtype.I64, 0, step, some.Len())), 0, 0, "the classes")
		s.Uniform(some, 0, 1)
		for _, class := range values(t, s, s.Multinomial(weights, 5001, true)) {
			Equal(t, int(class)%step, 0, "the place of a class among those of no weight")
		}
	})
}

func TestEachReplayOfMultinomialDrawsWhatADirectCallWould(t *testing.T) {
	for _, replacement := range []bool{true, false} {
		do(t, func(s *tensor.Scope) {
			weights, out := s.Uniform(s.Empty(dtype.BF16, 3, 50), 1, 2), s.Empty(dtype.I64, 3, 5)
			s.UseGenerator(accel.NewGenerator(1))
			direct := [][]float64{values(t, s, s.Multinomial(weights, 5, replacement)), values(t, s, s.Multinomial(weights, 5, replacement))}
			s.UseGenerator(accel.NewGenerator(1))
			graph := s.Capture(accel.GraphOptions{Fuse: true}, func(s *tensor.Scope) { s.Into(out).Multinomial(weights, 5, replacement) })
			OK(t, s.Err())
			defer graph.Close()
			for _, want := range direct {
				s.Replay(graph)
				Near(t, values(t, s, out), want, 0, 0, "a replay")
			}
			Equal(t, slices.Equal(direct[0], direct[1]), false, "a repeated draw")
		})
	}
}

func TestBadWeightsAreAFaultThatSaysSo(t *testing.T) {
	check := func(text string, replacement bool, weights ...float64) {
		do(t, func(s *tensor.Scope) {
			drawn := s.Multinomial(tensor.Upload(s, append([]float64{1, 1, 1}, weights...), 2, 3), 2, replacement)
			Fails(t, ErrorOf(tensor.Read[int64](ctx, stream, drawn)), accel.ErrFault, text)
			_ = stream.Synchronize(ctx) // which may report it again
		})
	}
	for _, replacement := range []bool{true, false} {
		for _, bad := range []float64{-1, nan, inf} {
			check("must be finite, not negative", replacement, 1, 2, bad)
		}
		check("not all zero in a row; see the row that has element 3", replacement, 0, 0, 0)
	}
	check("fewer weights above zero", false, 0, 1, 0)
}
