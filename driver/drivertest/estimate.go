package drivertest

import (
	"math"

	"github.com/accel/accel/internal/ops/accuracy"
)

// estimate is a reference value with a bound on the error of a device that computes it. A reference is written as
// its formula, and each step adds its own bound to what its operands pass on, to first order.
type estimate struct {
	value float64

	// slack is the bound over the epsilon of the type in which the device computes: n ulps of x are n*|x|.
	slack float64
}

func exact(x float64) estimate { return estimate{value: x} }

// inexact returns a value that may be off by so many ulps, and by the slack that its operands passed on.
func inexact(x, ulps, inherited float64) estimate { return estimate{x, ulps*math.Abs(x) + inherited} }

// rounded returns a constant that the device holds in its own type.
func rounded(x float64) estimate { return inexact(x, 1, 0) }

func (a estimate) plus(b estimate) estimate { return inexact(a.value+b.value, 1, a.slack+b.slack) }

func (a estimate) minus(b estimate) estimate { return inexact(a.value-b.value, 1, a.slack+b.slack) }

func (a estimate) times(b estimate) estimate {
	return inexact(a.value*b.value, 1, a.slack*math.Abs(b.value)+b.slack*math.Abs(a.value))
}

func (a estimate) over(b estimate) estimate {
	quotient := a.value / b.value
	return inexact(quotient, accuracy.DivULPs, (a.slack+b.slack*math.Abs(quotient))/math.Abs(b.value))
}

func (a estimate) sqrt() estimate {
	root := math.Sqrt(a.value)
	if a.slack == 0 {
		return inexact(root, accuracy.SqrtULPs, 0)
	}
	return inexact(root, accuracy.SqrtULPs, a.slack/(2*root))
}

func (a estimate) exp() estimate {
	power := math.Exp(a.value)
	return inexact(power, accuracy.ExpULPs, a.slack*power)
}

func (a estimate) log() estimate {
	return inexact(math.Log(a.value), accuracy.LogULPs, a.slack/a.value)
}

func (a estimate) sincos() (sin, cos estimate) {
	s, c := math.Sincos(a.value)
	return inexact(s, accuracy.SinULPs, a.slack), inexact(c, accuracy.SinULPs, a.slack)
}

func larger(a, b estimate) estimate { return estimate{max(a.value, b.value), max(a.slack, b.slack)} }

// accumulationULPs bounds a sum or a product of n terms, in any order. Roundings fall both ways, so on the
// suite's random data they grow as the root of their number.
func accumulationULPs(n int) float64 { return 2 + math.Sqrt(float64(n)) }

// sum bounds its error in ulps of the sum of the terms' magnitudes. It keeps what each addition loses, so that it
// is a reference for float64 too.
func sum(n int, term func(i int) estimate) estimate {
	var total, lost, magnitudes, inherited float64
	for i := range n {
		x := term(i)
		next := total + x.value
		fromTerm := next - total
		lost += (total - (next - fromTerm)) + (x.value - fromTerm)
		total = next
		magnitudes += math.Abs(x.value)
		inherited += x.slack
	}
	return estimate{total + lost, accumulationULPs(n)*magnitudes + inherited}
}

func mean(n int, term func(i int) estimate) estimate { return sum(n, term).over(exact(float64(n))) }

func sumOf(terms []estimate) estimate {
	return sum(len(terms), func(i int) estimate { return terms[i] })
}
