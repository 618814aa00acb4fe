package maths

import "github.com/accel/accel/kernel"

// The logarithm to base b is k·log 2 + ln(1+f)·log e, with the k and f of log.go.

// Log232 returns the binary logarithm of x, within 1.5 ulps, and exactly for a power of two.
//
//accel:elementwise
func Log232(x float32) float32 { return logToBase32(x, 1, 0, log2EHigh32, log2ELow32) }

// Log264 returns the binary logarithm of x, within 1.5 ulps, and exactly for a power of two.
//
//accel:elementwise
func Log264(x float64) float64 { return logToBase64(x, 1, 0, log2EHigh64, log2ELow64) }

// Log1032 returns the decimal logarithm of x, within 2 ulps, and exactly for a power of ten.
//
//accel:elementwise
func Log1032(x float32) float32 {
	return logToBase32(x, log10TwoShort32, log10TwoRest32, log10EHigh32, log10ELow32)
}

// Log1064 returns the decimal logarithm of x, within 2 ulps, and exactly for a power of ten.
//
//accel:elementwise
func Log1064(x float64) float64 {
	return logToBase64(x, log10TwoShort64, log10TwoRest64, log10EHigh64, log10ELow64)
}

// logToBase32 is given the logarithms of 2 and of e, each as a sum. The product of ofTwo and any exponent must be exact.
func logToBase32(x, ofTwo, ofTwoRest, ofE, ofELow float32) float32 {
	k, f := split32(x, threeQuartersBits32)
	result := changeBase(k, f, logTail32(f), ofTwo, ofTwoRest, ofE, ofELow)
	if isOutside32(x, minNormal32, kernel.Inf[float32]()) {
		k, f = splitAny32(x, threeQuartersBits32)
		result = changeBase(k, f, logTail32(f), ofTwo, ofTwoRest, ofE, ofELow)
		result = kernel.Select(x < 0, nan32(), logAtEnds(x, result))
	}
	return result
}

func logToBase64(x, ofTwo, ofTwoRest, ofE, ofELow float64) float64 {
	k, f := split64(x, threeQuartersBits64)
	result := changeBase(k, f, logTail64(f), ofTwo, ofTwoRest, ofE, ofELow)
	if isOutside64(x, minNormal64, kernel.Inf[float64]()) {
		k, f = splitAny64(x, threeQuartersBits64)
		result = changeBase(k, f, logTail64(f), ofTwo, ofTwoRest, ofE, ofELow)
		result = kernel.Select(x < 0, nan64(), logAtEnds(x, result))
	}
	return result
}

// logTail32 returns ln(1+f) - f.
func logTail32(f float32) float32 { return f * f * logPolynomial32(f) }

func logTail64(f float64) float64 {
	s := f / (2 + f)
	square := s * s
	return s * kernel.FMA(square, logPolynomial64(square), -f)
}

// changeBase returns k·log 2 + (f+tail)·log e.
func changeBase[T kernel.Float](k, f, tail, ofTwo, ofTwoRest, ofE, ofELow T) T {
	product, productLow := twoProduct(f, ofE)
	linear, linearLow := plusMultiple(product, k, ofTwo)
	low := kernel.FMA(f, ofELow, productLow) + kernel.FMA(k, ofTwoRest, linearLow)
	return linear + kernel.FMA(tail, ofE, low)
}
