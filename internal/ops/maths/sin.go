package maths

import (
	"math"

	"github.com/accel/accel/kernel"
)

// sin x is (-1)^n·sin r, where n is the whole number nearest to x/π, and r = x - n·π. cos x is sin(x + π/2).

// Up to these sizes, three floats of π give r to full precision.
const sinUsual32, sinUsual64 = 0x1p18, 0x1p40

// Sin32 returns the sine of x, within 2 ulps and never above 1 in size.
//
//accel:elementwise
func Sin32(x float32) float32 {
	size := kernel.Abs(x)
	rounded := kernel.FMA(size, 1/math.Pi, rounder32)
	return timesSign32(sine32(size, rounded-rounder32, kernel.Float32bits(rounded), 0), x)
}

// Sin64 returns the sine of x, within 2 ulps and never above 1 in size.
//
//accel:elementwise
func Sin64(x float64) float64 {
	size := kernel.Abs(x)
	rounded := kernel.FMA(size, 1/math.Pi, rounder64)
	return timesSign64(sine64(size, rounded-rounder64, kernel.Float64bits(rounded), 0), x)
}

// Cos32 returns the cosine of x, within 2 ulps and never above 1 in size.
//
//accel:elementwise
func Cos32(x float32) float32 {
	size := kernel.Abs(x)
	rounded := kernel.FMA(size, 1/math.Pi, 0.5) + rounder32
	return sine32(size, rounded-rounder32-0.5, kernel.Float32bits(rounded), 1)
}

// Cos64 returns the cosine of x, within 2 ulps and never above 1 in size.
//
//accel:elementwise
func Cos64(x float64) float64 {
	size := kernel.Abs(x)
	rounded := kernel.FMA(size, 1/math.Pi, 0.5) + rounder64
	return sine64(size, rounded-rounder64-0.5, kernel.Float64bits(rounded), 1)
}

// sine32 returns sin(size + quarters·π/2). Unless size is huge, r is size - multiple·π, and parity's lowest bit is n's.
func sine32(size, multiple float32, parity, quarters uint32) float32 {
	r := kernel.FMA(multiple, -piHigh32, size)
	r = kernel.FMA(multiple, -piMiddle32, r)
	r = kernel.FMA(multiple, -piLow32, r)
	if size > sinUsual32 {
		r, parity = reduceHuge32(size, 0, quarters)
	}
	square := r * r
	sine := atLeast(atMost(kernel.FMA(r*square, sinPolynomial32(square), r), 1), -1)
	return kernel.Float32frombits(kernel.Float32bits(sine) ^ parity<<31)
}

func sine64(size, multiple float64, parity, quarters uint64) float64 {
	r := kernel.FMA(multiple, -piHigh64, size)
	r = kernel.FMA(multiple, -piMiddle64, r)
	r = kernel.FMA(multiple, -piLow64, r)
	if size > sinUsual64 {
		r, parity = reduceHuge64(size, 0, quarters)
	}
	square := r * r
	sine := atLeast(atMost(kernel.FMA(r*square, sinPolynomial64(square), r), 1), -1)
	return kernel.Float64frombits(kernel.Float64bits(sine) ^ parity<<63)
}
