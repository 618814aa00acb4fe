package maths

import "github.com/accel/accel/kernel"

// This is Payne and Hanek's reduction of a huge angle. The angle is a whole number m times a power of two, so the leading bits
// of 1/π add only whole turns, and three words of the bits that follow give angle/π modulo 2 in fixed point. No float32
// leaves less than 2^-32 of it, and no float64 less than 2^-64, so two words of the product are enough.

type word interface{ uint32 | uint64 }

// reduceHuge32 returns r and n modulo 2, where size·2^doublings + quarters·π/2 = n·π + r, and doublings is 0 or 1. An
// infinite size gives a NaN.
func reduceHuge32(size float32, doublings, quarters uint32) (float32, uint32) {
	bits := kernel.Float32bits(size)
	start := bits>>fractionBits32 + doublings - (bias32 + fractionBits32 - 31) // the first bit of 1/π that counts
	var a, b, c, d uint32
	for i := range uint32(4) {
		a, b, c, d = b, c, d, inversePiWord32(start>>5+i)
	}
	parity, high, low := halfTurns(bits&fractionMask32|1<<fractionBits32, a, b, c, d, start&31, quarters, 32)
	first := float32(int32(high>>7))*0x1p-24 - 0.5
	second := float32(int32(high&0x7f<<17|low>>15)) * 0x1p-48
	third := float32(int32(low&0x7fff)) * 0x1p-63
	r := timesPi(first, second, third, piHigh32, piMiddle32)
	// Adding size times zero would do, but Mesa's compiler drops that.
	return kernel.Select(size < kernel.Inf[float32](), r, kernel.Float32frombits(0x7fc00000)), parity
}

func reduceHuge64(size float64, doublings, quarters uint64) (float64, uint64) {
	bits := kernel.Float64bits(size)
	start := bits>>fractionBits64 + doublings - (bias64 + fractionBits64 - 63)
	var a, b, c, d uint64
	for i := range uint64(4) {
		a, b, c, d = b, c, d, inversePiWord64(start>>6+i)
	}
	parity, high, low := halfTurns(bits&fractionMask64|1<<fractionBits64, a, b, c, d, start&63, quarters, 64)
	first := toFloat64(high>>11)*0x1p-52 - 0.5
	second := toFloat64(high&0x7ff<<41|low>>23) * 0x1p-104
	third := toFloat64(low&0x7fffff) * 0x1p-127
	r := timesPi(first, second, third, piHigh64, piMiddle64)
	return kernel.Select(size < kernel.Inf[float64](), r, kernel.Float64frombits(0x7ff8<<48)), parity
}

// toFloat64 converts an n below 2^52, for which AVX2 has no instruction.
func toFloat64(n uint64) float64 {
	return kernel.Float64frombits(n|kernel.Float64bits(0x1p52)) - 0x1p52
}

// halfTurns multiplies m by the three words that begin skip bits into a, b, c and d, whose first bit is worth 1. It adds
// (quarters+1)/2, and returns the whole part modulo 2 and the fraction, in two words less their top bit. A word has width
// bits. No two shifts are joined by |, since LLVM makes a funnel shift of that, which Oclgrind cannot run.
func halfTurns[W word](m, a, b, c, d, skip, quarters, width W) (W, W, W) {
	first := a<<skip + b>>(width-skip)
	second := b<<skip + c>>(width-skip)
	third := c<<skip + d>>(width-skip)

	partial := m * second
	low := partial + multiplyHigh(m, third, width)
	high := m*first + multiplyHigh(m, second, width) + kernel.Select[W](low < partial, 1, 0)
	high += (quarters + 1) << (width - 2)
	return high >> (width - 1), high << 1 >> 1, low
}

// multiplyHigh returns the upper word of x·y.
func multiplyHigh[W word](x, y, width W) W {
	half := width >> 1
	mask := W(1)<<half - 1
	xHigh, xLow := x>>half, x&mask
	yHigh, yLow := y>>half, y&mask
	left := xHigh*yLow + xLow*yLow>>half
	right := xLow*yHigh + left&mask
	return xHigh*yHigh + left>>half + right>>half
}

// timesPi returns π times the sum of three pieces of a fixed-point number, the largest first.
func timesPi[T kernel.Float](first, second, third, pi, piLow T) T {
	sum, sumLow := fastTwoSum(first, second)
	return kernel.FMA(sum, pi, kernel.FMA(sum, piLow, (sumLow+third)*pi))
}
