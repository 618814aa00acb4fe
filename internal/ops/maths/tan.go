package maths

import (
	"math"

	"github.com/accel/accel/kernel"
)

// tan x is tan r for an even n and -1/tan r for an odd one, where n is the whole number nearest to 2x/π, and r = x - n·π/2.

// Tan32 returns the tangent of x, within 3.5 ulps.
//
//accel:elementwise
func Tan32(x float32) float32 {
	size := kernel.Abs(x)
	rounded := kernel.FMA(size, 2/math.Pi, rounder32)
	n, parity := rounded-rounder32, kernel.Float32bits(rounded)
	r := kernel.FMA(n, -piHigh32/2, size)
	r = kernel.FMA(n, -piMiddle32/2, r)
	r = kernel.FMA(n, -piLow32/2, r)
	if size > sinUsual32 {
		r, parity = reduceHuge32(size, 1, 0)
		r *= 0.5
	}
	square := r * r
	tangent := kernel.FMA(r*square, tanPolynomial32(square), r)
	return timesSign32(kernel.Select(parity&1 == 0, tangent, -1/tangent), x)
}

// Tan64 returns the tangent of x, within 3.5 ulps.
//
//accel:elementwise
func Tan64(x float64) float64 {
	size := kernel.Abs(x)
	rounded := kernel.FMA(size, 2/math.Pi, rounder64)
	n, parity := rounded-rounder64, kernel.Float64bits(rounded)
	r := kernel.FMA(n, -piHigh64/2, size)
	r = kernel.FMA(n, -piMiddle64/2, r)
	r = kernel.FMA(n, -piLow64/2, r)
	if size > sinUsual64 {
		r, parity = reduceHuge64(size, 1, 0)
		r *= 0.5
	}
	square := r * r
	tangent := kernel.FMA(r*square, tanPolynomial64(square), r)
	return timesSign64(kernel.Select(parity&1 == 0, tangent, -1/tangent), x)
}
