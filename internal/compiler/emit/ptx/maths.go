package ptx

import (
	"math"

	"github.com/accel/accel/internal/compiler/ir"
)

// maths writes the functions of package kernel for one float type. PTX has only rough forms of them, and NVIDIA's
// library comes with the toolkit. They have no branches, and the conformance suite holds them to its bounds in ulps.
type maths struct {
	*builder
	t ir.Scalar
}

func (m maths) function(name string, args []value) value {
	x, wide := args[0], maths{m.builder, ir.F64}
	switch name {
	case "Floor":
		return m.whole("rmi", x)
	case "Ceil":
		return m.whole("rpi", x)
	case "Round":
		return m.whole("rni", x)
	case "Sqrt":
		return m.typed("sqrt.rn", x)
	case "Exp":
		return m.exp(x, m.number(0))
	case "Log":
		return m.log(x)
	case "Log1p":
		return m.log1p(x)
	case "Tanh":
		return m.tanh(x)
	case "Erf", "Erfc":
		return m.erf(x, name == "Erfc")
	case "Pow":
		return m.convert(m.t, wide.pow(m.convert(ir.F64, x), m.convert(ir.F64, args[1])))
	case "Sin", "Cos":
		return m.convert(m.t, wide.sine(m.convert(ir.F64, x), name == "Cos"))
	}
	panic("ptx: the IR has an unknown function, " + name)
}

func (m maths) number(x float64) value { return m.float(m.t, x) }
func (m maths) abs(x value) value      { return m.typed("abs", x) }

func (m maths) whole(rounding string, x value) value {
	return m.typed("cvt."+rounding+"."+typeOf(m.t), x)
}

func (m maths) is(x value, relation string, y float64) predicate {
	return m.compare(x, relation, m.number(y))
}

// byWidth picks what suits float32 or float64.
func byWidth[T any](m maths, narrow, wide T) T {
	if isWide(m.t) {
		return wide
	}
	return narrow
}

func (m maths) word() ir.Scalar    { return byWidth(m, ir.I32, ir.I64) }
func (m maths) fractionBits() int  { return byWidth(m, 23, 52) }
func (m maths) bias() int          { return byWidth(m, 127, 1023) }
func (m maths) sign(x value) value { return m.bitwise("and", x, m.number(math.Copysign(0, -1))) }

// series sums coefficient(k) x^k over so many terms.
func (m maths) series(x value, terms int, coefficient func(k float64) float64) value {
	sum := m.number(coefficient(float64(terms - 1)))
	for k := terms - 2; k >= 0; k-- {
		sum = m.fma(sum, x, m.number(coefficient(float64(k))))
	}
	return sum
}

func factorial(n float64) float64 { return math.Round(math.Gamma(n + 1)) }

// The upper part of ln 2 is short enough that its product with an exponent is exact.
const (
	ln2Upper = 0x1.62e4p-1
	ln2Lower = math.Ln2 - ln2Upper
)

// powerOfTwo takes a whole number within the range of exponents.
func (m maths) powerOfTwo(n value) value {
	biased := m.add(m.convert(m.word(), n), m.integer(m.word(), m.bias()))
	return as(m.t, m.shiftLeft(biased, m.count(m.fractionBits())))
}

// reduce returns n and e^r-1, where x+tail is n ln 2 + r.
func (m maths) reduce(x, tail value) (n, rest value) {
	n = m.whole("rni", m.mul(x, m.number(math.Log2E)))
	r := m.add(m.fma(n, m.number(-ln2Upper), x), m.fma(n, m.number(-ln2Lower), tail))
	return n, m.mul(r, m.series(r, byWidth(m, 7, 13), func(k float64) float64 { return 1 / factorial(k+1) }))
}

// exp returns e^(x+tail), for a tail that is below x's last place.
func (m maths) exp(x, tail value) value {
	limit := byWidth(m, 120.0, 800.0)
	tail = m.choose(m.is(m.abs(x), "lt", limit), tail, m.number(0))
	clamped := m.extreme("max", m.extreme("min", x, m.number(limit)), m.number(-limit))
	n, rest := m.reduce(clamped, tail)
	half := m.whole("rmi", m.mul(n, m.number(0.5))) // in two steps, so that the result may overflow or be subnormal
	return m.mul(m.mul(m.add(rest, m.number(1)), m.powerOfTwo(half)), m.powerOfTwo(m.sub(n, half)))
}

func (m maths) tanh(x value) value {
	size := m.extreme("min", m.abs(x), m.number(20))
	n, rest := m.reduce(m.add(size, size), m.number(0))
	scale := m.powerOfTwo(n)
	grown := m.fma(scale, rest, m.sub(scale, m.number(1)))
	return m.bitwise("or", m.div(grown, m.add(grown, m.number(2))), m.sign(x))
}

// twoSum returns x+y, and what rounding lost of it.
func (m maths) twoSum(x, y value) (sum, lost value) {
	sum = m.add(x, y)
	fromY := m.sub(sum, x)
	return sum, m.add(m.sub(x, m.sub(sum, fromY)), m.sub(y, fromY))
}

