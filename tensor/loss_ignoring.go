package tensor

import "github.com/accel/accel/internal/ops"

// CrossEntropyIgnoring is [Ops.CrossEntropy] without the rows whose label is ignored, as PyTorch's ignore_index has it.
// That label may be any number, such as -100. The mean is over the rows that count, and is NaN if none does.
func (o Ops) CrossEntropyIgnoring(logits, labels *Tensor, ignored int) *Tensor {
	return o.runStored("CrossEntropyIgnoring", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &logits)
		t.requireFloats(logits.dtype)
		rows, classes := t.labelled(logits, labels)
		counted, classes := t.withoutLabel(classes, ignored)
		losses := t.produce(logits.dtype.Wide(), labels.shape, contiguous, func(out *Tensor) error {
			return t.planner().CrossEntropy(ops.CrossEntropy{Losses: out.array(), Logits: rows.array(), Labels: classes.array(), Rows: rowsOf(logits)})
		})
		total := t.Sum(t.Into(losses).Where(counted, losses, Scalar(0)))
		return o.Div(total, t.Cast(t.Sum(counted), logits.dtype.Wide()))
	}, logits, labels)
}

// CrossEntropyIgnoringBackward returns the gradient of the logits, which is zero in each row that is ignored.
func (o Ops) CrossEntropyIgnoringBackward(grad, logits, labels *Tensor, ignored int) *Tensor {
	return o.runStored("CrossEntropyIgnoringBackward", func(t *Scope) *Tensor {
		t.autocast(fullPrecision, &logits)
		t.requireFloats(logits.dtype)
		rows, classes := t.labelled(logits, labels)
		counted, classes := t.withoutLabel(classes, ignored)

		// The gradient of a mean over every row is scaled up to that of a mean over those that count.
		share := t.Div(t.Cast(t.Sum(counted), logits.dtype.Wide()), Scalar(labels.Len()))
		all := o.CrossEntropyBackward(t.Div(t.lossGradient(grad, logits), share), rows, classes)
		if t.err != nil {
			return nil
		}
		return t.Into(all).Where(counted.Unsqueeze(-1), all, Scalar(0))
	}, logits, labels)
}

// withoutLabel returns where the labels, which are I64, count, and a copy that has class 0 in place of the others.
func (t *Scope) withoutLabel(labels *Tensor, ignored int) (counted, classes *Tensor) {
	counted = t.NotEqual(labels, Scalar(ignored))
	return counted, t.Where(counted, labels, Scalar(0))
}
