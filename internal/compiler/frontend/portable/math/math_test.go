package math_test

import (
	std "math"
	"math/rand/v2"
	"testing"

	"github.com/accel/accel/internal/compiler/frontend/portable/math"
)

// samples returns the edges of both formats, and random numbers of every size, subnormal ones included.
func samples(count int) []float64 {
	sizes := []float64{
		0, 0x1p-1074, 0x3p-1074, 0x1p-1022 - 0x1p-1074, 0x1p-1022, 0x1p-149, 0x1p-126, 0.5, 1 - 0x1p-53, 1, 1.5, 2, 0x1p52 - 0.5, 0x1p53,
		std.MaxFloat32, std.MaxFloat64, std.Inf(1), std.NaN(),
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range count {
		sizes = append(sizes, std.Float64frombits(random.Uint64()), std.Float64frombits(random.Uint64()>>random.IntN(64)),
			std.Ldexp(random.Float64(), random.IntN(60)))
	}
	var numbers []float64
	for _, x := range sizes {
		numbers = append(numbers, x, -x)
	}
	return numbers
}

// same compares bits, but tells no NaN from another.
func same(t *testing.T, name string, x, y, got, want float64) {
	if std.Float64bits(got) != std.Float64bits(want) && (!std.IsNaN(got) || !std.IsNaN(want)) {
		t.Fatalf("%s at %v, %v: got %v, want %v", name, x, y, got, want)
	}
}

func pair[T int | float64](t *testing.T, name string, x float64, f, standard func(float64) (float64, T)) {
	got, gotSecond := f(x)
	want, wantSecond := standard(x)
	same(t, name, x, 0, got, want)
	same(t, name+"'s second result", x, 0, float64(gotSecond), float64(wantSecond))
}

func TestClasses(t *testing.T) {
	same(t, "NaN", 0, 0, math.NaN(), std.NaN())
	for _, sign := range []int{std.MinInt, -1, 0, 1, std.MaxInt} {
		same(t, "Inf", float64(sign), 0, math.Inf(sign), std.Inf(sign))
		for _, x := range samples(50) {
			if math.IsInf(x, sign) != std.IsInf(x, sign) || math.Signbit(x) != std.Signbit(x) {
				t.Fatalf("IsInf(%v, %d) = %v, and Signbit is %v", x, sign, math.IsInf(x, sign), math.Signbit(x))
			}
		}
	}
}

func TestParts(t *testing.T) {
	for _, x := range samples(5000) {
		pair(t, "Sincos", x, math.Sincos, std.Sincos)
		pair(t, "Modf", x, math.Modf, std.Modf)
		pair(t, "Frexp", x, math.Frexp, std.Frexp)
		same(t, "Logb", x, 0, math.Logb(x), std.Logb(x))
		same(t, "Ilogb", x, 0, float64(math.Ilogb(x)), float64(std.Ilogb(x)))
	}
}

func TestLdexp(t *testing.T) {
	const far = 2200
	for _, x := range samples(30) {
		for n := -far; n <= far; n++ {
			same(t, "Ldexp", x, float64(n), math.Ldexp(x, n), std.Ldexp(x, n))
		}
		same(t, "Ldexp", x, std.MinInt, math.Ldexp(x, std.MinInt), std.Ldexp(x, -far))
		same(t, "Ldexp", x, std.MaxInt, math.Ldexp(x, std.MaxInt), std.Ldexp(x, far))
	}
}

func TestNextafter(t *testing.T) {
	numbers := samples(50)
	for _, x := range numbers {
		for _, y := range numbers {
			same(t, "Nextafter", x, y, math.Nextafter(x, y), std.Nextafter(x, y))
			got, want := math.Nextafter32(float32(x), float32(y)), std.Nextafter32(float32(x), float32(y))
			same(t, "Nextafter32", x, y, float64(got), float64(want))
		}
	}
}
