package tensor

import (
	"math"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Softmax returns e^x scaled to sum to 1 along an axis.
func (o Ops) Softmax(x *Tensor, axis int) *Tensor {
	return o.softmax("Softmax", kernels.SoftmaxKernel, false, axis, x)
}

// LogSoftmax returns the logarithm of Softmax, without losing small values.
func (o Ops) LogSoftmax(x *Tensor, axis int) *Tensor {
	return o.softmax("LogSoftmax", kernels.SoftmaxKernel, true, axis, x)
}

// SoftmaxBackward takes the output y.
func (o Ops) SoftmaxBackward(grad, y *Tensor, axis int) *Tensor {
	return o.softmax("SoftmaxBackward", kernels.SoftmaxBackwardKernel, false, axis, grad, y)
}

// LogSoftmaxBackward takes the output y.
func (o Ops) LogSoftmaxBackward(grad, y *Tensor, axis int) *Tensor {
	return o.softmax("LogSoftmaxBackward", kernels.SoftmaxBackwardKernel, true, axis, grad, y)
}

func (o Ops) softmax(op string, family kernel.Family, logarithm bool, axis int, operands ...*Tensor) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		operands := t.autocastAll(operands)
		x := operands[0]
		k := t.instance(family, t.commonType(operands...))
		t.requireSameShape(x, operands[len(operands)-1])
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		if d != len(x.shape)-1 {
			var turned [2]*Tensor
			for i, operand := range operands {
				turned[i] = operand.Transpose(d, -1)
			}
			return o.Clone(t.softmax(op, family, logarithm, -1, turned[:len(operands)]...).Transpose(d, -1))
		}

		args := make([]accel.Arg, 1, 5)
		for _, operand := range operands {
			args = append(args, t.Contiguous(operand).Arg())
		}
		args = append(args, accel.Value(x.Dim(-1)), accel.Value(logarithm))
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			args[0] = out.Arg()
			return t.stream.Launch(k, []int{rowCount(x)}, args...)
		})
	}, operands...)
}

// rowCount returns the runs along x's last axis, or 0 if they are empty.
func rowCount(x *Tensor) int { return x.Len() / max(x.Dim(-1), 1) }

func (t *Scope) requireSameShape(a, b *Tensor) {
	if !slices.Equal(a.shape, b.shape) {
		t.failf("%s and %s differ in shape", a.describe(), b.describe())
	}
}

// LayerNorm brings each run along the last axis to mean 0 and variance 1, then multiplies by
// weight and adds bias, which are vectors as long as the run. Either may be nil, for none.
// Epsilon is added to the variance.
func (o Ops) LayerNorm(x, weight, bias *Tensor, epsilon float64) *Tensor {
	return o.runStored("LayerNorm", func(t *Scope) *Tensor {
		t.autocast(&x, &weight, &bias)
		k := t.instance(kernels.LayerNormKernel, x.dtype)
		t.checkLayerNorm(x, epsilon)
		rows, scale, shift := t.Contiguous(x), t.perColumn(x, weight), t.perColumn(x, bias)
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.stream.Launch(k, []int{rowCount(x)}, out.Arg(), rows.Arg(), scale, shift, accel.Value(x.Dim(-1)), accel.Value(epsilon))
		})
	}, x)
}

// LayerNormBackward returns the gradient of x. The weight may be nil.
func (o Ops) LayerNormBackward(grad, x, weight *Tensor, epsilon float64) *Tensor {
	return o.runStored("LayerNormBackward", func(t *Scope) *Tensor {
		t.autocast(&grad, &x, &weight)
		k := t.instance(kernels.LayerNormBackwardKernel, t.commonType(grad, x))
		t.checkLayerNorm(x, epsilon)
		t.requireSameShape(grad, x)
		t.perColumn(x, weight)
		rows, inner := t.Contiguous(x), t.Contiguous(t.as(grad, x.dtype.Wide()))
		if weight != nil {
			inner = t.Mul(inner, t.as(weight, x.dtype.Wide()))
		}
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.stream.Launch(k, []int{rowCount(x)}, out.Arg(), inner.Arg(), rows.Arg(), accel.Value(x.Dim(-1)), accel.Value(epsilon))
		})
	}, grad, x)
}

// LayerNormWeightBackward returns the gradient of the weight.
func (o Ops) LayerNormWeightBackward(grad, x *Tensor, epsilon float64) *Tensor {
	return o.runStored("LayerNormWeightBackward", func(t *Scope) *Tensor {
		t.autocast(&grad, &x)
		wide := t.commonType(grad, x).Wide()
		t.requireSameShape(grad, x)
		return o.Cast(t.LayerNormBiasBackward(t.Mul(t.as(grad, wide), t.LayerNorm(t.as(x, wide), nil, nil, epsilon))), x.dtype)
	}, grad, x)
}

// LayerNormBiasBackward returns the gradient of the bias: the sum of grad's rows.
func (o Ops) LayerNormBiasBackward(grad *Tensor) *Tensor {
	return o.runStored("LayerNormBiasBackward", func(t *Scope) *Tensor {
		t.autocast(&grad)
		t.requireFloat(grad)
		t.checkLayerNorm(grad, 0)
		return o.Sum(t.Contiguous(grad).Reshape(rowCount(grad), grad.Dim(-1)), 0)
	}, grad)
}

func (t *Scope) checkLayerNorm(x *Tensor, epsilon float64) {
	if len(x.shape) == 0 {
		t.failf("%s has no axis to normalise", x.describe())
	}
	if epsilon < 0 || math.IsNaN(epsilon) {
		t.failf("epsilon is %v, and must be at least 0", epsilon)
	}
}

var noElements = []int{0}

// perColumn checks a vector that goes with each row of x. For nil it returns an empty array.
func (t *Scope) perColumn(x, vector *Tensor) accel.Arg {
	if vector == nil {
		return accel.Strided(x.buffer, x.dtype, 0, noElements, noElements)
	}
	if t.check(vector.checkStored()) && (vector.dtype != x.dtype || len(vector.shape) != 1 || vector.shape[0] != x.Dim(-1)) {
		t.failf("the weight and bias for %s must be %s[%d], not %s", x.describe(), x.dtype, x.Dim(-1), vector.describe())
	}
	return t.Contiguous(vector).Arg()
}
