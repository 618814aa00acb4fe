package tensor

import (
	"math"

	"github.com/accel/accel/internal/ops"
)

// LayerNorm brings each run along the last axis to mean 0 and variance 1, then multiplies by
// weight and adds bias, which are vectors as long as the run. Either may be nil, for none.
// Epsilon is added to the variance.
func (o Ops) LayerNorm(x, weight, bias *Tensor, epsilon float64) *Tensor {
	return o.runStored("LayerNorm", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &x, &weight, &bias)
		t.requireFloats(x.dtype)
		t.checkNorm(x, epsilon)
		rows, scale, shift := t.Contiguous(x), t.perColumn(x, weight), t.perColumn(x, bias)
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.planner().LayerNorm(ops.LayerNorm{
				Out: out.array(), X: rows.array(), Weight: scale.array(), Bias: shift.array(), Rows: rowsOf(x), Epsilon: epsilon,
			})
		})
	}, x)
}

// LayerNormBackward returns the gradient of x. The weight may be nil.
func (o Ops) LayerNormBackward(grad, x, weight *Tensor, epsilon float64) *Tensor {
	return o.runStored("LayerNormBackward", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &grad, &x, &weight)
		t.requireFloats(t.commonType(grad, x))
		t.checkNorm(x, epsilon)
		t.requireSameShape(grad, x)
		t.perColumn(x, weight)
		rows, inner := t.Contiguous(x), t.Contiguous(t.as(grad, x.dtype.Wide()))
		if weight != nil {
			inner = t.Mul(inner, t.as(weight, x.dtype.Wide()))
		}
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.planner().LayerNormBackward(ops.LayerNormBackward{
				Out: out.array(), Grad: inner.array(), X: rows.array(), Rows: rowsOf(x), Epsilon: epsilon,
			})
		})
	}, grad, x)
}

// LayerNormWeightBackward returns the gradient of the weight.
func (o Ops) LayerNormWeightBackward(grad, x *Tensor, epsilon float64) *Tensor {
	return o.runStored("LayerNormWeightBackward", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &grad, &x)
		wide := t.commonType(grad, x).Wide()
		t.requireSameShape(grad, x)
		return o.Cast(t.LayerNormBiasBackward(t.Mul(t.as(grad, wide), t.LayerNorm(t.as(x, wide), nil, nil, epsilon))), x.dtype)
	}, grad, x)
}

// LayerNormBiasBackward returns the gradient of the bias: the sum of grad's rows.
func (o Ops) LayerNormBiasBackward(grad *Tensor) *Tensor {
	return o.runStored("LayerNormBiasBackward", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &grad)
		t.requireFloats(grad.dtype)
		t.checkNorm(grad, 0)
		return o.Sum(t.Contiguous(grad).Reshape(rowsOf(grad).Count, grad.Dim(-1)), 0)
	}, grad)
}

// RMSNorm divides each run along the last axis by its root mean square, then multiplies by weight, a vector
// as long as the run, or nil for none. Epsilon is added to the mean square.
func (o Ops) RMSNorm(x, weight *Tensor, epsilon float64) *Tensor {
	return o.runStored("RMSNorm", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &x, &weight)
		t.requireFloats(x.dtype)
		t.checkNorm(x, epsilon)
		rows, scale := t.Contiguous(x), t.perColumn(x, weight)
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.planner().RMSNorm(ops.RMSNorm{Out: out.array(), X: rows.array(), Weight: scale.array(), Rows: rowsOf(x), Epsilon: epsilon})
		})
	}, x)
}

func (t *Scope) checkNorm(x *Tensor, epsilon float64) {
	if len(x.shape) == 0 {
		t.failf("%s has no axis to normalise", x.describe())
	}
	if epsilon < 0 || math.IsNaN(epsilon) {
		t.failf("epsilon is %v, and must be at least 0", epsilon)
	}
}

// perColumn checks a vector that goes with each row of x. It returns it contiguous, or nil for nil.
func (t *Scope) perColumn(x, vector *Tensor) *Tensor {
	if vector == nil {
		return nil
	}
	if t.check(vector.checkStored()) && (vector.dtype != x.dtype || len(vector.shape) != 1 || vector.shape[0] != x.Dim(-1)) {
		t.failf("the weight and bias for %s must be %s[%d], not %s", x.describe(), x.dtype, x.Dim(-1), vector.describe())
	}
	return t.Contiguous(vector)
}
