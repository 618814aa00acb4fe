package tensor

import (
	"cmp"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
)

// CumSum returns the running sums along an axis: element i is the sum of those up to and including i. Integers and
// Bool give I64. A long axis is summed in blocks, in an order that depends only on the shape.
func (o Ops) CumSum(x *Tensor, axis int) *Tensor {
	return o.runStored("CumSum", func(t *Scope) *Tensor {
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		element := dtype.I64
		if x.dtype.IsFloat() {
			element = cmp.Or(t.autocastType(fullPrecision, x), x.dtype)
		}
		terms := t.Contiguous(t.as(x, element.Wide()))
		if element.IsHalf() {
			return o.Cast(t.CumSum(terms, d), element)
		}
		return o.produce(element, x.shape, contiguous, func(out *Tensor) error {
			if x.Len() == 0 {
				return nil
			}
			return t.planner().CumSum(ops.CumSum{Out: out.array(), X: terms.array(), Axis: ops.AxisOf(x.shape, d)})
		})
	}, x)
}
