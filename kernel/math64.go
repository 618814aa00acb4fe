package kernel

import (
	"math"
	"math/bits"
	"unsafe"
)

// Package math is ample for a float32 result. For a float64 one its Exp, Log, Pow, Sin and Cos miss the bounds that
// every device is held to, and the functions here make up for that.

func isFloat64[T Float](x T) bool { return unsafe.Sizeof(x) == 8 }

// exp64 keeps from math.Exp the arguments at which it overflows too soon on amd64.
func exp64(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// log64 keeps from math.Log the subnormals, which it misreads on amd64.
func log64(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// twoSum returns x+y, and what rounding lost of it.
func twoSum(x, y float64) (sum, lost float64) {
	sum = x + y
	fromY := sum - x
	return sum, (x - (sum - fromY)) + (y - fromY)
}

// logParts returns the logarithm of a positive, finite x as a sum, with some bits beyond a float64's.
func logParts(x float64) (upper, lower float64) {
	const (
		ln2Upper = 0x1.62e42feep-1 // so short that its product with an exponent is exact
		ln2Lower = math.Ln2 - ln2Upper
	)
	near, exponent := math.Frexp(x)
	if near < math.Sqrt2/2 {
		near *= 2
		exponent--
	}

	// The logarithm of near is twice the inverse hyperbolic tangent of s.
	less := near - 1
	more, moreLost := twoSum(near, 1)
	s := less / more
	sLost := (math.FMA(-s, more, less) - s*moreLost) / more
	square := s * s
	series := 0.0
	for _, coefficient := range [...]float64{2. / 25, 2. / 23, 2. / 21, 2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3} {
		series = series*square + coefficient
	}
	tail := s*square*series + 2*(1+square)*sLost

	upper, lower = twoSum(float64(exponent)*ln2Upper, 2*s)
	return twoSum(upper, float64(exponent)*ln2Lower+lower+tail)
}

// pow64 goes through the logarithm, since the error of repeated squaring grows with y.
func pow64(x, y float64) float64 {
	size := math.Abs(x)
	isOrdinary := size > 0 && size <= math.MaxFloat64 && math.Abs(y) <= math.MaxFloat64
	if !isOrdinary || y == 0.5 || y == math.Trunc(y) && math.Abs(y) <= 4 {
		return math.Pow(x, y)
	}
	upper, lower := logParts(size)
	product := float64(y * upper)
	power := exp64(product)
	if power > 0 && power <= math.MaxFloat64 {
		power += power * (math.FMA(y, upper, -product) + y*lower)
	}
	switch {
	case x > 0 || math.Mod(y, 2) == 0:
		return power
	case y == math.Trunc(y):
		return -power
	}
	return math.NaN()
}

// twoOverPi is a word of zeros and then the bits of 2/π.
var twoOverPi = [...]uint64{
	0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
	0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
	0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
	0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
}

// quarterTurns returns n mod 4 and r, where a finite x of at least π/4 is n π/2 + r. As Payne and Hanek did, it
// multiplies by only those bits of 2/π that reach the last two bits of n and the fraction.
func quarterTurns(x float64) (quarters uint64, r float64) {
	const firstExponent = 1013 // at which the window starts with the table
	word := math.Float64bits(x)
	digits := word&(1<<52-1) | 1<<52
	start := word>>52 - firstExponent
	table, shift := twoOverPi[start/64:], start%64
	window := func(i int) uint64 { return table[i]<<shift | table[i+1]>>(64-shift) }

	carried, _ := bits.Mul64(window(2), digits)
	upper, lower := bits.Mul64(window(1), digits)
	lower, carry := bits.Add64(lower, carried, 0)
	upper += window(0)*digits + carry

	quarters = (upper + 1<<61) >> 62
	fraction := float64(int64(upper-quarters<<62)) + float64(lower)*0x1p-64
	return quarters, fraction * (math.Pi / 2 * 0x1p-62)
}

// turnedSine returns the sine of x + ahead π/2, for a finite x of at least π/4.
func turnedSine(x float64, ahead uint64) float64 {
	quarters, r := quarterTurns(x)
	switch (quarters + ahead) % 4 {
	case 0:
		return math.Sin(r)
	case 1:
		return math.Cos(r)
	case 2:
		return -math.Sin(r)
	}
	return -math.Cos(r)
}

func needsReducing(x float64) bool { return math.Abs(x) >= math.Pi/4 && !math.IsInf(x, 0) }

func sin64(x float64) float64 {
	if !needsReducing(x) {
		return math.Sin(x)
	}
	return math.Copysign(1, x) * turnedSine(math.Abs(x), 0)
}

func cos64(x float64) float64 {
	if !needsReducing(x) {
		return math.Cos(x)
	}
	return turnedSine(math.Abs(x), 1)
}
