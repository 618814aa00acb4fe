package kernels

import (
	"math"

	"github.com/accel/accel/kernel"
)

const peakDensity = 1 / (math.Sqrt2 * math.SqrtPi) // of the standard normal

func isFloat32[T kernel.Float](_ T) bool { return T(math.SmallestNonzeroFloat64) == 0 }

// normalCDF is the standard normal distribution function.
func normalCDF[T kernel.Float](x T) T { return 0.5 * kernel.Erfc(x*(-1/math.Sqrt2)) }

// GELU returns x times the chance that a standard normal is below x.
//
//accel:elementwise
func GELU[T kernel.Float](x T) T {
	if isFloat32(x) {
		a, bell, scale, lessTail := normalTail(float32(x))
		return T(kernel.FMA(a*bell*lessTail, scale, kernel.Select(float32(x) < 0, 0, float32(x))))
	}
	return x * normalCDF(x)
}

// GELUBackward takes the input x.
//
//accel:elementwise
func GELUBackward[T kernel.Float](grad, x T) T {
	if isFloat32(x) {
		a, bell, scale, lessTail := normalTail(float32(x))
		excess := T(kernel.FMA(a, peakDensity, lessTail) * bell * scale) // of the slope at |x| over 1
		return grad * kernel.Select(x < 0, -excess, 1+excess)
	}
	density := kernel.Exp(-0.5*x*x) * peakDensity
	return grad * (normalCDF(x) + x*density)
}

// normalTail gives the chance that a standard normal is above a = |x| in half the steps that Erfc takes. That chance is
// -bell·scale·lessTail, where scale is a power of two and bell·scale is e^(-a²/2). Once GELU would be subnormal, a stops
// growing and scale is 0.
//
// The polynomials are minimax fits. Their relative error is under 2^-22·(1 + x²/8), which grows as that of the rounded
// x² does.
func normalTail(x float32) (a, bell, scale, lessTail float32) {
	const (
		farthest = 13.27
		slope    = -math.Log2E / 2
		rounder  = 0x1.8p23 + 127 // added to a small number, it leaves the exponent field of 2 to the nearest whole power
	)
	a = kernel.Abs(x)
	a = kernel.Select(farthest < a, farthest, a)
	square := float32(a * a)
	exponent := float32(kernel.FMA(square, slope, rounder))
	fraction := kernel.FMA(square, slope, float32(rounder-exponent))
	bell = kernel.FMA(fraction, 0x1.5b63c8p-10, 0x1.3cea6cp-7)
	bell = kernel.FMA(bell, fraction, 0x1.c6b84p-5)
	bell = kernel.FMA(bell, fraction, 0x1.ebf9bcp-3)
	bell = kernel.FMA(bell, fraction, 0x1.62e428p-1)
	bell = kernel.FMA(bell, fraction, 1)

	above := kernel.FMA(a, -0x1.f249f4p-7, -0x1.c9e6ccp-4)
	above = kernel.FMA(above, a, -0x1.64eb7cp-2)
	above = kernel.FMA(above, a, -0.5)
	below := kernel.FMA(a, 0x1.385414p-5, 0x1.1e9fccp-2)
	below = kernel.FMA(below, a, 0x1.d53b4ap-1)
	below = kernel.FMA(below, a, 0x1.7eb794p+0)
	below = kernel.FMA(below, a, 1)
	return a, bell, kernel.Float32frombits(kernel.Float32bits(exponent) << 23), above / below
}

// The tanh form of GELU is x*Sigmoid(geluScale*(x + geluCubic*x^3)).
const (
	geluScale = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic = 0.044715
)

// GELUTanh is the approximation of [GELU] through tanh.
//
//accel:elementwise
func GELUTanh[T kernel.Float](x T) T { return x * Sigmoid(geluScale*x*(1+geluCubic*x*x)) }

// GELUTanhBackward takes the input x.
//
//accel:elementwise
func GELUTanhBackward[T kernel.Float](grad, x T) T {
	s := Sigmoid(geluScale * x * (1 + geluCubic*x*x))
	const saturated = 1e6 // s is 0 or 1 long before, and an infinite slope would turn that 0 into NaN
	slope := geluScale * (1 + 3*geluCubic*min(x*x, saturated))
	return grad * (s + s*(1-s)*slope*x)
}
