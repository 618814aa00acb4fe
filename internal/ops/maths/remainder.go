package maths

import "github.com/accel/accel/kernel"

// Remainders come from long division, whose digits are small enough that a rounded quotient misses by well under 1, so that every
// step is exact. Most quotients are one digit, and the longest are 13 in float32 and 42 in float64.
const radix32, radix64 = 0x1p22, 0x1p51

// Mod32 returns x - n·y exactly, where n is x/y rounded toward zero.
//
//accel:elementwise
func Mod32(x, y float32) float32 {
	b := kernel.Abs(y)
	r := residue(kernel.Abs(x), b, radix32)
	return timesSign32(kernel.Select(r < 0, r+b, r), x)
}

// Mod64 returns x - n·y exactly, where n is x/y rounded toward zero.
//
//accel:elementwise
func Mod64(x, y float64) float64 {
	b := kernel.Abs(y)
	r := residue(kernel.Abs(x), b, radix64)
	return timesSign64(kernel.Select(r < 0, r+b, r), x)
}

// Remainder32 returns x - n·y exactly, where n is x/y rounded to the nearest whole number, and a tie to the even one.
//
//accel:elementwise
func Remainder32(x, y float32) float32 {
	b := kernel.Abs(y)
	r := residue(kernel.Abs(x), b, radix32)
	return timesSign32(kernel.Select(2*kernel.Abs(r) > b, r-timesSign32(b, r), r), x)
}

// Remainder64 returns x - n·y exactly, where n is x/y rounded to the nearest whole number, and a tie to the even one.
//
//accel:elementwise
func Remainder64(x, y float64) float64 {
	b := kernel.Abs(y)
	r := residue(kernel.Abs(x), b, radix64)
	return timesSign64(kernel.Select(2*kernel.Abs(r) > b, r-timesSign64(b, r), r), x)
}

// residue returns a - n·b, which is smaller than b in size. Neither a nor b is negative. n is a whole number next to a/b, and
// the even one at a tie, since the earlier digits are worth multiples of radix.
func residue[T kernel.Float](a, b, radix T) T {
	step := b
	for step > 0 && step*radix < a {
		step *= radix
	}
	for step > b {
		a = kernel.FMA(-kernel.Round(a/step), step, a)
		step *= 1 / radix
	}
	digit := kernel.Round(a / b)
	return kernel.Select(digit == 0, a, kernel.FMA(-digit, b, a)) // b may be infinite
}
