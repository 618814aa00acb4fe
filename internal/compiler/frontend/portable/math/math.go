// Package math holds the functions of the standard package math that take a float apart or have two results, in the kernel
// language. The front end compiles it in place of the standard functions, whose names, signatures and results it has.
//
// The code is meant for vector lanes: an if only chooses between values, and nothing reads memory or can fault.
package math

import "math"

// The layout of a float64.
const (
	fractionBits = 52
	exponentMask = 0x7ff << fractionBits
	signBit      = 1 << 63
	bias         = 1023
	minNormal    = 0x1p-1022
)

// Signbit reports whether the sign bit of x is set.
func Signbit(x float64) bool { return int64(math.Float64bits(x)) < 0 }

// IsInf reports whether x is an infinity of the given sign, or of either if sign is zero.
func IsInf(x float64, sign int) bool {
	return x == Inf(1) && sign >= 0 || x == Inf(-1) && sign <= 0
}

// Inf returns -Inf if sign is negative, and otherwise +Inf.
func Inf(sign int) float64 { return math.Float64frombits(uint64(sign)&signBit | exponentMask) }

// NaN returns a quiet NaN.
func NaN() float64 { return math.Float64frombits(0x7ff8000000000001) }

// Sincos returns the sine and the cosine of x.
func Sincos(x float64) (float64, float64) { return math.Sin(x), math.Cos(x) }

// Modf returns the whole part of x and the rest, both with the sign of x.
func Modf(x float64) (float64, float64) {
	size := math.Abs(x)
	whole := math.Floor(size)
	return math.Copysign(whole, x), math.Copysign(size-whole, x)
}

// Frexp returns f and n, where x = f·2^n and |f| is in [½, 1). For a zero, an infinity or a NaN it returns x and 0.
func Frexp(x float64) (float64, int) {
	normal, offset := x, bias-1
	if math.Abs(x) < minNormal {
		normal, offset = x*(1<<fractionBits), bias-1+fractionBits
	}
	bits := math.Float64bits(normal)
	fraction := math.Float64frombits(bits&^exponentMask | (bias-1)<<fractionBits)
	exponent := int(bits&exponentMask>>fractionBits) - offset
	if x == 0 || !isFinite(x) {
		fraction, exponent = x, 0
	}
	return fraction, exponent
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Ldexp returns x·2^n, with one rounding.
func Ldexp(x float64, n int) float64 {
	fraction, exponent := Frexp(x)
	exponent = clamp(exponent+clamp(n, 4*bias), bias+2*fractionBits) // either limit is past the range of the result
	half := exponent >> 1
	return fraction * powerOfTwo(half) * powerOfTwo(exponent-half)
}

func clamp(n, limit int) int { return max(-limit, min(n, limit)) }

// powerOfTwo returns 2^n, which must be a normal number.
func powerOfTwo(n int) float64 { return math.Float64frombits(uint64(n+bias) << fractionBits) }

// Ilogb returns the binary exponent of x. That of a zero is MinInt32, and that of an infinity or a NaN is MaxInt32.
func Ilogb(x float64) int {
	_, exponent := Frexp(x)
	exponent--
	if x == 0 {
		exponent = math.MinInt32
	}
	if !isFinite(x) {
		exponent = math.MaxInt32
	}
	return exponent
}

// Logb returns the binary exponent of x. That of a zero is -Inf, and that of an infinity is +Inf.
func Logb(x float64) float64 {
	_, exponent := Frexp(x)
	result := float64(int32(exponent - 1))
	if x == 0 {
		result = Inf(-1)
	}
	if !isFinite(x) {
		result = math.Abs(x)
	}
	return result
}

// Nextafter returns the float64 that follows x on the way to y, or x if they are equal.
func Nextafter(x, y float64) float64 {
	bits := math.Float64bits(x) - 1
	if (x < y) == (x > 0) {
		bits += 2 // away from zero
	}
	if x == 0 {
		bits = math.Float64bits(y)&signBit | 1
	}
	next := math.Float64frombits(bits)
	if x == y {
		next = x
	}
	if math.IsNaN(x) || math.IsNaN(y) {
		next = x + y
	}
	return next
}

// Nextafter32 returns the float32 that follows x on the way to y, or x if they are equal.
func Nextafter32(x, y float32) float32 {
	bits := math.Float32bits(x) - 1
	if (x < y) == (x > 0) {
		bits += 2 // away from zero
	}
	if x == 0 {
		bits = math.Float32bits(y)&(1<<31) | 1
	}
	next := math.Float32frombits(bits)
	if x == y {
		next = x
	}
	isOrdered := x <= y || x > y
	if !isOrdered {
		next = x + y
	}
	return next
}
