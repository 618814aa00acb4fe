package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"

	"github.com/accel/accel/internal/host/simd/gen/chebyshev"
)

// ofSquare turns an even function of x into a function of x².
func ofSquare(f func(float64) float64) func(float64) float64 {
	return func(square float64) float64 { return f(math.Sqrt(square)) }
}

func (v *isa) polynomial(x vec, coefficients []float64) vec {
	last := len(coefficients) - 1
	sum := v.constant(coefficients[last])
	for i := last - 1; i >= 0; i-- {
		VFMADD213PS(v.constant(coefficients[i]), x, sum)
	}
	return sum
}

// ln2High has so few bits that its product with an exponent is exact.
const (
	ln2High = 0x1.63p-1
	ln2Low  = math.Ln2 - ln2High
)

// exp writes x as n ln 2 + r, and returns 2^n e^r.
func (v *isa) exp(x vec) vec {
	x = v.atMost(v.atLeast(x, -104), 89) // beyond these the result is 0 or infinite
	exponent := v.nearestInt(v.mul(x, v.constant(math.Log2E)))
	n := v.toFloat(exponent)
	r := v.fma(n, v.constant(-ln2Low), v.fma(n, v.constant(-ln2High), x))
	slope := chebyshev.Fit(func(r float64) float64 { return math.Expm1(r) / r }, -math.Ln2/2, math.Ln2/2, 5)
	power := v.polynomial(r, append([]float64{1}, slope...))
	if v.wide() {
		return v.apply(VSCALEFPS, n, power)
	}
	// Two factors, since 2^n alone may be out of range.
	twoTo := func(n vec) vec { return v.shiftLeft(v.addInt(n, v.bits(127)), 23) }
	half := v.shiftSigned(exponent, 1)
	return v.mul(v.mul(power, twoTo(half)), twoTo(v.subInt(exponent, half)))
}

// logNormal is for positive, finite, normal x. It writes x as 2^n m with m near
// 1, and takes ln m as 2 atanh((m-1)/(m+1)).
func (v *isa) logNormal(x vec) vec {
	exponent := v.shiftSigned(v.subInt(x, v.constant(1/math.Sqrt2)), 23)
	m := v.subInt(x, v.shiftLeft(exponent, 23))
	s := v.div(v.sub(m, v.constant(1)), v.add(m, v.constant(1)))
	const reach = (math.Sqrt2 - 1) / (math.Sqrt2 + 1)
	series := chebyshev.Fit(ofSquare(func(s float64) float64 { return 2 * math.Atanh(s) / s }), 0, reach*reach, 3)
	return v.fma(v.toFloat(exponent), v.constant(math.Ln2), v.mul(s, v.polynomial(v.mul(s, s), series)))
}

// sinCosTurns returns the sine and cosine of 2πu. Each half turn flips both.
func (v *isa) sinCosTurns(u vec) (sin, cos vec) {
	doubled := v.add(u, u)
	halfTurns := v.nearestInt(doubled)
	r := v.sub(doubled, v.toFloat(halfTurns))
	square := v.mul(r, r)
	flip := v.shiftLeft(halfTurns, 31)
	sin = v.mul(r, v.polynomial(square, chebyshev.Fit(ofSquare(func(r float64) float64 { return math.Sin(math.Pi*r) / r }), 0, 0.25, 4)))
	cos = v.polynomial(square, chebyshev.Fit(ofSquare(func(r float64) float64 { return math.Cos(math.Pi * r) }), 0, 0.25, 5))
	return v.xor(sin, flip), v.xor(cos, flip)
}
