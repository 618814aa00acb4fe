package maths

import (
	"math"

	"github.com/accel/accel/kernel"
)

// Sinh32 returns the hyperbolic sine of x, within 2 ulps. Below 1, where the exponentials cancel, it is a polynomial.
//
//accel:elementwise
func Sinh32(x float32) float32 {
	a := kernel.Abs(x)
	square := a * a
	near := kernel.FMA(a, square*sinhPolynomial32(square), a)
	return timesSign32(kernel.Select(a < 1, near, meanOfExps32(a, -1)), x)
}

// Sinh64 returns the hyperbolic sine of x, within 2 ulps. Below 1, where the exponentials cancel, it is a polynomial.
//
//accel:elementwise
func Sinh64(x float64) float64 {
	a := kernel.Abs(x)
	square := a * a
	near := kernel.FMA(a, square*sinhPolynomial64(square), a)
	return timesSign64(kernel.Select(a < 1, near, meanOfExps64(a, -1)), x)
}

// Cosh32 returns the hyperbolic cosine of x, within 1.5 ulps and never below 1.
//
//accel:elementwise
func Cosh32(x float32) float32 { return meanOfExps32(kernel.Abs(x), 1) }

// Cosh64 returns the hyperbolic cosine of x, within 1.5 ulps and never below 1.
//
//accel:elementwise
func Cosh64(x float64) float64 { return meanOfExps64(kernel.Abs(x), 1) }

// meanOfExps32 returns (e^a + sign·e^-a) / 2, for an a that is not negative.
func meanOfExps32(a, sign float32) float32 {
	y, exponent := expOfSum32(a, 0)
	half := y * powerOfTwo32(exponent-1)
	result := half + sign*0.25/half
	if a > expUsual32 {
		result = scaleFar32(y, exponent-1, a)
	}
	return result
}

func meanOfExps64(a, sign float64) float64 {
	y, exponent := expOfSum64(a, 0)
	half := y * powerOfTwo64(exponent-1)
	result := half + sign*0.25/half
	if a > expUsual64 {
		result = scaleFar64(y, exponent-1, a)
	}
	return result
}

// Asinh32 returns the inverse hyperbolic sine of x, within 2 ulps.
//
//accel:elementwise
func Asinh32(x float32) float32 {
	a := kernel.Abs(x)
	ratio := a / (1 + kernel.Sqrt(kernel.FMA(a, a, 1)))
	return timesSign32(area32(a, kernel.FMA(a, ratio, a)), x)
}

// Asinh64 returns the inverse hyperbolic sine of x, within 2 ulps.
//
//accel:elementwise
func Asinh64(x float64) float64 {
	a := kernel.Abs(x)
	ratio := a / (1 + kernel.Sqrt(kernel.FMA(a, a, 1)))
	return timesSign64(area64(a, kernel.FMA(a, ratio, a)), x)
}

// Acosh32 returns the inverse hyperbolic cosine of x, within 2.5 ulps.
//
//accel:elementwise
func Acosh32(x float32) float32 {
	u := (x - 1) + kernel.Sqrt(kernel.FMA(x, x, -1))
	return kernel.Select(x < 1, nan32(), area32(x, u))
}

// Acosh64 returns the inverse hyperbolic cosine of x, within 2.5 ulps.
//
//accel:elementwise
func Acosh64(x float64) float64 {
	u := (x - 1) + kernel.Sqrt(kernel.FMA(x, x, -1))
	return kernel.Select(x < 1, nan64(), area64(x, u))
}

// Beyond areaUsual, a² may overflow. There both asinh a and acosh a round to ln 2a, and so does ln(1 + a/16) + 5 ln 2.
const areaUsual = 0x1p60

// area32 returns asinh a or acosh a, given the u for which that is ln(1+u). For a huge a it ignores u.
func area32(a, u float32) float32 {
	isUsual := a < areaUsual
	log := log1pUsual32(kernel.Select(isUsual, u, a*(1.0/16)))
	huge := kernel.Select(a < kernel.Inf[float32](), log+5*math.Ln2, a)
	return kernel.Select(isUsual, log, huge)
}

func area64(a, u float64) float64 {
	isUsual := a < areaUsual
	log := log1pUsual64(kernel.Select(isUsual, u, a*(1.0/16)))
	huge := kernel.Select(a < kernel.Inf[float64](), log+5*math.Ln2, a)
	return kernel.Select(isUsual, log, huge)
}

// Atanh32 returns the inverse hyperbolic tangent of x, within 2 ulps.
//
//accel:elementwise
func Atanh32(x float32) float32 {
	a := kernel.Abs(x)
	u := kernel.FMA(a+a, a/(1-a), a+a) // 2a/(1-a), with most of it exact
	return timesSign32(withPoleAtOne(a, 0.5*log1pUsual32(u), nan32()), x)
}

// Atanh64 returns the inverse hyperbolic tangent of x, within 2 ulps.
//
//accel:elementwise
func Atanh64(x float64) float64 {
	a := kernel.Abs(x)
	u := kernel.FMA(a+a, a/(1-a), a+a) // 2a/(1-a), with most of it exact
	return timesSign64(withPoleAtOne(a, 0.5*log1pUsual64(u), nan64()), x)
}
