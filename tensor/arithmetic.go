package tensor

import "github.com/accel/accel/internal/ops/kernels"

// Add returns a+b. Integers wrap.
func (o Ops) Add(a, b *Tensor) *Tensor { return o.elementwise(kernels.AddKernel, widest, a, b) }

// Sub returns a-b.
func (o Ops) Sub(a, b *Tensor) *Tensor { return o.elementwise(kernels.SubKernel, widest, a, b) }

// Mul returns a*b.
func (o Ops) Mul(a, b *Tensor) *Tensor { return o.elementwise(kernels.MulKernel, widest, a, b) }

// Div returns a/b. Integers truncate toward zero, and a zero divisor is a fault.
func (o Ops) Div(a, b *Tensor) *Tensor { return o.elementwise(kernels.DivKernel, widest, a, b) }

// Pow returns a to the power b, for floats.
func (o Ops) Pow(a, b *Tensor) *Tensor { return o.elementwise(kernels.PowKernel, fullPrecision, a, b) }

// Maximum returns the larger of a and b, or NaN if either is.
func (o Ops) Maximum(a, b *Tensor) *Tensor {
	return o.elementwise(kernels.MaximumKernel, widest, a, b)
}

// Minimum returns the smaller of a and b, or NaN if either is.
func (o Ops) Minimum(a, b *Tensor) *Tensor {
	return o.elementwise(kernels.MinimumKernel, widest, a, b)
}

// Clamp limits x to the range from low to high.
func (o Ops) Clamp(x, low, high *Tensor) *Tensor {
	return o.elementwise(kernels.ClampKernel, widest, x, low, high)
}

// Neg returns -x.
func (o Ops) Neg(x *Tensor) *Tensor { return o.elementwise(kernels.NegKernel, widest, x) }

// Abs returns |x|.
func (o Ops) Abs(x *Tensor) *Tensor { return o.elementwise(kernels.AbsKernel, widest, x) }

// Sqrt returns the square root of x.
func (o Ops) Sqrt(x *Tensor) *Tensor { return o.elementwise(kernels.SqrtKernel, widest, x) }

// Rsqrt returns the reciprocal of the square root of x.
func (o Ops) Rsqrt(x *Tensor) *Tensor { return o.elementwise(kernels.RsqrtKernel, fullPrecision, x) }

// Exp returns e to the power x.
func (o Ops) Exp(x *Tensor) *Tensor { return o.elementwise(kernels.ExpKernel, fullPrecision, x) }

// Log returns the natural logarithm of x.
func (o Ops) Log(x *Tensor) *Tensor { return o.elementwise(kernels.LogKernel, fullPrecision, x) }

// Log1p returns Log(1+x), accurately for x near zero.
func (o Ops) Log1p(x *Tensor) *Tensor { return o.elementwise(kernels.Log1pKernel, fullPrecision, x) }

// Sin returns the sine of x.
func (o Ops) Sin(x *Tensor) *Tensor { return o.elementwise(kernels.SinKernel, widest, x) }

// Cos returns the cosine of x.
func (o Ops) Cos(x *Tensor) *Tensor { return o.elementwise(kernels.CosKernel, widest, x) }

// Erf returns the error function of x.
func (o Ops) Erf(x *Tensor) *Tensor { return o.elementwise(kernels.ErfKernel, widest, x) }

// Floor rounds x down.
func (o Ops) Floor(x *Tensor) *Tensor { return o.elementwise(kernels.FloorKernel, widest, x) }

// Ceil rounds x up.
func (o Ops) Ceil(x *Tensor) *Tensor { return o.elementwise(kernels.CeilKernel, widest, x) }

// Round rounds x to the nearest integer, ties to even.
func (o Ops) Round(x *Tensor) *Tensor { return o.elementwise(kernels.RoundKernel, widest, x) }
