package maths

import "github.com/accel/accel/kernel"

// Below tanhNear, tanh a is a polynomial. From there it is 1 - 2/(e^2a + 1), which cancels little, and by tanhLimit rounds to 1.
const (
	tanhNear                 = 0.625
	tanhLimit32, tanhLimit64 = 10, 20
)

// Tanh32 returns the hyperbolic tangent of x, within 1.5 ulps.
//
//accel:elementwise
func Tanh32(x float32) float32 {
	a := atMost(kernel.Abs(x), tanhLimit32)
	square := a * a
	near := kernel.FMA(a, square*tanhPolynomial32(square), a)

	exponent, n := expExponent32(a + a)
	y := expReduced32(kernel.FMA(n, -ln2High32, a+a)) // the rest of ln 2 matters only where e^2a does not
	far := 1 - 2/kernel.FMA(y, powerOfTwo32(exponent), 1)
	return timesSign32(kernel.Select(a < tanhNear, near, far), x)
}

// Tanh64 returns the hyperbolic tangent of x, within 1.5 ulps.
//
//accel:elementwise
func Tanh64(x float64) float64 {
	a := atMost(kernel.Abs(x), tanhLimit64)
	square := a * a
	near := kernel.FMA(a, square*tanhPolynomial64(square), a)

	exponent, n := expExponent64(a + a)
	y := expReduced64(kernel.FMA(n, -ln2Low64, kernel.FMA(n, -ln2High64, a+a)))
	far := 1 - 2/kernel.FMA(y, powerOfTwo64(exponent), 1)
	return timesSign64(kernel.Select(a < tanhNear, near, far), x)
}
