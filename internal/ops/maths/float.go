package maths

import "github.com/accel/accel/kernel"

// The layout of the two formats.
const (
	signBit32, signBit64           = 1 << 31, 1 << 63
	fractionBits32, fractionBits64 = 23, 52
	fractionMask32, fractionMask64 = 1<<fractionBits32 - 1, 1<<fractionBits64 - 1
	bias32, bias64                 = 127, 1023
	oneBits32, oneBits64           = bias32 << fractionBits32, bias64 << fractionBits64
	minNormal32, minNormal64       = 0x1p-126, 0x1p-1022
)

// Adding a rounder to a small number rounds it to a whole one, which is left in the low bits of the sum.
const rounder32, rounder64 = 0x1.8p23, 0x1.8p52

func nan32() float32 { return kernel.Float32frombits(0x7fc00000) }
func nan64() float64 { return kernel.Float64frombits(0x7ff8000000000000) }

// timesSign32 returns x, negated if sign has its sign bit set.
func timesSign32(x, sign float32) float32 {
	return kernel.Float32frombits(kernel.Float32bits(x) ^ kernel.Float32bits(sign)&signBit32)
}

func timesSign64(x, sign float64) float64 {
	return kernel.Float64frombits(kernel.Float64bits(x) ^ kernel.Float64bits(sign)&signBit64)
}

// atMost and atLeast clamp x and keep a NaN. They are cheaper than min and max, which also order the zeros.
func atMost[T kernel.Float](x, limit T) T  { return kernel.Select(limit < x, limit, x) }
func atLeast[T kernel.Float](x, limit T) T { return kernel.Select(x < limit, limit, x) }

// fastTwoSum returns a+b and its rounding error. The exponent of a must be at least that of b, unless a is zero.
func fastTwoSum[T kernel.Float](a, b T) (T, T) {
	sum := a + b
	return sum, (a - sum) + b
}

// twoProduct returns a·b and its rounding error.
func twoProduct[T kernel.Float](a, b T) (T, T) {
	product := a * b
	return product, kernel.FMA(a, b, -product)
}

// withPoleAtOne returns usual if a is below 1, +Inf if it is 1, and otherwise nan.
func withPoleAtOne[T kernel.Float](a, usual, nan T) T {
	return kernel.Select(a < 1, usual, kernel.Select(a == 1, kernel.Inf[T](), nan))
}

// unlessEitherIs returns special if x or y equals it, and otherwise usual.
func unlessEitherIs[T kernel.Float](special, x, y, usual T) T {
	return kernel.Select(x == special || y == special, special, usual)
}
