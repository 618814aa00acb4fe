package maths

import "github.com/accel/accel/kernel"

// erfinv(x)/x is a polynomial in w = -ln(1-x²) while 1-x² is above erfinvUsual, as it is for all but a few uniform x in a
// thousand. From there it is one in √w.
const erfinvUsual32, erfinvUsual64 = 0x1p-7, 0x1p-9

// Erfinv32 returns the inverse of the error function at x, within 3 ulps.
//
//accel:elementwise
func Erfinv32(x float32) float32 {
	rest := kernel.FMA(-x, x, 1)
	k, f := split32(rest, threeQuartersBits32)
	w := -logReduced32(k, f)
	ratio := erfinvNearPolynomial32(w - 2)
	if !(rest > erfinvUsual32) {
		ratio = withPoleAtOne(kernel.Abs(x), erfinvFarPolynomial32(kernel.Sqrt(w)-3), nan32())
	}
	return x * ratio
}

// Erfinv64 returns the inverse of the error function at x, within 3 ulps.
//
//accel:elementwise
func Erfinv64(x float64) float64 {
	rest := kernel.FMA(-x, x, 1)
	k, f := split64(rest, threeQuartersBits64)
	w := -logReduced64(k, f)
	ratio := erfinvNearPolynomial64(w - 3)
	if !(rest > erfinvUsual64) {
		ratio = withPoleAtOne(kernel.Abs(x), erfinvFarPolynomial64(kernel.Sqrt(w)-4), nan64())
	}
	return x * ratio
}
