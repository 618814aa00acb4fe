package tensor

import "github.com/accel/accel/internal/ops/kernels"

// Add returns a+b. Integers wrap.
func (o Ops) Add(a, b *Tensor) *Tensor { return o.elementwise("Add", kernels.AddKernel, a, b) }

// Sub returns a-b.
func (o Ops) Sub(a, b *Tensor) *Tensor { return o.elementwise("Sub", kernels.SubKernel, a, b) }

// Mul returns a*b.
func (o Ops) Mul(a, b *Tensor) *Tensor { return o.elementwise("Mul", kernels.MulKernel, a, b) }

// Div returns a/b. Integers truncate toward zero, and a zero divisor is a fault.
func (o Ops) Div(a, b *Tensor) *Tensor { return o.elementwise("Div", kernels.DivKernel, a, b) }

// Pow returns a to the power b, for floats.
func (o Ops) Pow(a, b *Tensor) *Tensor { return o.elementwise("Pow", kernels.PowKernel, a, b) }

// Maximum returns the larger of a and b, or NaN if either is.
func (o Ops) Maximum(a, b *Tensor) *Tensor {
	return o.elementwise("Maximum", kernels.MaximumKernel, a, b)
}

// Minimum returns the smaller of a and b, or NaN if either is.
func (o Ops) Minimum(a, b *Tensor) *Tensor {
	return o.elementwise("Minimum", kernels.MinimumKernel, a, b)
}

// Clamp limits x to the range from low to high.
func (o Ops) Clamp(x, low, high *Tensor) *Tensor {
	return o.elementwise("Clamp", kernels.ClampKernel, x, low, high)
}

// Neg returns -x.
func (o Ops) Neg(x *Tensor) *Tensor { return o.elementwise("Neg", kernels.NegKernel, x) }

// Abs returns |x|.
func (o Ops) Abs(x *Tensor) *Tensor { return o.elementwise("Abs", kernels.AbsKernel, x) }

// Sqrt returns the square root of x.
func (o Ops) Sqrt(x *Tensor) *Tensor { return o.elementwise("Sqrt", kernels.SqrtKernel, x) }

// Rsqrt returns the reciprocal of the square root of x.
func (o Ops) Rsqrt(x *Tensor) *Tensor { return o.elementwise("Rsqrt", kernels.RsqrtKernel, x) }

// Exp returns e to the power x.
func (o Ops) Exp(x *Tensor) *Tensor { return o.elementwise("Exp", kernels.ExpKernel, x) }

// Log returns the natural logarithm of x.
func (o Ops) Log(x *Tensor) *Tensor { return o.elementwise("Log", kernels.LogKernel, x) }

// Log1p returns Log(1+x), accurately for x near zero.
func (o Ops) Log1p(x *Tensor) *Tensor { return o.elementwise("Log1p", kernels.Log1pKernel, x) }

// Sin returns the sine of x.
func (o Ops) Sin(x *Tensor) *Tensor { return o.elementwise("Sin", kernels.SinKernel, x) }

// Cos returns the cosine of x.
func (o Ops) Cos(x *Tensor) *Tensor { return o.elementwise("Cos", kernels.CosKernel, x) }

// Erf returns the error function of x.
func (o Ops) Erf(x *Tensor) *Tensor { return o.elementwise("Erf", kernels.ErfKernel, x) }

// Floor rounds x down.
func (o Ops) Floor(x *Tensor) *Tensor { return o.elementwise("Floor", kernels.FloorKernel, x) }

// Ceil rounds x up.
func (o Ops) Ceil(x *Tensor) *Tensor { return o.elementwise("Ceil", kernels.CeilKernel, x) }

// Round rounds x to the nearest integer, ties to even.
func (o Ops) Round(x *Tensor) *Tensor { return o.elementwise("Round", kernels.RoundKernel, x) }
