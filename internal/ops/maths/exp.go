package maths

import (
	"math"

	"github.com/accel/accel/kernel"
)

// e^x is 2^n·e^r, where n is the whole number nearest to x/ln 2, and r = x - n·ln 2. The power of two travels as
// n + expRounder, whose low bits are its exponent field.
const expRounder32, expRounder64 = rounder32 + bias32, rounder64 + bias64

// Within expUsual of zero, 2^n is a normal number. Beyond expLimit, e^x rounds to zero or infinity.
const (
	expUsual32, expUsual64 = 87, 708
	expLimit32, expLimit64 = 104, 746
)

// Exp32 returns e^x, within 1 ulp.
//
//accel:elementwise
func Exp32(x float32) float32 {
	exponent, n := expExponent32(x)
	y := expReduced32(kernel.FMA(n, -ln2Low32, kernel.FMA(n, -ln2High32, x)))
	result := y * powerOfTwo32(exponent)
	if kernel.Abs(x) > expUsual32 {
		result = scaleFar32(y, exponent, x)
	}
	return result
}

// Exp64 returns e^x, within 1 ulp.
//
//accel:elementwise
func Exp64(x float64) float64 {
	exponent, n := expExponent64(x)
	y := expReduced64(kernel.FMA(n, -ln2Low64, kernel.FMA(n, -ln2High64, x)))
	result := y * powerOfTwo64(exponent)
	if kernel.Abs(x) > expUsual64 {
		result = scaleFar64(y, exponent, x)
	}
	return result
}

// Exp232 returns 2^x, within 1 ulp, and exactly for a whole x.
//
//accel:elementwise
func Exp232(x float32) float32 {
	exponent := x + expRounder32
	r := x - (exponent - expRounder32)
	y := kernel.FMA(exp2Polynomial32(r), r, 1)
	result := y * powerOfTwo32(exponent)
	if kernel.Abs(x) > bias32-1 {
		result = scaleFar32(y, exponent, x*math.Ln2)
	}
	return result
}

// Exp264 returns 2^x, within 1 ulp, and exactly for a whole x.
//
//accel:elementwise
func Exp264(x float64) float64 {
	exponent := x + expRounder64
	r := x - (exponent - expRounder64)
	y := kernel.FMA(exp2Polynomial64(r), r, 1)
	result := y * powerOfTwo64(exponent)
	if kernel.Abs(x) > bias64-1 {
		result = scaleFar64(y, exponent, x*math.Ln2)
	}
	return result
}

// Expm132 returns e^x - 1, within 1.5 ulps.
//
//accel:elementwise
func Expm132(x float32) float32 {
	x = atLeast(x, -expUsual32)
	exponent, n := expExponent32(x)
	rHigh := kernel.FMA(n, -ln2High32, x) // exact
	rLow := n * -ln2Low32
	r := rHigh + rLow
	tail := kernel.FMA(r*r, expm1Polynomial32(r), rLow)
	scale := powerOfTwo32(exponent)
	linear, linearLow := fastTwoSum(scale-1, scale*rHigh)
	result := linear + kernel.FMA(scale, tail, linearLow)
	if x > expUsual32 {
		result = scaleFar32(1+(rHigh+tail), exponent, x)
	}
	return kernel.Select(x == 0, x, result)
}

// Expm164 returns e^x - 1, within 1.5 ulps.
//
//accel:elementwise
func Expm164(x float64) float64 {
	x = atLeast(x, -expUsual64)
	exponent, n := expExponent64(x)
	rHigh := kernel.FMA(n, -ln2High64, x) // exact
	rLow := n * -ln2Low64
	r := rHigh + rLow
	tail := kernel.FMA(r*r, expm1Polynomial64(r), rLow)
	scale := powerOfTwo64(exponent)
	linear, linearLow := fastTwoSum(scale-1, scale*rHigh)
	result := linear + kernel.FMA(scale, tail, linearLow)
	if x > expUsual64 {
		result = scaleFar64(1+(rHigh+tail), exponent, x)
	}
	return kernel.Select(x == 0, x, result)
}

// expExponent32 returns n + expRounder32, and n.
func expExponent32(x float32) (float32, float32) {
	exponent := kernel.FMA(x, math.Log2E, expRounder32)
	return exponent, exponent - expRounder32
}

func expExponent64(x float64) (float64, float64) {
	exponent := kernel.FMA(x, math.Log2E, expRounder64)
	return exponent, exponent - expRounder64
}

// expReduced32 returns e^r, for r within ln(2)/2 of zero.
func expReduced32(r float32) float32 { return kernel.FMA(kernel.FMA(expPolynomial32(r), r, 1), r, 1) }
func expReduced64(r float64) float64 { return kernel.FMA(kernel.FMA(expPolynomial64(r), r, 1), r, 1) }

// expOfSum32 returns e^(x+xLow) as y and n + expRounder32. Before its last rounding, y is off by well under half an ulp.
func expOfSum32(x, xLow float32) (float32, float32) {
	exponent, n := expExponent32(x)
	rHigh := kernel.FMA(n, -ln2High32, x) // exact
	rLow := kernel.FMA(n, -ln2Low32, xLow)
	r := rHigh + rLow
	linear, linearLow := fastTwoSum(1, rHigh)
	return linear + kernel.FMA(r*r, expPolynomial32(r), linearLow+rLow), exponent
}

func expOfSum64(x, xLow float64) (float64, float64) {
	exponent, n := expExponent64(x)
	rHigh := kernel.FMA(n, -ln2High64, x) // exact
	rLow := kernel.FMA(n, -ln2Low64, xLow)
	r := rHigh + rLow
	linear, linearLow := fastTwoSum(1, rHigh)
	return linear + kernel.FMA(r*r, expPolynomial64(r), linearLow+rLow), exponent
}

// powerOfTwo32 takes n + expRounder32, and returns 2^n if that is a normal number.
func powerOfTwo32(exponent float32) float32 {
	return kernel.Float32frombits(kernel.Float32bits(exponent) << fractionBits32)
}

func powerOfTwo64(exponent float64) float64 {
	return kernel.Float64frombits(kernel.Float64bits(exponent) << fractionBits64)
}

// scaleFar32 returns y·2^n for any x that the exponent came from, with one rounding.
func scaleFar32(y, exponent, x float32) float32 {
	half := kernel.FMA(exponent-expRounder32, 0.5, expRounder32)
	rest := exponent - (half - expRounder32)
	result := y * powerOfTwo32(half) * powerOfTwo32(rest)
	result = kernel.Select(x < -expLimit32, 0, result)
	return kernel.Select(x > expLimit32, kernel.Inf[float32](), result)
}

func scaleFar64(y, exponent, x float64) float64 {
	half := kernel.FMA(exponent-expRounder64, 0.5, expRounder64)
	rest := exponent - (half - expRounder64)
	result := y * powerOfTwo64(half) * powerOfTwo64(rest)
	result = kernel.Select(x < -expLimit64, 0, result)
	return kernel.Select(x > expLimit64, kernel.Inf[float64](), result)
}
