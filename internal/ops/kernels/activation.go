package kernels

import (
	"math"

	"github.com/accel/accel/kernel"
)

// ReLU returns max(x, 0).
//
//accel:elementwise
func ReLU[T kernel.Number](x T) T { return max(x, 0) }

// ReLUBackward passes grad where x, the input or the output, is not at most 0.
//
//accel:elementwise
func ReLUBackward[T kernel.Float](grad, x T) T { return kernel.Select(x <= 0, 0, grad) }

// LeakyReLU scales negative values by slope.
//
//accel:elementwise
func LeakyReLU[T kernel.Float](x, slope T) T { return kernel.Select(x > 0, x, x*slope) }

// LeakyReLUBackward takes the input x.
//
//accel:elementwise
func LeakyReLUBackward[T kernel.Float](grad, x, slope T) T {
	return kernel.Select(x > 0, grad, grad*slope)
}

// Sigmoid returns 1/(1+e^-x).
//
//accel:elementwise
func Sigmoid[T kernel.Float](x T) T { return 1 / (1 + kernel.Exp(-x)) }

// SigmoidBackward takes the output y.
//
//accel:elementwise
func SigmoidBackward[T kernel.Float](grad, y T) T { return grad * (1 - y) * y }

// Tanh returns the hyperbolic tangent.
//
//accel:elementwise
func Tanh[T kernel.Float](x T) T { return kernel.Tanh(x) }

// TanhBackward takes the output y.
//
//accel:elementwise
func TanhBackward[T kernel.Float](grad, y T) T { return grad * (1 - y*y) }

// SiLU returns x*Sigmoid(x).
//
//accel:elementwise
func SiLU[T kernel.Float](x T) T { return x * Sigmoid(x) }

// SiLUBackward takes the input x.
//
//accel:elementwise
func SiLUBackward[T kernel.Float](grad, x T) T {
	s := Sigmoid(x)
	return grad * s * (1 + x*(1-s))
}

// Softplus returns log(1+e^x), without overflow.
//
//accel:elementwise
func Softplus[T kernel.Float](x T) T { return max(x, 0) + kernel.Log1p(kernel.Exp(-kernel.Abs(x))) }

// SoftplusBackward takes the input x.
//
//accel:elementwise
func SoftplusBackward[T kernel.Float](grad, x T) T { return grad * Sigmoid(x) }

// normalCDF is the standard normal distribution function.
func normalCDF[T kernel.Float](x T) T {
	if T(math.SmallestNonzeroFloat64) == 0 { // T is float32
		tail := normalTail(x)
		return kernel.Select(x < 0, tail, 1-tail)
	}
	return 0.5 * kernel.Erfc(x*(-1/math.Sqrt2))
}

// normalTail is the chance that a standard normal is above |x|, to the precision of float32, in half the steps that Erfc
// takes. That is e^(-x²/2) times a ratio of polynomials, which is a minimax fit up to where the tail has underflowed.
// Its relative error is under 2^-22.7·(1 + x²/8), which grows as that of the rounded x² does.
func normalTail[T kernel.Float](x T) T {
	const farthest = 15
	a := kernel.Abs(x)
	a = kernel.Select(farthest < a, farthest, a)
	above := kernel.FMA(a, 0x1.f249f4p-7, 0x1.c9e6ccp-4)
	above = kernel.FMA(above, a, 0x1.64eb7cp-2)
	above = kernel.FMA(above, a, 0.5)
	below := kernel.FMA(a, 0x1.385414p-5, 0x1.1e9fccp-2)
	below = kernel.FMA(below, a, 0x1.d53b4ap-1)
	below = kernel.FMA(below, a, 0x1.7eb794p+0)
	below = kernel.FMA(below, a, 1)
	return kernel.Exp(-0.5*x*x) * (above / below)
}

// GELU returns x times the chance that a standard normal is below x.
//
//accel:elementwise
func GELU[T kernel.Float](x T) T { return x * normalCDF(x) }

// GELUBackward takes the input x.
//
//accel:elementwise
func GELUBackward[T kernel.Float](grad, x T) T {
	density := kernel.Exp(-0.5*x*x) * (1 / (math.Sqrt2 * math.SqrtPi))
	return grad * (normalCDF(x) + x*density)
}

// The tanh form of GELU is x*Sigmoid(geluScale*(x + geluCubic*x^3)).
const (
	geluScale = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic = 0.044715
)

// GELUTanh is the approximation of [GELU] through tanh.
//
//accel:elementwise
func GELUTanh[T kernel.Float](x T) T { return x * Sigmoid(geluScale*x*(1+geluCubic*x*x)) }

// GELUTanhBackward takes the input x.
//
//accel:elementwise
func GELUTanhBackward[T kernel.Float](grad, x T) T {
	s := Sigmoid(geluScale * x * (1 + geluCubic*x*x))
	const saturated = 1e6 // s is 0 or 1 long before, and an infinite slope would turn that 0 into NaN
	slope := geluScale * (1 + 3*geluCubic*min(x*x, saturated))
	return grad*s + grad*(s*(1-s)*slope*x)
}
