package tensor

import "github.com/accel/accel/internal/ops"

// Softmax returns e^x scaled to sum to 1 along an axis.
func (o Ops) Softmax(x *Tensor, axis int) *Tensor { return o.softmax("Softmax", false, x, axis) }

// LogSoftmax returns the logarithm of Softmax, without losing small values.
func (o Ops) LogSoftmax(x *Tensor, axis int) *Tensor { return o.softmax("LogSoftmax", true, x, axis) }

func (o Ops) softmax(op string, logarithm bool, x *Tensor, axis int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &x)
		t.requireFloats(x.dtype)
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		if columns := ops.AxisOf(x.shape, d); t.planner().TakesColumns(columns) {
			stored := t.Contiguous(x)
			return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
				return t.planner().ColumnSoftmax(ops.ColumnSoftmax{Out: out.array(), X: stored.array(), Axis: columns, Logarithm: logarithm})
			})
		}
		if d != len(x.shape)-1 {
			return o.Clone(t.softmax(op, logarithm, x.Transpose(d, -1), -1).Transpose(d, -1))
		}
		rows := t.Contiguous(x)
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.planner().Softmax(ops.Softmax{Out: out.array(), X: rows.array(), Rows: rowsOf(x), Logarithm: logarithm})
		})
	}, x)
}

// SoftmaxBackward takes the output y.
func (o Ops) SoftmaxBackward(grad, y *Tensor, axis int) *Tensor {
	return o.softmaxBackward("SoftmaxBackward", false, grad, y, axis)
}

// LogSoftmaxBackward takes the output y.
func (o Ops) LogSoftmaxBackward(grad, y *Tensor, axis int) *Tensor {
	return o.softmaxBackward("LogSoftmaxBackward", true, grad, y, axis)
}

func (o Ops) softmaxBackward(op string, logarithm bool, grad, y *Tensor, axis int) *Tensor {
	return o.runStored(op, func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &grad, &y)
		t.requireFloats(t.commonType(grad, y))
		t.requireSameShape(grad, y)
		d, err := resolveAxis(axis, len(y.shape))
		if !t.check(err) {
			return nil
		}
		if d != len(y.shape)-1 {
			return o.Clone(t.softmaxBackward(op, logarithm, grad.Transpose(d, -1), y.Transpose(d, -1), -1).Transpose(d, -1))
		}
		gradRows, rows := t.Contiguous(grad), t.Contiguous(y)
		return o.produce(y.dtype, y.shape, contiguous, func(out *Tensor) error {
			return t.planner().SoftmaxBackward(ops.SoftmaxBackward{
				Out: out.array(), Grad: gradRows.array(), Y: rows.array(), Rows: rowsOf(y), Logarithm: logarithm,
			})
		})
	}, grad, y)
}

// MaskedSoftmax is [Ops.Softmax] under a mask, which broadcasts to x. One of Bool is true where a score takes
// part. One of floats, of x's type or the type that x is computed in, is added to the scores. A run that has no score
// left gives zeros, not NaN.
func (o Ops) MaskedSoftmax(x, mask *Tensor, axis int) *Tensor {
	return o.runStored("MaskedSoftmax", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &x)
		t.requireFloats(x.dtype)
		t.checkMask(mask, x.dtype, x.shape)
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		if d != len(x.shape)-1 {
			return o.Clone(t.MaskedSoftmax(x.Transpose(d, -1), mask.Expand(x.shape...).Transpose(d, -1), -1).Transpose(d, -1))
		}
		rows, stack := t.Contiguous(x), t.maskFor(x, mask, x.shape)
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.planner().MaskedSoftmax(ops.MaskedSoftmax{
				Out: out.array(), X: rows.array(), Mask: stack,
				Rows: rowsOf(x), Heads: fromEnd(x.shape, 3), HeadRows: fromEnd(x.shape, 2),
			})
		})
	}, x, mask)
}

// rowsOf returns the runs along x's last axis.
func rowsOf(x *Tensor) ops.Rows {
	width := x.Dim(-1)
	return ops.Rows{Count: x.Len() / max(width, 1), Width: width}
}
