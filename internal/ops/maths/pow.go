package maths

import "github.com/accel/accel/kernel"

// x^y is e^(y·ln x). The exponential multiplies the logarithm's relative error by as much as expLimit, so the logarithm is
// carried in two floats. Its 1+f is taken from √½ up to √2, where the series is shortest.
const rootHalfBits32, rootHalfBits64 = 0x3f3504f3, 0x3fe6a09e667f3bcd

// Pow32 returns x^y, within 1 ulp.
//
//accel:elementwise
func Pow32(x, y float32) float32 {
	size := kernel.Abs(x)
	k, f := split32(size, rootHalfBits32)
	if size < minNormal32 {
		k, f = splitAny32(size, rootHalfBits32)
	}
	head, headLow, square, cube := logHead(f)
	log, logLow := plusMultiple(head, k, ln2Short32)
	log, logLow = fastTwoSum(log, kernel.FMA(cube, powPolynomial32(square), kernel.FMA(k, ln2Rest32, logLow+headLow)))

	product, productLow := twoProduct(y, log)
	power, exponent := expOfSum32(product, kernel.FMA(y, logLow, productLow))
	result := power * powerOfTwo32(exponent)
	if !(x > 0 && x < kernel.Inf[float32]() && kernel.Abs(product) < expUsual32) {
		product = y * logAtEnds(size, log)
		result = powSpecial(x, y, product, scaleFar32(power, exponent, product), timesSign32(1, x), nan32())
	}
	return result
}

// Pow64 returns x^y, within 1.5 ulps.
//
//accel:elementwise
func Pow64(x, y float64) float64 {
	size := kernel.Abs(x)
	k, f := split64(size, rootHalfBits64)
	if size < minNormal64 {
		k, f = splitAny64(size, rootHalfBits64)
	}
	head, headLow, square, cube := logHead(f)
	log, logLow := plusMultiple(head, k, ln2Short64)
	log, logLow = fastTwoSum(log, kernel.FMA(cube, powPolynomial64(square), kernel.FMA(k, ln2Rest64, logLow+headLow)))

	product, productLow := twoProduct(y, log)
	power, exponent := expOfSum64(product, kernel.FMA(y, logLow, productLow))
	result := power * powerOfTwo64(exponent)
	if !(x > 0 && x < kernel.Inf[float64]() && kernel.Abs(product) < expUsual64) {
		product = y * logAtEnds(size, log)
		result = powSpecial(x, y, product, scaleFar64(power, exponent, product), timesSign64(1, x), nan64())
	}
	return result
}

// logHead begins the series ln(1+f) = t + t³/12 + t⁵/80 + …, where t = f/(1+f/2). It returns the sum of the first two
// terms in two floats, with 1/12 rounded to T, and then t² and t³ for the rest.
func logHead[T kernel.Float](f T) (T, T, T, T) {
	const twelfth = 1.0 / 12
	half := f * 0.5
	inverse := 1 / (1 + half)
	t := f * inverse
	tLow := kernel.FMA(-t, half, f-t) * inverse

	square, squareLow := twoProduct(t, t)
	cube, cubeLow := twoProduct(square, t)
	cubeLow = kernel.FMA(squareLow, t, cubeLow)

	head := kernel.FMA(cube, twelfth, t)
	headLow := kernel.FMA(cubeLow, twelfth, kernel.FMA(cube, twelfth, t-head))
	slope := kernel.FMA(kernel.FMA(square, 1.0/16, 0.25), square, 1) // of the whole series
	return head, kernel.FMA(tLow, slope, headLow), square, cube
}

// powSpecial returns x^y for any x and y. It is given y·ln|x|, its exponential unless it is a NaN, and ±1 as x is signed.
func powSpecial[T kernel.Float](x, y, product, power, sign, nan T) T {
	power = kernel.Select(kernel.IsNaN(product), nan, power)
	power = kernel.Select(y == 0 || kernel.Abs(x) == 1, 1, power)
	isWhole := kernel.Floor(y) == y
	isOdd := isWhole && kernel.Floor(y*0.5) != y*0.5
	power = kernel.Select(isOdd, sign*power, power)
	return kernel.Select(!isWhole && x < 0 && x > -kernel.Inf[T](), nan, power)
}
