package maths

import "github.com/accel/accel/kernel"

// ln x is k·ln 2 + ln(1+f), where x = 2^k·(1+f). Log and Log1p take 1+f from 3/4 up to 3/2, where f is exact for both.
const threeQuartersBits32, threeQuartersBits64 = 0x3f400000, 0x3fe8000000000000

// Log32 returns ln x, within 1 ulp.
//
//accel:elementwise
func Log32(x float32) float32 {
	k, f := split32(x, threeQuartersBits32)
	result := logReduced32(k, f)
	if isOutside32(x, minNormal32, kernel.Inf[float32]()) {
		result = logOfAny32(x)
	}
	return result
}

// Log64 returns ln x, within 1 ulp.
//
//accel:elementwise
func Log64(x float64) float64 {
	k, f := split64(x, threeQuartersBits64)
	result := logReduced64(k, f)
	if isOutside64(x, minNormal64, kernel.Inf[float64]()) {
		result = logOfAny64(x)
	}
	return result
}

// Log1p32 returns ln(1+x), within 1 ulp.
//
//accel:elementwise
func Log1p32(x float32) float32 {
	sum := 1 + x
	result := log1pUsual32(x)
	if isOutside32(sum, minNormal32, 1/minNormal32) {
		result = logOfAny32(sum)
	}
	return kernel.Select(x == 0, x, result)
}

// Log1p64 returns ln(1+x), within 1 ulp.
//
//accel:elementwise
func Log1p64(x float64) float64 {
	sum := 1 + x
	result := log1pUsual64(x)
	if isOutside64(sum, minNormal64, 1/minNormal64) {
		result = logOfAny64(sum)
	}
	return kernel.Select(x == 0, x, result)
}

// log1pUsual32 returns ln(1+x), if 1+x and its inverse are positive and normal.
func log1pUsual32(x float32) float32 {
	k, _ := split32(1+x, threeQuartersBits32)
	scale := powerOfTwo32(expRounder32 - k)
	return logReduced32(k, kernel.FMA(x, scale, scale-1))
}

func log1pUsual64(x float64) float64 {
	k, _ := split64(1+x, threeQuartersBits64)
	scale := powerOfTwo64(expRounder64 - k)
	return logReduced64(k, kernel.FMA(x, scale, scale-1))
}

// isOutside32 reports whether x is a NaN or lies outside [low, high), which are positive, in one comparison.
func isOutside32(x, low, high float32) bool {
	return kernel.Float32bits(x)-kernel.Float32bits(low) >= kernel.Float32bits(high)-kernel.Float32bits(low)
}

func isOutside64(x, low, high float64) bool {
	return kernel.Float64bits(x)-kernel.Float64bits(low) >= kernel.Float64bits(high)-kernel.Float64bits(low)
}

// split32 returns k and f for a positive normal x. 1+f is at least the number whose bits are lowest, and below twice that.
func split32(x float32, lowest uint32) (float32, float32) {
	above := kernel.Float32bits(x) - lowest
	return float32(int32(above) >> fractionBits32), kernel.Float32frombits(above&fractionMask32+lowest) - 1
}

func split64(x float64, lowest uint64) (float64, float64) {
	above := kernel.Float64bits(x) + (oneBits64 - lowest)
	exponent := kernel.Float64frombits(above>>fractionBits64 | kernel.Float64bits(rounder64))
	return exponent - expRounder64, kernel.Float64frombits(above&fractionMask64+lowest) - 1
}

// splitAny32 is split32 for an x that may be subnormal.
func splitAny32(x float32, lowest uint32) (float32, float32) {
	isSubnormal := x < minNormal32
	k, f := split32(x*kernel.Select[float32](isSubnormal, 1<<fractionBits32, 1), lowest)
	return kernel.Select(isSubnormal, k-fractionBits32, k), f
}

func splitAny64(x float64, lowest uint64) (float64, float64) {
	isSubnormal := x < minNormal64
	k, f := split64(x*kernel.Select[float64](isSubnormal, 1<<fractionBits64, 1), lowest)
	return kernel.Select(isSubnormal, k-fractionBits64, k), f
}

// plusMultiple returns k·step + x and its rounding error. k·step must be exact, and zero or larger than x.
func plusMultiple[T kernel.Float](x, k, step T) (T, T) {
	sum := kernel.FMA(k, step, x)
	return sum, x - kernel.FMA(k, -step, sum)
}

// logReduced32 returns k·ln 2 + ln(1+f).
func logReduced32(k, f float32) float32 {
	linear, linearLow := plusMultiple(f, k, ln2Short32)
	return linear + kernel.FMA(f*f, logPolynomial32(f), kernel.FMA(k, ln2Rest32, linearLow))
}

// logReduced64 spends a division to halve its polynomial: ln(1+f) = 2 atanh s for s = f/(2+f), and 2s = f - s·f.
func logReduced64(k, f float64) float64 {
	s := f / (2 + f)
	square := s * s
	linear, linearLow := plusMultiple(f, k, ln2Short64)
	return linear + kernel.FMA(s, kernel.FMA(square, logPolynomial64(square), -f), kernel.FMA(k, ln2Rest64, linearLow))
}

func logOfAny32(x float32) float32 {
	k, f := splitAny32(x, threeQuartersBits32)
	return kernel.Select(x < 0, nan32(), logAtEnds(x, logReduced32(k, f)))
}

func logOfAny64(x float64) float64 {
	k, f := splitAny64(x, threeQuartersBits64)
	return kernel.Select(x < 0, nan64(), logAtEnds(x, logReduced64(k, f)))
}

// logAtEnds returns ln x if x is zero, +Inf or a NaN, and otherwise usual.
func logAtEnds[T kernel.Float](x, usual T) T {
	return kernel.Select(x == 0, -kernel.Inf[T](), kernel.Select(x < kernel.Inf[T](), usual, x))
}
