package accuracy

import (
	"math"
	"math/big"
	"sync"
)

// The functions of this file are the reference for float64. Each sums a series with far more bits than a float64
// has, and rounds once. Package math gives them only the special cases and a first guess.

const precision = 192

func number(x float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(x) }

func add(x, y *big.Float) *big.Float { return new(big.Float).Add(x, y) }
func sub(x, y *big.Float) *big.Float { return new(big.Float).Sub(x, y) }
func mul(x, y *big.Float) *big.Float { return new(big.Float).Mul(x, y) }
func quo(x, y *big.Float) *big.Float { return new(big.Float).Quo(x, y) }

func nearest(x *big.Float) float64 {
	rounded, _ := x.Float64()
	return rounded
}

// isOrdinary reports whether x is finite and not zero.
func isOrdinary(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }

// series sums the terms that begin with first, where term k is the one before it times x/divisor(k).
func series(first, x *big.Float, divisor func(k float64) float64) *big.Float {
	sum, term := first, first
	for k := 1.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-precision; k++ {
		term = quo(mul(term, x), big.NewFloat(divisor(k)))
		sum = add(sum, term)
	}
	return sum
}

// pi has the bits to reduce the largest float64. It is found by Machin's formula.
var pi = sync.OnceValue(func() *big.Float {
	const bits = 1024 + precision
	arctangent := func(times, inverse float64) *big.Float {
		sum := new(big.Float)
		power := quo(number(times).SetPrec(bits), number(inverse))
		for k := 1.0; power.MantExp(nil) > -bits; k += 2 {
			sum = add(sum, quo(power, number(k)))
			power = quo(power, number(-inverse*inverse))
		}
		return sum
	}
	return sub(arctangent(16, 5), arctangent(4, 239))
})

var sqrtPi = sync.OnceValue(func() *big.Float { return number(0).Sqrt(pi()) })

func bigExp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+12, 0)
	small := new(big.Float).SetMantExp(x, -halvings)
	power := series(number(1), small, func(k float64) float64 { return k })
	for range halvings {
		power = mul(power, power)
	}
	return power
}

// bigLog takes a positive x. What its first guess leaves is so near 1 that two terms give its logarithm.
func bigLog(x *big.Float) *big.Float {
	mantissa := new(big.Float)
	exponent := x.MantExp(mantissa)
	guess := math.Ln2 * (math.Log2(nearest(mantissa)) + float64(exponent))
	rest := sub(mul(x, bigExp(number(-guess))), number(1))
	return add(number(guess), sub(rest, mul(rest, mul(rest, number(0.5)))))
}

// expOf rounds e^x, and spares the series an x far beyond the range of float64.
func expOf(x *big.Float) float64 {
	if rough := nearest(x); math.Abs(rough) > 800 {
		return math.Exp(rough)
	}
	return nearest(bigExp(x))
}

func preciseExp(x float64) float64 {
	if !isOrdinary(x) {
		return math.Exp(x)
	}
	return expOf(number(x))
}

func preciseLog(x float64) float64 {
	if !isOrdinary(x) || x < 0 {
		return math.Log(x)
	}
	return nearest(bigLog(number(x)))
}

// negligible is so small that 1+negligible rounds to 1, with bits to spare.
const negligible = 0x1p-60

func preciseLog1p(x float64) float64 {
	switch {
	case !isOrdinary(x) || x <= -1:
		return math.Log1p(x)
	case math.Abs(x) < negligible:
		return x
	}
	return nearest(bigLog(add(number(x), number(1))))
}

func precisePow(x, y float64) float64 {
	if !isOrdinary(x) || !isOrdinary(y) {
		return math.Pow(x, y)
	}
	sign := math.Pow(math.Copysign(1, x), y)
	return sign * expOf(mul(number(y), bigLog(number(math.Abs(x)))))
}

// withinTurn returns x less a whole number of turns.
func withinTurn(x float64) *big.Float {
	turn := add(pi(), pi())
	turns, _ := quo(number(x), turn).Int(nil)
	return sub(number(x), mul(turn, new(big.Float).SetInt(turns))).SetPrec(precision)
}

func preciseSin(x float64) float64 {
	if !isOrdinary(x) {
		return math.Sin(x)
	}
	angle := withinTurn(x)
	return nearest(series(angle, mul(angle, angle), func(k float64) float64 { return -2 * k * (2*k + 1) }))
}

func preciseCos(x float64) float64 {
	if !isOrdinary(x) {
		return math.Cos(x)
	}
	angle := withinTurn(x)
	return nearest(series(number(1), mul(angle, angle), func(k float64) float64 { return -2 * k * (2*k - 1) }))
}

func preciseTanh(x float64) float64 {
	switch {
	case !isOrdinary(x) || math.Abs(x) > 30:
		return math.Tanh(x)
	case math.Abs(x) < negligible:
		return x
	}
	power := bigExp(number(2 * x))
	return nearest(quo(sub(power, number(1)), add(power, number(1))))
}

// bigErf takes an x that is not 0, and is quick for one below 4 in size.
func bigErf(x float64) *big.Float {
	square := mul(number(x), number(x))
	sum := series(number(2*x), square, func(k float64) float64 { return k + 0.5 })
	return quo(sum, mul(bigExp(square), sqrtPi()))
}

// bigErfc evaluates Laplace's continued fraction, for an x of at least 4.
func bigErfc(x float64) *big.Float {
	fraction := number(x)
	for k := 16 + math.Ceil(700/(x*x)); k > 0; k-- {
		fraction = add(number(x), quo(number(k/2), fraction))
	}
	square := mul(number(x), number(x))
	return quo(number(1), mul(fraction, mul(bigExp(square), sqrtPi())))
}

func preciseErf(x float64) float64 {
	switch {
	case !isOrdinary(x) || math.Abs(x) > 7:
		return math.Erf(x)
	case math.Abs(x) < 4:
		return nearest(bigErf(x))
	}
	return math.Copysign(nearest(sub(number(1), bigErfc(math.Abs(x)))), x)
}

func preciseErfc(x float64) float64 {
	switch {
	case !isOrdinary(x) || x < -7 || x > 30:
		return math.Erfc(x)
	case x <= -4:
		return nearest(sub(number(2), bigErfc(-x)))
	case x < 4:
		return nearest(sub(number(1), bigErf(x)))
	}
	return nearest(bigErfc(x))
}
