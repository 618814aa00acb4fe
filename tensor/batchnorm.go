package tensor

import (
	"slices"

	"github.com/accel/accel/internal/ops"
)

// BatchNorm normalises each channel of x by the statistics that training left, as torch.nn.functional.batch_norm does for inference:
//
//	(x - mean) / √(variance + epsilon) * weight + bias
//
// The channels are axis 1 of x, and the four vectors have an element for each. The weight and the bias may be nil, for none.
// F32, F16 and BF16 may be mixed, and the result has the type of x.
func (o Ops) BatchNorm(x, mean, variance, weight, bias *Tensor, epsilon float64) *Tensor {
	return o.runStored("BatchNorm", func(t *Scope) *Tensor {
		t.requireFloats(x.dtype)
		if len(x.shape) < 2 {
			return t.failf("x must be [batch channels ...], not %s", x.describe())
		}
		t.checkNorm(x, epsilon)
		norm := ops.BatchNorm{
			X: x.array(), Epsilon: epsilon,
			Mean: t.perChannel("mean", x, mean), Variance: t.perChannel("variance", x, variance),
			Weight: t.perChannel("weight", x, weight), Bias: t.perChannel("bias", x, bias),
		}
		return o.produce(x.dtype, x.shape, anyLayout, func(out *Tensor) error {
			norm.Out = out.array()
			return t.planner().BatchNorm(norm)
		})
	}, x, mean, variance)
}

// The shape and strides that a vector has after its own, when it broadcasts along axis 1.
var trailingOnes = [MaxRank]int{1, 1, 1, 1, 1, 1, 1, 1}

// perChannel checks a vector that goes with axis 1 of x, and returns it as an array that broadcasts so. Nil gives an absent one.
func (t *Scope) perChannel(role string, x, vector *Tensor) ops.Array {
	if vector == nil || !t.check(vector.checkStored()) {
		return ops.Array{}
	}
	if vector.dtype.Wide() != x.dtype.Wide() || len(vector.shape) != 1 || vector.shape[0] != x.shape[1] {
		t.failf("the %s for %s must be %s[%d], not %s", role, x.describe(), x.dtype, x.shape[1], vector.describe())
		return ops.Array{}
	}
	array, ones := vector.array(), trailingOnes[:len(x.shape)-2]
	array.Shape, array.Strides = slices.Concat(array.Shape, ones), slices.Concat(array.Strides, ones)
	return array
}
