package kernels

import (
	"github.com/accel/accel/internal/base/philox"
	"math"
	"testing"

	"github.com/accel/accel/internal/testing/golden"
	"github.com/accel/accel/kernel"
)

func TestGoldenPhilox(t *testing.T) {
	for _, c := range golden.Cases[struct {
		Seed, Subsequence, Offset golden.Hex
		Output                    [12]golden.Hex
	}](t, "philox.json") {
		var got [12]golden.Hex
		for block, low, high := 0, uint64(c.Offset), uint64(c.Subsequence); block < 3; block++ {
			w0, w1, w2, w3 := philox.Block(uint64(c.Seed), low, high)
			copy(got[4*block:], []golden.Hex{golden.Hex(w0), golden.Hex(w1), golden.Hex(w2), golden.Hex(w3)})
			if low++; low == 0 {
				high++
			}
		}
		if got != c.Output {
			t.Errorf("seed %x, offset %x: got %x, want %x", c.Seed, c.Offset, got, c.Output)
		}
	}
}

func TestEveryPermutationIsAsLikely(t *testing.T) {
	const n, orders, each = 5, 120, 100
	counts := map[[n]int64]float64{}
	for draw := range int64(orders * each) {
		var order [n]int64
		for i := range order {
			order[i] = Permutation(kernel.Index(i), 1, draw, n, 4)
		}
		counts[order]++
	}
	chiSquare := 0.0
	for _, count := range counts {
		chiSquare += (count - each) * (count - each) / each
	}
	if len(counts) != orders || math.Abs(chiSquare-(orders-1)) > 4*math.Sqrt(2*orders) {
		t.Errorf("%d orders came up, with a chi-square of %.0f", len(counts), chiSquare)
	}
}

func TestGELUInFloat32KeepsItsPrecisionFarToTheLeft(t *testing.T) {
	for x := float32(-13); x < 9; x += 1.0 / 997 {
		wide := float64(x)
		cdf, density := math.Erfc(-wide/math.Sqrt2)/2, math.Exp(-wide*wide/2)*peakDensity
		bound := 0x1p-24 * (10 + 1.5*wide*wide)
		if got := float64(GELU(x)); math.Abs(got-wide*cdf) > bound*math.Abs(wide*cdf) {
			t.Fatalf("GELU(%v) is %v, want %v", x, got, wide*cdf)
		}
		if got := float64(GELUBackward(1, x)); math.Abs(got-cdf-wide*density) > bound*(cdf+math.Abs(wide*density)) {
			t.Fatalf("the slope at %v is %v, want %v", x, got, cdf+wide*density)
		}
	}
}

func TestGELUsAtTheEnds(t *testing.T) {
	for _, x := range []float32{14, 1e6, 1.3e13, 1e20, math.MaxFloat32} {
		got := [...]float32{GELU(x), GELU(-x), GELUBackward(1, x), GELUBackward(1, -x), GELUTanhBackward(1, x), GELUTanhBackward(1, -x)}
		if want := [...]float32{x, 0, 1, 0, 1, 0}; got != want {
			t.Errorf("at ±%v: got %v, want %v", x, got, want)
		}
	}
	if nan := float32(math.NaN()); !kernel.IsNaN(GELU(nan)) || !kernel.IsNaN(GELUBackward(1, nan)) {
		t.Error("a NaN is lost")
	}
}
