package maths_test

import (
	"math"
	"math/rand/v2"
)

// format describes float32 or float64.
type format struct {
	width, precision         int
	minExponent, maxExponent int // of the smallest and the largest power of two
}

var (
	narrow = format{32, 24, -149, 127}
	wide   = format{64, 53, -1074, 1023}
)

func (f format) round(x float64) float64 {
	if f == narrow {
		return float64(float32(x))
	}
	return x
}

// sampler draws arguments, which its caller rounds to the format.
type sampler struct {
	*rand.Rand
	format
}

func (s sampler) oneOf(choices ...float64) float64 { return choices[s.IntN(len(choices))] }
func (s sampler) signed(x float64) float64         { return s.oneOf(x, -x) }

// between fills the low bits too, which a plain sum would leave clear near zero.
func (s sampler) between(low, high float64) float64 {
	return (low + (high-low)*s.Float64()) * (1 + s.Float64()*0x1p-30)
}

// sized returns a number whose exponent lies evenly from low to high.
func (s sampler) sized(low, high int) float64 {
	return math.Ldexp(1+s.Float64(), low+s.IntN(high-low+1))
}

func (s sampler) anySize() float64 { return s.sized(s.minExponent, s.maxExponent) }

// near returns a number at any scale of distance from one of the points, down to an ulp.
func (s sampler) near(points ...float64) float64 {
	return s.oneOf(points...) * (1 + s.signed(s.sized(-s.precision, -3)))
}

// logRange returns the logarithms of where the format underflows, turns subnormal, and overflows.
func (s sampler) logRange() (zero, subnormal, infinite float64) {
	return float64(s.minExponent-1) * math.Ln2, float64(1-s.maxExponent) * math.Ln2, float64(s.maxExponent+1) * math.Ln2
}

func (s sampler) forExp() (x, y float64) {
	zero, subnormal, infinite := s.logRange()
	halfway := (math.Round(s.between(-20, 20)) + 0.5) * math.Ln2
	return s.oneOf(s.signed(s.anySize()), s.between(-2, 2), s.between(zero, infinite), s.near(zero, subnormal, infinite), s.near(halfway)), 0
}

func (s sampler) forLog() (x, y float64) {
	return s.oneOf(s.anySize(), s.between(0.3, 4), s.near(0.375, 0.75, 1, 1.5, math.E), s.sized(s.minExponent, 3-s.maxExponent)), 0
}

func (s sampler) forLog1p() (x, y float64) {
	return s.oneOf(s.anySize(), -s.sized(s.minExponent, -1), s.between(-1, 3), s.near(-1, -0.625, -0.25, 0.5, 2), s.sized(-30, 60),
		s.sized(s.maxExponent-3, s.maxExponent)), 0
}

// forPow aims most results inside the format's range, since random pairs nearly all overflow or underflow.
func (s sampler) forPow() (x, y float64) {
	zero, subnormal, infinite := s.logRange()
	x = s.round(s.oneOf(s.anySize(), s.between(0, 4), s.near(1), s.near(math.Sqrt2, 1/math.Sqrt2)))
	y = s.oneOf(s.between(zero, infinite), s.near(zero, subnormal, infinite), s.between(-2, 2)) / math.Log(x)
	switch s.IntN(8) {
	case 0:
		return -x, math.Round(y)
	case 1:
		return s.signed(x), s.signed(s.anySize())
	}
	return x, y
}

// forSine includes the numbers of each format that lie nearest to a multiple of π/2, and their doubles, nearest to one of π.
func (s sampler) forSine() (x, y float64) {
	hardest := math.Ldexp(6381956970095103, 797)
	if s.format == narrow {
		hardest = math.Ldexp(16367173, 72)
	}
	multiple := math.Round(s.sized(0, s.precision)) * math.Pi / 2
	return s.signed(s.oneOf(s.anySize(), s.between(0, 7), s.sized(0, s.precision), multiple, s.near(multiple),
		s.oneOf(hardest, 2*hardest, s.near(0x1p18, 0x1p40)))), 0
}

func (s sampler) forTanh() (x, y float64) {
	return s.signed(s.oneOf(s.anySize(), s.between(0, 1.5), s.between(0, 21), s.near(0.55, 0.625))), 0
}

