package kernel_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/accel/accel/kernel"
)

func exactFMA(x, y, z float32) float32 {
	sum := new(big.Float).SetPrec(1024).SetFloat64(float64(x) * float64(y))
	rounded, _ := sum.Add(sum, big.NewFloat(float64(z))).Float32()
	return rounded
}

// Each product is just off half an ulp of z, so that a sum in float64 often lands on a tie that the exact sum misses.
func TestFMARoundsFloat32Once(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	roundedTwice := 0
	for range 20000 {
		z := math.Float32frombits(random.Uint32N(0x7f800000) >> (9 * random.UintN(2)))
		_, exponent := math.Frexp(float64(z))
		halfULP := max(exponent, -125) - 25
		off := float64(random.IntN(64)) * 0x1p-23
		x := float32(math.Ldexp(1+off, halfULP/2))
		y := float32(math.Ldexp(1-off, halfULP-halfULP/2))
		if random.IntN(2) == 0 {
			x = -x
		}
		if random.IntN(2) == 0 {
			z = -z
		}
		want := exactFMA(x, y, z)
		if got := kernel.FMA(x, y, z); math.Float32bits(got) != math.Float32bits(want) {
			t.Fatalf("FMA(%x, %x, %x) = %x, want %x", x, y, z, got, want)
		}
		if float32(math.FMA(float64(x), float64(y), float64(z))) != want {
			roundedTwice++
		}
	}
	if roundedTwice < 1000 {
		t.Errorf("only %d cases tell one rounding from two", roundedTwice)
	}
}

func TestFMAEdges(t *testing.T) {
	inf := kernel.Inf[float32]()
	minusZero := kernel.Float32frombits(1 << 31)
	for _, c := range [][4]float32{
		{inf, 2, 1, inf},
		{math.MaxFloat32, 2, -math.MaxFloat32, math.MaxFloat32},
		{math.MaxFloat32, 2, -inf, -inf},
		{minusZero, 1, minusZero, minusZero},
		{-0x1p-100, 0x1p-100, 0, minusZero},
		{1, -1, 1, 0},
	} {
		if got := kernel.FMA(c[0], c[1], c[2]); kernel.Float32bits(got) != kernel.Float32bits(c[3]) {
			t.Errorf("FMA(%v, %v, %v) = %v, want %v", c[0], c[1], c[2], got, c[3])
		}
	}
	if got := kernel.FMA(inf, 0, 1); !kernel.IsNaN(got) {
		t.Errorf("FMA(Inf, 0, 1) = %v", got)
	}
	if got := kernel.FMA(1+0x1p-52, 1-0x1p-52, -1); got != -0x1p-104 {
		t.Errorf("the float64 product was rounded: got %x", got)
	}
}
