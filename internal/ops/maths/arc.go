package maths

import "github.com/accel/accel/kernel"

// Each inverse function is a multiple of π/4, plus or minus a small angle. That is the argument of an odd series, and its tail.

// Asin32 returns the arc sine of x, within 1.5 ulps.
//
//accel:elementwise
func Asin32(x float32) float32 {
	isNear, s, square := asinReduce(kernel.Abs(x))
	s = kernel.Select(isNear, s, -2*s)
	multiple := kernel.Select[float32](isNear, 0, 0.5)
	return timesSign32(plusPiTimes(s, square*asinPolynomial32(square), multiple, piHigh32, piMiddle32), x)
}

// Asin64 returns the arc sine of x, within 1.5 ulps.
//
//accel:elementwise
func Asin64(x float64) float64 {
	isNear, s, square := asinReduce(kernel.Abs(x))
	s = kernel.Select(isNear, s, -2*s)
	multiple := kernel.Select[float64](isNear, 0, 0.5)
	return timesSign64(plusPiTimes(s, square*asinPolynomial64(square), multiple, piHigh64, piMiddle64), x)
}

// Acos32 returns the arc cosine of x, within 1.5 ulps.
//
//accel:elementwise
func Acos32(x float32) float32 {
	isNear, s, square := asinReduce(kernel.Abs(x))
	s = timesSign32(kernel.Select(isNear, -s, 2*s), x)
	multiple := kernel.Select(isNear, 0.5, kernel.Select[float32](x < 0, 1, 0))
	return plusPiTimes(s, square*asinPolynomial32(square), multiple, piHigh32, piMiddle32)
}

// Acos64 returns the arc cosine of x, within 1.5 ulps.
//
//accel:elementwise
func Acos64(x float64) float64 {
	isNear, s, square := asinReduce(kernel.Abs(x))
	s = timesSign64(kernel.Select(isNear, -s, 2*s), x)
	multiple := kernel.Select(isNear, 0.5, kernel.Select[float64](x < 0, 1, 0))
	return plusPiTimes(s, square*asinPolynomial64(square), multiple, piHigh64, piMiddle64)
}

// asinReduce reports whether a is at most ½, and returns s and s². If so s is a, and otherwise asin a = π/2 - 2 asin s.
func asinReduce[T kernel.Float](a T) (bool, T, T) {
	isNear := a <= 0.5
	square := kernel.Select(isNear, a*a, kernel.FMA(a, -0.5, 0.5))
	return isNear, kernel.Select(isNear, a, kernel.Sqrt(square)), square
}

// Atan32 returns the arc tangent of x, within 2 ulps.
//
//accel:elementwise
func Atan32(x float32) float32 {
	t, multiple := atanReduce(kernel.Abs(x), 1)
	return timesSign32(atanReduced32(t, multiple), x)
}

// Atan64 returns the arc tangent of x, within 2 ulps.
//
//accel:elementwise
func Atan64(x float64) float64 {
	t, multiple := atanReduce(kernel.Abs(x), 1)
	return timesSign64(atanReduced64(t, multiple), x)
}

// Atan232 returns the arc tangent of x/y, in the quadrant that their signs give, within 2 ulps.
//
//accel:elementwise
func Atan232(x, y float32) float32 {
	t, multiple := atanReduce(kernel.Abs(x), kernel.Abs(y))
	multiple = kernel.Select(x == 0, 0, multiple)
	multiple = kernel.Select(timesSign32(1, y) < 0, 1-multiple, multiple)
	return timesSign32(atanReduced32(timesSign32(t, y), multiple), x)
}

// Atan264 returns the arc tangent of x/y, in the quadrant that their signs give, within 2 ulps.
//
//accel:elementwise
func Atan264(x, y float64) float64 {
	t, multiple := atanReduce(kernel.Abs(x), kernel.Abs(y))
	multiple = kernel.Select(x == 0, 0, multiple)
	multiple = kernel.Select(timesSign64(1, y) < 0, 1-multiple, multiple)
	return timesSign64(atanReduced64(timesSign64(t, y), multiple), x)
}

// atanReduce returns t and multiple, where atan(a/b) = multiple·π + atan t and |t| < 1. Neither a nor b is negative. If they
// are equal, their ratio counts as 1.
func atanReduce[T kernel.Float](a, b T) (T, T) {
	isSteep := a > b
	t := kernel.Select(isSteep, -b, a) / kernel.Select(isSteep, a, b)
	multiple := kernel.Select[T](isSteep, 0.5, 0)
	return kernel.Select(a == b, 0, t), kernel.Select(a == b, 0.25, multiple)
}

// atanReduced32 returns multiple·π + atan t.
func atanReduced32(t, multiple float32) float32 {
	square := t * t
	return plusPiTimes(t, square*atanPolynomial32(square), multiple, piHigh32, piMiddle32)
}

func atanReduced64(t, multiple float64) float64 {
	square := t * t
	return plusPiTimes(t, square*atanPolynomial64(square), multiple, piHigh64, piMiddle64)
}

// plusPiTimes returns multiple·π + s·(1+excess). The first term must be zero or larger than s.
func plusPiTimes[T kernel.Float](s, excess, multiple, pi, piLow T) T {
	linear, linearLow := plusMultiple(s, multiple, pi)
	return linear + kernel.FMA(s, excess, kernel.FMA(multiple, piLow, linearLow))
}
