package maths_test

import (
	"math"
	"math/big"
	"sync"
)

// The reference for float64 sums textbook series in double-double arithmetic, which has about 100 bits. It shares no
// code or constant with the package. Its functions take finite arguments that are not zero.

// double is the number high + low.
type double struct{ high, low float64 }

func number(x float64) double { return double{high: x} }

func sum(a, b float64) double {
	high := a + b
	fromB := high - a
	return double{high, (a - (high - fromB)) + (b - fromB)}
}

func (x double) neg() double { return double{-x.high, -x.low} }

func (x double) add(y double) double {
	high := sum(x.high, y.high)
	return sum(high.high, high.low+x.low+y.low)
}

func (x double) mul(y double) double {
	high := float64(x.high * y.high)
	return sum(high, math.FMA(x.high, y.high, -high)+x.high*y.low+x.low*y.high)
}

func (x double) div(y double) double {
	first := x.high / y.high
	rest := x.add(y.mul(number(-first)))
	return sum(first, rest.high/y.high)
}

// exact is a double times 2^scale, which keeps its precision where a float64 would be subnormal.
type exact struct {
	double
	scale int
}

func (x exact) unscaled() double {
	return double{math.Ldexp(x.high, x.scale), math.Ldexp(x.low, x.scale)}
}

// series sums the terms that begin with 1, where term k is the one before it times x/divisor(k).
func series(x double, divisor func(k float64) float64) double {
	total, term := number(1), number(1)
	for k := 1.0; math.Abs(term.high) > 0x1p-100; k++ {
		term = term.mul(x).div(number(divisor(k)))
		total = total.add(term)
	}
	return total
}

// times returns x·factor, for an x that may be subnormal.
func times(x float64, factor double) exact {
	fraction, scale := math.Frexp(x)
	return exact{factor.mul(number(fraction)), scale}
}

