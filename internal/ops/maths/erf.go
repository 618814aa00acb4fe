package maths

import "github.com/accel/accel/kernel"

// Below 1, erf a is a polynomial. From there it is 1 less the fourth power of another, which falls off as erfc does and needs
// no exponential. By erfLimit it rounds to 1.
const erfLimit32, erfLimit64 = 4, 6

// Erf32 returns the error function of x, within 1.5 ulps.
//
//accel:elementwise
func Erf32(x float32) float32 {
	a := atMost(kernel.Abs(x), erfLimit32)
	near := kernel.FMA(a, erfNearPolynomial32(a*a), a)
	far := oneLessFourthPower(erfFarPolynomial32(a - 1))
	return timesSign32(kernel.Select(a < 1, near, far), x)
}

// Erf64 returns the error function of x, within 1.5 ulps.
//
//accel:elementwise
func Erf64(x float64) float64 {
	a := atMost(kernel.Abs(x), erfLimit64)
	near := kernel.FMA(a, erfNearPolynomial64(a*a), a)
	far := oneLessFourthPower(erfFarPolynomial64(a - 1))
	return timesSign64(kernel.Select(a < 1, near, far), x)
}

func oneLessFourthPower[T kernel.Float](x T) T {
	square := x * x
	return kernel.FMA(-square, square, 1)
}

// erfc a is e^(-a²)/(1+2a) times a factor between 1 and 1.3. That is a polynomial in u = a/(a+erfcPole), and so flat that the
// rounding of u hardly shows.
const erfcPole32, erfcPole64 = 2, 4

// Erfc32 returns 1 - erf x, within 4 ulps.
//
//accel:elementwise
func Erfc32(x float32) float32 {
	a := kernel.Abs(x)
	u := a / (a + erfcPole32)
	power, powerLow := twoProduct(-a, a)
	y, exponent := expOfSum32(power, powerLow)
	y = kernel.FMA(y, u*erfcPolynomial32(u-0.5), y) / kernel.FMA(a, 2, 1)
	result := y * powerOfTwo32(exponent)
	if power < -expUsual32 {
		result = scaleFar32(y, exponent, power)
	}
	return kernel.Select(x < 0, 2-result, result)
}

// Erfc64 returns 1 - erf x, within 4 ulps.
//
//accel:elementwise
func Erfc64(x float64) float64 {
	a := kernel.Abs(x)
	u := a / (a + erfcPole64)
	power, powerLow := twoProduct(-a, a)
	y, exponent := expOfSum64(power, powerLow)
	y = kernel.FMA(y, u*erfcPolynomial64(u-0.5), y) / kernel.FMA(a, 2, 1)
	result := y * powerOfTwo64(exponent)
	if power < -expUsual64 {
		result = scaleFar64(y, exponent, power)
	}
	return kernel.Select(x < 0, 2-result, result)
}
