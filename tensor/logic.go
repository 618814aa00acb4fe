package tensor

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

func (o Ops) compare(op string, family kernel.Family, a, b *Tensor) *Tensor {
	return o.run(op, func(t *Scope) *Tensor {
		element := t.elementType(widest, a, b)
		if element.IsHalf() { // a Scalar must be rounded as the elements were
			a, b = t.as(a, element), t.as(b, element)
		}
		return o.mapFamily(family, element, dtype.Bool, a, b)
	}, a, b)
}

// Equal returns a == b, as Bool.
func (o Ops) Equal(a, b *Tensor) *Tensor { return o.compare("Equal", kernels.EqualKernel, a, b) }

// NotEqual returns a != b, as Bool. It is the only comparison that NaN satisfies.
func (o Ops) NotEqual(a, b *Tensor) *Tensor {
	return o.compare("NotEqual", kernels.NotEqualKernel, a, b)
}

// Less returns a < b, as Bool.
func (o Ops) Less(a, b *Tensor) *Tensor { return o.compare("Less", kernels.LessKernel, a, b) }

// LessEqual returns a <= b, as Bool.
func (o Ops) LessEqual(a, b *Tensor) *Tensor {
	return o.compare("LessEqual", kernels.LessEqualKernel, a, b)
}

// Greater returns a > b, as Bool.
func (o Ops) Greater(a, b *Tensor) *Tensor { return o.compare("Greater", kernels.LessKernel, b, a) }

// GreaterEqual returns a >= b, as Bool.
func (o Ops) GreaterEqual(a, b *Tensor) *Tensor {
	return o.compare("GreaterEqual", kernels.LessEqualKernel, b, a)
}

func (o Ops) logical(op string, k *kernel.Kernel, operands ...*Tensor) *Tensor {
	return o.run(op, func(t *Scope) *Tensor {
		t.requireType("operand", dtype.Bool, operands...)
		return o.mapElements(k, dtype.Bool, operands...)
	}, operands...)
}

// And returns a && b, for Bool.
func (o Ops) And(a, b *Tensor) *Tensor { return o.logical("And", kernels.AndKernel, a, b) }

// Or returns a || b, for Bool.
func (o Ops) Or(a, b *Tensor) *Tensor { return o.logical("Or", kernels.OrKernel, a, b) }

// Not returns !x, for Bool.
func (o Ops) Not(x *Tensor) *Tensor { return o.logical("Not", kernels.NotKernel, x) }

// Where returns a where the condition is true and b elsewhere.
func (o Ops) Where(condition, a, b *Tensor) *Tensor {
	return o.run("Where", func(t *Scope) *Tensor {
		t.requireType("condition", dtype.Bool, condition)
		element := t.elementType(widest, a, b)
		return o.mapFamily(kernels.WhereKernel, element, element, condition, a, b)
	}, condition, a, b)
}
