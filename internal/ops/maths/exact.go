package maths

import "github.com/accel/accel/kernel"

// Trunc32 rounds x toward zero.
//
//accel:elementwise
func Trunc32(x float32) float32 { return timesSign32(kernel.Floor(kernel.Abs(x)), x) }

// Trunc64 rounds x toward zero.
//
//accel:elementwise
func Trunc64(x float64) float64 { return timesSign64(kernel.Floor(kernel.Abs(x)), x) }

// With ½ itself, the sum for the number before ½ would round up to 1.
const justBelowHalf32, justBelowHalf64 = 0.5 - 0x1p-25, 0.5 - 0x1p-54

// RoundAway32 rounds x to the nearest whole number, and a tie away from zero.
//
//accel:elementwise
func RoundAway32(x float32) float32 {
	return timesSign32(kernel.Floor(kernel.Abs(x)+justBelowHalf32), x)
}

// RoundAway64 rounds x to the nearest whole number, and a tie away from zero.
//
//accel:elementwise
func RoundAway64(x float64) float64 {
	return timesSign64(kernel.Floor(kernel.Abs(x)+justBelowHalf64), x)
}

// Copysign32 returns x with the sign bit of y.
//
//accel:elementwise
func Copysign32(x, y float32) float32 {
	return kernel.Float32frombits(kernel.Float32bits(x)&(signBit32-1) | kernel.Float32bits(y)&signBit32)
}

// Copysign64 returns x with the sign bit of y.
//
//accel:elementwise
func Copysign64(x, y float64) float64 {
	return kernel.Float64frombits(kernel.Float64bits(x)&(signBit64-1) | kernel.Float64bits(y)&signBit64)
}

// Max32 is max, except that +Inf wins over a NaN.
//
//accel:elementwise
func Max32(x, y float32) float32 { return unlessEitherIs(kernel.Inf[float32](), x, y, max(x, y)) }

// Max64 is max, except that +Inf wins over a NaN.
//
//accel:elementwise
func Max64(x, y float64) float64 { return unlessEitherIs(kernel.Inf[float64](), x, y, max(x, y)) }

// Min32 is min, except that -Inf wins over a NaN.
//
//accel:elementwise
func Min32(x, y float32) float32 { return unlessEitherIs(-kernel.Inf[float32](), x, y, min(x, y)) }

// Min64 is min, except that -Inf wins over a NaN.
//
//accel:elementwise
func Min64(x, y float64) float64 { return unlessEitherIs(-kernel.Inf[float64](), x, y, min(x, y)) }

// Dim32 returns x-y, or 0 if that is negative.
//
//accel:elementwise
func Dim32(x, y float32) float32 { return kernel.Select(x-y <= 0, 0, x-y) }

// Dim64 returns x-y, or 0 if that is negative.
//
//accel:elementwise
func Dim64(x, y float64) float64 { return kernel.Select(x-y <= 0, 0, x-y) }