func (s sampler) forErf() (x, y float64) {
	return s.signed(s.oneOf(s.anySize(), s.between(0, 2), s.between(0, 6.5), s.near(0.48, 1, 4, 6))), 0
}

func (s sampler) forErfc() (x, y float64) {
	zero, subnormal, _ := s.logRange()
	return s.oneOf(s.signed(s.anySize()), s.signed(s.sized(-30, 0)), s.between(-6, 6), s.between(0, 2), s.between(0, math.Sqrt(-zero)),
		s.near(math.Sqrt(-zero), math.Sqrt(-subnormal))), 0
}

func (s sampler) forExp2() (x, y float64) {
	x, _ = s.forExp()
	return x * math.Log2E, 0
}

func (s sampler) forExpm1() (x, y float64) {
	x, _ = s.forExp()
	return s.oneOf(x, s.between(-1.1, 1.1), s.between(-40, 40), s.signed(s.sized(-s.precision, 0))), 0
}

func (s sampler) forTan() (x, y float64) {
	x, _ = s.forSine()
	return s.oneOf(x, x, s.near((math.Round(s.sized(0, 20))+0.5)*math.Pi/2)), 0
}

func (s sampler) forArc() (x, y float64) {
	return s.signed(s.oneOf(s.sized(s.minExponent, 0), s.sized(-30, -1), s.between(0, 1), s.near(0.125, 0.25, 0.5, 1), s.near(1))), 0
}

func (s sampler) forAtan() (x, y float64) {
	return s.signed(s.oneOf(s.anySize(), s.sized(-30, 30), s.between(0, 3), s.near(0.5, 1))), 0
}

// forPair includes pairs of like size at every scale, which random pairs seldom are.
func (s sampler) forPair() (x, y float64) {
	x = s.oneOf(s.anySize(), s.between(0, 4), s.sized(s.maxExponent-1, s.maxExponent), s.sized(s.minExponent, 3-s.maxExponent))
	y = s.oneOf(s.anySize(), x*s.between(0, 3), x*s.sized(-30, 30), s.near(x))
	return s.signed(x), s.signed(y)
}

func (s sampler) forSinh() (x, y float64) {
	_, _, infinite := s.logRange()
	return s.signed(s.oneOf(s.anySize(), s.between(0, 3), s.between(0, 40), s.between(0, infinite), s.near(1, infinite, infinite+math.Ln2))), 0
}

func (s sampler) forAsinh() (x, y float64) {
	return s.signed(s.oneOf(s.anySize(), s.sized(-30, 70), s.between(0, 4), s.near(0.125, 0.25, 0.5, 0x1p60))), 0
}

func (s sampler) forAcosh() (x, y float64) {
	return s.oneOf(s.signed(s.anySize()), s.sized(0, 70), s.between(1, 4), 1+s.sized(-s.precision, 0), s.near(0x1p60)), 0
}

func (s sampler) forCbrt() (x, y float64) {
	return s.signed(s.oneOf(s.anySize(), s.between(0.5, 8), s.near(1, 2, 4))), 0
}

func (s sampler) forErfinv() (x, y float64) {
	x, _ = s.forArc()
	return s.oneOf(x, s.between(-1, 1), 1-s.sized(-s.precision, -5), 1-s.near(0x1p-8, 0x1p-10)), 0
}

func (s sampler) forRounding() (x, y float64) {
	whole := math.Floor(s.sized(-1, s.precision))
	return s.signed(s.oneOf(s.anySize(), whole, whole+0.5, s.near(whole, whole+0.5))), 0
}

// forMod includes multiples of half the divisor and their neighbours, where a rounded quotient misleads.
func (s sampler) forMod() (x, y float64) {
	if s.IntN(2) == 0 {
		return s.forPair()
	}
	short := math.Ldexp(float64(1+s.IntN(100)), s.minExponent+s.IntN(s.maxExponent-s.minExponent))
	y = s.round(s.oneOf(s.anySize(), short))
	multiple := y * math.Floor(s.sized(0, s.precision+4)) / 2
	return s.signed(s.oneOf(multiple, s.near(multiple))), s.signed(y)
}