// logParts returns the logarithm of a positive, finite x as a sum, with some bits beyond the type's.
func (m maths) logParts(x value) (upper, lower value) {
	isTiny := m.is(x, "lt", 0x1p-100)
	bits := as(m.word(), m.choose(isTiny, m.mul(x, m.number(0x1p64)), x))
	exponent := m.shiftRight(m.sub(bits, m.number(math.Sqrt2/2)), m.count(m.fractionBits()))
	near := as(m.t, m.sub(bits, m.shiftLeft(exponent, m.count(m.fractionBits())))) // within a factor of √2 of 1
	n := m.sub(m.convert(m.t, exponent), m.choose(isTiny, m.number(64), m.number(0)))

	// The logarithm of near is twice the inverse hyperbolic tangent of s.
	less := m.sub(near, m.number(1))
	more, moreLost := m.twoSum(near, m.number(1))
	s := m.div(less, more)
	sLost := m.div(m.fma(m.neg(s), moreLost, m.fma(m.neg(s), more, less)), more)
	square := m.mul(s, s)
	tail := m.mul(m.mul(s, square), m.series(square, byWidth(m, 4, 12), func(k float64) float64 { return 2 / (2*k + 3) }))
	tail = m.fma(m.fma(square, m.number(2), m.number(2)), sLost, tail)

	upper, lower = m.twoSum(m.mul(n, m.number(ln2Upper)), m.add(s, s))
	return m.twoSum(upper, m.add(m.fma(n, m.number(ln2Lower), lower), tail))
}

// logOrSpecial returns the logarithm of an x that logParts does not take, and otherwise usual.
func (m maths) logOrSpecial(x, usual value) value {
	special := m.choose(m.is(x, "eq", 0), m.number(math.Inf(-1)), m.choose(m.is(x, "lt", 0), m.number(math.NaN()), x))
	return m.choose(m.is(x, "gt", 0), m.choose(m.is(x, "lt", math.Inf(1)), usual, special), special)
}

func (m maths) log(x value) value {
	upper, _ := m.logParts(x)
	return m.logOrSpecial(x, upper)
}

func (m maths) log1p(x value) value {
	sum, lost := m.twoSum(x, m.number(1))
	upper, lower := m.logParts(sum)
	return m.choose(m.is(sum, "eq", 1), x, m.logOrSpecial(sum, m.add(upper, m.add(lower, m.div(lost, sum)))))
}

func (m maths) pow(x, y value) value {
	size := m.abs(x)
	one := m.number(1)
	upper, lower := m.logParts(size)
	upper = m.logOrSpecial(size, upper)
	product := m.mul(y, upper)
	productLost := m.fma(y, lower, m.fma(y, upper, m.neg(product)))
	power := m.choose(m.is(size, "eq", 1), one, m.exp(product, productLost))

	isWhole := func(x value) predicate { return m.compare(m.whole("rmi", x), "eq", x) }
	signed := m.choose(isWhole(m.mul(y, m.number(0.5))), power, m.bitwise("or", power, m.sign(x)))
	root := m.choose(m.is(x, "lt", 0), m.choose(m.is(x, "gt", math.Inf(-1)), m.number(math.NaN()), power), power)
	return m.choose(m.is(y, "eq", 0), one, m.choose(isWhole(y), signed, root))
}

// erf sums its series below 1. Above, it takes the complement from the trapezoid rule of Chiarella and Reichel.
func (m maths) erf(x value, complement bool) value {
	size := m.extreme("min", m.abs(x), m.number(30))
	one := m.number(1)
	square := m.mul(size, size)
	small := m.mul(x, m.series(square, byWidth(m, 11, 19), func(k float64) float64 {
		return 2 / math.SqrtPi * math.Pow(-1, k) / (factorial(k) * (2*k + 1))
	}))

	step := byWidth(m, 0.7, 0.5)
	sum := m.div(one, square)
	for k := range byWidth(m, 6, 12) {
		node := math.Pow(float64(k+1)*step, 2)
		sum = m.add(sum, m.div(m.number(2*math.Exp(-node)), m.add(square, m.number(node))))
	}
	bell := m.exp(m.neg(square), m.fma(m.neg(size), size, square))
	tail := m.mul(m.mul(m.mul(sum, size), m.number(step/math.Pi)), bell)
	pole := m.div(m.number(2), m.sub(one, m.exp(m.mul(size, m.number(2*math.Pi/step)), m.number(0))))
	tail = m.choose(m.is(size, "lt", math.Pi/step), m.add(tail, pole), tail)

	if complement {
		return m.choose(m.is(size, "lt", 1), m.sub(one, small), m.choose(m.is(x, "lt", 0), m.sub(m.number(2), tail), tail))
	}
	return m.choose(m.is(size, "lt", 1), small, m.bitwise("or", m.sub(one, tail), m.sign(x)))
}
