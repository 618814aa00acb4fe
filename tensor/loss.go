package tensor

import (
	"slices"

	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/internal/ops/kernels"
)

// A loss has no dimensions. Its backward operation takes grad, the gradient with respect to
// the loss: usually Scalar(1), or else a tensor of one element, such as a loss scale.

// CrossEntropy returns the mean of -LogSoftmax(logits) at the labels. The classes are the
// last axis of logits, and the labels, integers, have its other dimensions. A label that is
// out of range is a fault. F16 and BF16 give F32.
func (o Ops) CrossEntropy(logits, labels *Tensor) *Tensor {
	return o.runStored("CrossEntropy", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &logits)
		t.requireFloats(logits.dtype)
		rows, classes := t.labelled(logits, labels)
		return o.Mean(t.produce(logits.dtype.Wide(), labels.shape, contiguous, func(out *Tensor) error {
			return t.planner().CrossEntropy(ops.CrossEntropy{Losses: out.array(), Logits: rows.array(), Labels: classes.array(), Rows: rowsOf(logits)})
		}))
	}, logits, labels)
}

// CrossEntropyBackward returns the gradient of the logits.
func (o Ops) CrossEntropyBackward(grad, logits, labels *Tensor) *Tensor {
	return o.runStored("CrossEntropyBackward", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &logits)
		t.requireFloats(logits.dtype)
		rows, classes := t.labelled(logits, labels)
		scale := t.lossGradient(grad, logits)
		return o.produce(logits.dtype, logits.shape, contiguous, func(out *Tensor) error {
			return t.planner().CrossEntropyBackward(ops.CrossEntropyBackward{
				Out: out.array(), Grad: scale.array(), Logits: rows.array(), Labels: classes.array(), Rows: rowsOf(logits),
			})
		})
	}, logits, labels)
}

// labelled returns both as their descriptors take them.
func (t *Scope) labelled(logits, labels *Tensor) (rows, classes *Tensor) {
	if logits.Dim(-1) == 0 || !slices.Equal(labels.shape, logits.shape[:len(logits.shape)-1]) {
		t.failf("the logits %s must have the dimensions of the labels %s and then at least one class", logits.describe(), labels.describe())
	}
	return t.Contiguous(logits), t.Contiguous(t.indices(labels))
}

// lossGradient returns grad, without dimensions, in the type that x is computed in.
func (t *Scope) lossGradient(grad, x *Tensor) *Tensor {
	if t.check(grad.Err()) && (grad.Len() != 1 || !grad.isScalar() && !grad.dtype.IsFloat()) {
		t.failf("the gradient of a loss is one float, not %s", grad.describe())
	}
	if t.err != nil {
		return invalidTensor(t.err)
	}
	if len(grad.shape) > 0 {
		grad = grad.Reshape()
	}
	return t.as(grad, x.dtype.Wide())
}

// MSE returns the mean of (x-target)^2, for floats of one shape. F16 and BF16 give F32.
func (o Ops) MSE(x, target *Tensor) *Tensor {
	return o.runStored("MSE", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &x, &target)
		residual := t.residual(x, target)
		return o.Mean(t.Into(residual).Mul(residual, residual))
	}, x, target)
}

// MSEBackward returns the gradient of x.
func (o Ops) MSEBackward(grad, x, target *Tensor) *Tensor {
	return o.runStored("MSEBackward", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &x, &target)
		residual := t.residual(x, target)
		scale := t.Mul(t.lossGradient(grad, x), Scalar(2/float64(x.Len())))
		return o.mapElements(t.instance(kernels.MulKernel, x.dtype), x.dtype, residual, scale)
	}, x, target)
}

func (t *Scope) residual(x, target *Tensor) *Tensor {
	t.requireFloats(x.dtype)
	t.requireSameShape(x, target)
	wide := t.commonType(x, target).Wide()
	return t.Sub(t.as(x, wide), t.as(target, wide))
}
