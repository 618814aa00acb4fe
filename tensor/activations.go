package tensor

import "github.com/accel/accel/internal/ops/kernels"

// Each backward operation takes grad, the gradient of the loss with respect to the
// activation's output, and returns that with respect to its input.

// ReLU returns max(x, 0).
func (o Ops) ReLU(x *Tensor) *Tensor { return o.elementwise(kernels.ReLUKernel, widest, x) }

// ReLUBackward takes the input or the output as x.
func (o Ops) ReLUBackward(grad, x *Tensor) *Tensor {
	return o.elementwise(kernels.ReLUBackwardKernel, widest, grad, x)
}

// Sigmoid returns 1/(1+e^-x).
func (o Ops) Sigmoid(x *Tensor) *Tensor { return o.elementwise(kernels.SigmoidKernel, widest, x) }

// SigmoidBackward takes the output y.
func (o Ops) SigmoidBackward(grad, y *Tensor) *Tensor {
	return o.elementwise(kernels.SigmoidBackwardKernel, widest, grad, y)
}

// Tanh returns the hyperbolic tangent of x.
func (o Ops) Tanh(x *Tensor) *Tensor { return o.elementwise(kernels.TanhKernel, widest, x) }

// TanhBackward takes the output y.
func (o Ops) TanhBackward(grad, y *Tensor) *Tensor {
	return o.elementwise(kernels.TanhBackwardKernel, widest, grad, y)
}

// SiLU returns x*Sigmoid(x).
func (o Ops) SiLU(x *Tensor) *Tensor { return o.elementwise(kernels.SiLUKernel, widest, x) }

// SiLUBackward takes the input x.
func (o Ops) SiLUBackward(grad, x *Tensor) *Tensor {
	return o.elementwise(kernels.SiLUBackwardKernel, widest, grad, x)
}

// GELU returns x times the chance that a standard normal is below x.
func (o Ops) GELU(x *Tensor) *Tensor { return o.elementwise(kernels.GELUKernel, widest, x) }

// GELUBackward takes the input x.
func (o Ops) GELUBackward(grad, x *Tensor) *Tensor {
	return o.elementwise(kernels.GELUBackwardKernel, widest, grad, x)
}

// GELUTanh is the approximation of GELU through tanh.
func (o Ops) GELUTanh(x *Tensor) *Tensor { return o.elementwise(kernels.GELUTanhKernel, widest, x) }

// GELUTanhBackward takes the input x.
func (o Ops) GELUTanhBackward(grad, x *Tensor) *Tensor {
	return o.elementwise(kernels.GELUTanhBackwardKernel, widest, grad, x)
}

// Softplus returns Log(1+e^x), without overflow.
func (o Ops) Softplus(x *Tensor) *Tensor {
	return o.elementwise(kernels.SoftplusKernel, fullPrecision, x)
}

// SoftplusBackward takes the input x.
func (o Ops) SoftplusBackward(grad, x *Tensor) *Tensor {
	return o.elementwise(kernels.SoftplusBackwardKernel, fullPrecision, grad, x)
}

// LeakyReLU scales the negative elements of x by slope.
func (o Ops) LeakyReLU(x *Tensor, slope float64) *Tensor {
	return o.elementwise(kernels.LeakyReLUKernel, widest, x, o.number(slope))
}

// LeakyReLUBackward takes the input x.
func (o Ops) LeakyReLUBackward(grad, x *Tensor, slope float64) *Tensor {
	return o.elementwise(kernels.LeakyReLUBackwardKernel, widest, grad, x, o.number(slope))
}
