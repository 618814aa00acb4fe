package tensor

import (
	"slices"

	"github.com/accel/accel/dtype"
)

// Autocast is [Scope.Do] in mixed precision, where low is F16 or BF16. Operations that make a new tensor then
// choose the type of their F32, F16 and BF16 operands as PyTorch's do:
//
//   - MatMul, Linear, Conv1D, Conv2D and Attention take low.
//   - BatchNorm keeps the type of x.
//   - Exp, Log, Log1p, Pow, Rsqrt, Softplus, Sum, CumSum, Prod, Norm, the softmaxes, the other norms and the losses take F32,
//     and so do their backward operations.
//   - The rest take their operands as they are, or as F32 if those differ.
//
// F64, integers and the operations of [Scope.Into] are left alone. No cast is cached, so none can be stale: cast
// a weight yourself to use it many times.
func (t *Scope) Autocast(low dtype.DType, f func(t *Scope)) {
	if d := t.Stream().Device(); t.Err() == nil && (!low.IsHalf() || !d.Supports(low)) {
		t.Fail(failure("Autocast", d, invalid("the type must be f16 or bf16, and one that the device supports, not %s", low)))
	}
	t.withPrecision(low, f)
}

// WithoutAutocast is [Scope.Do] with no [Scope.Autocast] in force.
func (t *Scope) WithoutAutocast(f func(t *Scope)) { t.withPrecision(0, f) }

func (t *Scope) withPrecision(low dtype.DType, f func(*Scope)) {
	if t.Err() == nil {
		defer func(outer dtype.DType) { t.low = outer }(t.low)
		t.low = low
		t.Do(f)
	}
}

// policy is the type in which an operation runs under autocast. Each operation names its own.
type policy uint8

const (
	widest        policy = iota // that of its operands, or F32 if they differ
	lowPrecision                // the scope's 16-bit type
	fullPrecision               // F32
)

func isAutocast(x *Tensor) bool { return x != nil && x.buffer != nil && x.dtype.Wide() == dtype.F32 }

// autocastType returns the type that autocast gives the operands of the operation in progress, or 0 for none. The
// operations that one is made of are left alone.
func (t *Scope) autocastType(p policy, operands ...*Tensor) (element dtype.DType) {
	if !t.casting {
		return 0
	}
	for _, x := range operands {
		switch {
		case !isAutocast(x):
		case element == 0:
			element = x.dtype
		case element != x.dtype:
			element = dtype.F32
		}
	}
	switch {
	case element != 0 && p == lowPrecision:
		return t.low
	case element != 0 && p == fullPrecision:
		return dtype.F32
	}
	return element
}

// autocast replaces each operand, which may be nil, with one of the type that autocast gives it.
func (t *Scope) autocast(p policy, operands ...**Tensor) {
	if t.casting {
		values := make([]*Tensor, len(operands))
		for i, x := range operands {
			values[i] = *x
		}
		for i, x := range t.autocastAll(p, values) {
			*operands[i] = x
		}
	}
}

func (t *Scope) autocastAll(p policy, operands []*Tensor) []*Tensor {
	element := t.autocastType(p, operands...)
	if element == 0 {
		return operands
	}
	cast := slices.Clone(operands)
	for i, x := range operands {
		switch {
		case !isAutocast(x) || x.dtype == element || !t.holds(x):
		case p == lowPrecision && len(x.shape) > 1 && !x.IsContiguous() && x.T().IsContiguous():
			cast[i] = t.Cast(x.T(), element).T() // these take a transpose where it lies
		default:
			cast[i] = t.Cast(x, element)
		}
	}
	return cast
}

// elementType is commonType for an elementwise kernel, which widens its operands by itself.
func (t *Scope) elementType(p policy, operands ...*Tensor) dtype.DType {
	if t.casting && !slices.ContainsFunc(operands, func(x *Tensor) bool { return !x.isScalar() && !isAutocast(x) }) {
		if element := t.autocastType(p, operands...); element != 0 {
			return element
		}
	}
	return t.commonType(operands...)
}
