package maths

import "github.com/accel/accel/kernel"

// The cube root of 2^k·(1+f) is 2^n times that of 2^rest·(1+f), where n is the whole number nearest to k/3, and rest = k - 3n.

// Cbrt32 returns the cube root of x, within 0.6 ulps, and exactly for a cube.
//
//accel:elementwise
func Cbrt32(x float32) float32 {
	a := kernel.Abs(x)
	k, f := splitAny32(a, oneBits32)
	exponent := kernel.FMA(k, 1.0/3, expRounder32)
	rest := kernel.FMA(exponent-expRounder32, -3, k)
	root := cbrtReduced(rest, 1+f, cbrtPolynomial32(f-0.5)) * powerOfTwo32(exponent)
	return kernel.Select(a > 0 && a < kernel.Inf[float32](), timesSign32(root, x), x)
}

// Cbrt64 returns the cube root of x, within 0.6 ulps, and exactly for a cube.
//
//accel:elementwise
func Cbrt64(x float64) float64 {
	a := kernel.Abs(x)
	k, f := splitAny64(a, oneBits64)
	exponent := kernel.FMA(k, 1.0/3, expRounder64)
	rest := kernel.FMA(exponent-expRounder64, -3, k)
	root := cbrtReduced(rest, 1+f, cbrtPolynomial64(f-0.5)) * powerOfTwo64(exponent)
	return kernel.Select(a > 0 && a < kernel.Inf[float64](), timesSign64(root, x), x)
}

// cbrtReduced returns the cube root of 2^rest·m, for a rest of -1, 0 or 1. It is given m^(-2/3) to over half the precision,
// which yields both a guess and the slope for one step of Newton's method.
func cbrtReduced[T kernel.Float](rest, m, inverseSquare T) T {
	const cbrt4 = 1.5874010519681994748
	m *= kernel.Select(rest < 0, 0.5, 1+rest)
	inverseSquare *= kernel.Select(rest == 0, 1, kernel.Select[T](rest < 0, cbrt4, 1/cbrt4))
	guess := m * inverseSquare
	square, squareLow := twoProduct(guess, guess)
	residual := kernel.FMA(-squareLow, guess, kernel.FMA(-square, guess, m))
	return kernel.FMA(residual, inverseSquare*(1.0/3), guess)
}

// Hypot32 returns √(x²+y²), within 1.5 ulps, even where the squares would overflow or underflow.
//
//accel:elementwise
func Hypot32(x, y float32) float32 { return hypot(kernel.Abs(x), kernel.Abs(y), 0x1p50, 0x1p90) }

// Hypot64 returns √(x²+y²), within 1.5 ulps, even where the squares would overflow or underflow.
//
//accel:elementwise
func Hypot64(x, y float64) float64 { return hypot(kernel.Abs(x), kernel.Abs(y), 0x1p480, 0x1p600) }

// hypot can square any number from 1/usual to usual. A factor of scale brings the others into a range as safe.
func hypot[T kernel.Float](a, b, usual, scale T) T {
	large, small := kernel.Select(a < b, b, a), kernel.Select(a < b, a, b)
	result := norm(large, small)
	isUsual := large > 1/usual && large < usual // which a NaN is not
	if !isUsual {
		factor := kernel.Select(large < 1, scale, 1/scale)
		result = norm(large*factor, small*factor) * kernel.Select(large < 1, 1/scale, scale)
		result = unlessEitherIs(kernel.Inf[T](), a, b, result)
	}
	return result
}

func norm[T kernel.Float](large, small T) T {
	return kernel.Sqrt(kernel.FMA(large, large, small*small))
}
