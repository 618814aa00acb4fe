package kernels

import "github.com/accel/accel/kernel"

// ReLU returns max(x, 0), and a NaN with the bits that it had.
//
//accel:elementwise
func ReLU[T kernel.Number](x T) T { return kernel.Select(x <= 0, 0, x) }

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
func SoftplusBackward[T kernel.Float](grad, x T) T {
	power := kernel.Exp(-kernel.Abs(x)) // far below 0, Sigmoid's e^-x would overflow
	return grad * (kernel.Select(x < 0, power, 1) / (1 + power))
}