var (
	ln2         = double{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	pi          = double{math.Pi, math.Pi - 0x1.921fb54442d18p1}
	sqrtPi      = double{math.SqrtPi, math.SqrtPi - 0x1.c5bf891b4ef6bp0}
	minusOne    = number(-1)
	beyondRange = 2000.0 // e to this power is far outside float64
)

func expOf(x double) exact {
	n := math.Round(x.high / math.Ln2)
	r := x.add(ln2.mul(number(-n)))
	return exact{series(r, func(k float64) float64 { return k }), int(n)}
}

func exactExp(x, _ float64) exact { return expOf(number(max(-beyondRange, min(x, beyondRange)))) }

// atanhRatio returns atanh(s)/s.
func atanhRatio(s double) double {
	total, power := number(1), number(1)
	for k := 3.0; power.high > 0x1p-100; k += 2 {
		power = power.mul(s).mul(s)
		total = total.add(power.div(number(k)))
	}
	return total
}

func logOf(x double) double {
	fraction, k := math.Frexp(x.high)
	if fraction < 0.7 {
		k--
	}
	m := exact{x, -k}.unscaled()
	s := m.add(minusOne).div(m.add(number(1)))
	return ln2.mul(number(float64(k))).add(s.add(s).mul(atanhRatio(s)))
}

func exactLog(x, _ float64) exact { return exact{double: logOf(number(x))} }

func exactLog1p(x, _ float64) exact {
	if math.Abs(x) > 0.25 {
		return exact{double: logOf(sum(1, x))}
	}
	return times(x, atanhRatio(number(x).div(sum(2, x))).div(sum(1, x/2)))
}

func exactPow(x, y float64) exact {
	log := logOf(number(math.Abs(x)))
	power := exactExp(y*log.high, 0)
	if math.Abs(y*log.high) < beyondRange {
		power = expOf(log.mul(number(y)))
	}
	power.double = power.mul(number(math.Pow(math.Copysign(1, x), y)))
	return power
}

// halfPi has the bits to reduce the largest float64. It is the series of 2·arcsin(√½).
var halfPi = sync.OnceValue(func() *big.Float {
	const bits = 1280
	total := new(big.Float).SetPrec(bits)
	term := big.NewFloat(1).SetPrec(bits)
	for k := 1.0; k <= bits; k++ {
		total.Add(total, term)
		term.Quo(term.Mul(term, big.NewFloat(k)), big.NewFloat(2*k+1))
	}
	return total
})

// sineOf returns sin(x + quarters·π/2).
func sineOf(x float64, quarters uint) exact {
	if x < 0 {
		result := sineOf(-x, quarters)
		if quarters == 0 {
			result.double = result.neg()
		}
		return result
	}
	ratio := new(big.Float).Quo(big.NewFloat(x), halfPi())
	n, _ := ratio.Add(ratio, big.NewFloat(0.5)).Int(nil)
	rest := new(big.Float).Mul(halfPi(), new(big.Float).SetInt(n))
	rest.Sub(big.NewFloat(x), rest)
	high, _ := rest.Float64()
	low, _ := rest.Sub(rest, big.NewFloat(high)).Float64()
	r := double{high, low}

	quarters += n.Bit(0) + 2*n.Bit(1)
	var result exact
	if quarters%2 == 0 {
		result = times(high, series(r.mul(r), func(k float64) float64 { return -2 * k * (2*k + 1) }).mul(sum(1, low/high)))
	} else {
		result.double = series(r.mul(r), func(k float64) float64 { return -2 * k * (2*k - 1) })
	}
	if quarters&2 != 0 {
		result.double = result.neg()
	}
	return result
}

func exactSin(x, _ float64) exact { return sineOf(x, 0) }
func exactCos(x, _ float64) exact { return sineOf(x, 1) }

func exactTanh(x, _ float64) exact {
	x = max(-40, min(x, 40))
	power := expOf(number(2 * x)).unscaled()
	if math.Abs(x) > 0.25 {
		return exact{double: power.add(minusOne).div(power.add(number(1)))}
	}
	ratio := series(number(2*x), func(k float64) float64 { return k + 1 }) // (e^2x - 1) / 2x
	return times(x, ratio.add(ratio).div(power.add(number(1))))
}

// Below seriesLimit, erf is a series of positive terms. From there, erfc is Laplace's continued fraction.
const seriesLimit = 3

func exactErf(x, _ float64) exact {
	if math.Abs(x) >= seriesLimit {
		return exact{double: exactErfc(-x, 0).unscaled().add(minusOne)}
	}
	square := number(x).mul(number(x))
	total := series(square, func(k float64) float64 { return k + 0.5 })
	return times(x, total.add(total).div(expOf(square).unscaled().mul(sqrtPi)))
}

func exactErfc(x, _ float64) exact {
	switch {
	case x <= -seriesLimit:
		return exact{double: number(2).add(exactErfc(-x, 0).unscaled().neg())}
	case x < seriesLimit:
		return exact{double: number(1).add(exactErf(x, 0).unscaled().neg())}
	}
	x = min(x, 40)
	fraction := number(x)
	for k := 16 + math.Ceil(600/(x*x)); k > 0; k-- {
		fraction = number(x).add(number(k / 2).div(fraction))
	}
	power := expOf(number(-x).mul(number(x)))
	return exact{power.div(fraction.mul(sqrtPi)), power.scale}
}

func (x double) sqrt() double {
	root := math.Sqrt(x.high)
	if root == 0 {
		return x
	}
	return sum(root, x.add(number(root).mul(number(-root))).high/(2*root))
}

// withSignOf returns x, negated if sign is negative.
func (x exact) withSignOf(sign float64) exact {
	return exact{x.mul(number(math.Copysign(1, sign))), x.scale}
}

func exactExp2(x, _ float64) exact {
	return expOf(ln2.mul(number(max(-beyondRange, min(x, beyondRange)))))
}

func exactExpm1(x, _ float64) exact {
	switch {
	case math.Abs(x) <= 0.25:
		return times(x, series(number(x), func(k float64) float64 { return k + 1 }))
	case x > 100:
		return exactExp(x, 0)
	}
	return exact{double: exactExp(x, 0).unscaled().add(minusOne)}
}

func exactLog2(x, _ float64) exact  { return exact{double: logOf(number(x)).div(ln2)} }
func exactLog10(x, _ float64) exact { return exact{double: logOf(number(x)).div(logOf(number(10)))} }

func exactTan(x, _ float64) exact {
	sine, cosine := sineOf(x, 0), sineOf(x, 1)
	return exact{sine.div(cosine.double), sine.scale - cosine.scale}
}

// angleOf returns the angle of the point (x, y), where y is not negative. Up to π/4 it is Euler's series for the arc tangent.
func angleOf(y, x double) exact {
	switch {
	case x.high < 0:
		return exact{double: pi.add(angleOf(y, x.neg()).unscaled().neg())}
	case y.high > x.high:
		return exact{double: pi.mul(number(0.5)).add(angleOf(x, y).unscaled().neg())}
	}
	_, yScale := math.Frexp(y.high)
	_, xScale := math.Frexp(x.high)
	ratio := exact{exact{y, -yScale}.unscaled().div(exact{x, -xScale}.unscaled()), yScale - xScale}
	square := ratio.unscaled().mul(ratio.unscaled())
	secantSquare := square.add(number(1))
	sineSquare := square.div(secantSquare)
	total, term := number(1), number(1)
	for k := 2.0; term.high > 0x1p-100; k += 2 {
		term = term.mul(sineSquare).mul(number(k)).div(number(k + 1))
		total = total.add(term)
	}
	return exact{ratio.mul(total).div(secantSquare), ratio.scale}
}

// otherSide returns √(1-x²).
func otherSide(x float64) double { return sum(1, x).mul(sum(1, -x)).sqrt() }

func exactAsin(x, _ float64) exact  { return angleOf(number(math.Abs(x)), otherSide(x)).withSignOf(x) }
func exactAcos(x, _ float64) exact  { return angleOf(otherSide(x), number(x)) }
func exactAtan(x, _ float64) exact  { return exactAtan2(x, 1) }
func exactAtan2(y, x float64) exact { return angleOf(number(math.Abs(y)), number(x)).withSignOf(y) }

// meanOfExps returns (e^|x| + sign·e^-|x|) / 2.
func meanOfExps(x, sign float64) exact {
	power := exactExp(math.Abs(x), 0)
	inverse := exact{number(sign).div(power.double), -2 * power.scale}
	return exact{power.add(inverse.unscaled()), power.scale - 1}
}

func exactSinh(x, _ float64) exact {
	if math.Abs(x) > 0.25 {
		return meanOfExps(x, -1).withSignOf(x)
	}
	return times(x, series(number(x).mul(number(x)), func(k float64) float64 { return 2 * k * (2*k + 1) }))
}

func exactCosh(x, _ float64) exact { return meanOfExps(x, 1) }

// areaOf returns ln(a + √(a²+sign)).
func areaOf(a, sign float64) exact {
	if a > 0x1p100 {
		return exact{double: logOf(number(a)).add(ln2)}
	}
	root := number(a).mul(number(a)).add(number(sign)).sqrt()
	return exact{double: logOf(root.add(number(a)))}
}

func exactAsinh(x, _ float64) exact {
	if math.Abs(x) < 0x1p-25 {
		return times(x, sum(1, -x*x/6))
	}
	return areaOf(math.Abs(x), 1).withSignOf(x)
}

func exactAcosh(x, _ float64) exact { return areaOf(x, -1) }

func exactAtanh(x, _ float64) exact {
	if math.Abs(x) > 0.25 {
		return exact{logOf(sum(1, x).div(sum(1, -x))), -1}
	}
	return times(x, atanhRatio(number(x)))
}

// exactCbrt and exactErfinv take one step of Newton's method from the result of package math.
func exactCbrt(x, _ float64) exact {
	_, exponent := math.Frexp(x)
	scale := exponent / 3
	x = math.Ldexp(x, -3*scale)
	root := math.Cbrt(x)
	residual := number(root).mul(number(root)).mul(number(-root)).add(number(x))
	return exact{sum(root, residual.high/(3*root*root)), scale}
}

func exactErfinv(x, _ float64) exact {
	a := math.Abs(x)
	if a < 0x1p-60 {
		return times(x, sqrtPi.mul(number(0.5)))
	}
	guess := math.Erfinv(a)
	residual := exactErf(guess, 0).unscaled().neg().add(number(a))
	if a > 0.5 {
		residual = exactErfc(guess, 0).unscaled().add(number(a - 1))
	}
	return exact{double: sum(guess, residual.high*math.Exp(guess*guess)*math.SqrtPi/2)}.withSignOf(x)
}

func exactHypot(x, y float64) exact {
	_, scale := math.Frexp(max(math.Abs(x), math.Abs(y)))
	a, b := number(math.Ldexp(x, -scale)), number(math.Ldexp(y, -scale))
	return exact{a.mul(a).add(b.mul(b)).sqrt(), scale}
}
