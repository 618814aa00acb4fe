package tensor

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
)

// TopK returns the k largest elements along an axis, from the largest down, and where they are, as I64.
// NaN is above every number, and the earlier of two equals comes first.
func (t *Scope) TopK(x *Tensor, axis, k int) (values, indices *Tensor) {
	return t.rank("TopK", true, x, axis, k)
}

// BottomK is [Scope.TopK] for the smallest elements, from the smallest up.
func (t *Scope) BottomK(x *Tensor, axis, k int) (values, indices *Tensor) {
	return t.rank("BottomK", false, x, axis, k)
}

func (t *Scope) rank(op string, largest bool, x *Tensor, axis, k int) (values, indices *Tensor) {
	values = Ops{scope: t}.runStored(op, func(*Scope) *Tensor {
		t.requireNumbers(x.dtype)
		d, err := resolveAxis(axis, len(x.shape))
		if t.check(err) && (k < 0 || k > x.shape[d]) {
			t.failf("axis %d of %s does not have %d elements", axis, x.describe(), k)
		}
		if t.err != nil {
			return nil
		}
		rows := t.Contiguous(t.as(x.Transpose(d, -1), x.dtype.Wide()))
		if t.err != nil {
			return nil
		}
		shape := append(append(make([]int, 0, MaxRank), rows.shape[:len(x.shape)-1]...), k)
		found, places := t.Empty(rows.dtype, shape...), t.Empty(dtype.I64, shape...)
		if t.err == nil {
			t.check(t.planner().TopK(ops.TopK{
				Values: found.array(), Indices: places.array(), X: rows.array(), Rows: rowsOf(rows), K: k, Largest: largest,
			}))
		}
		found, places = t.Contiguous(t.as(found.Transpose(d, -1), x.dtype)), t.Contiguous(places.Transpose(d, -1))
		if t.err == nil { // an operation frees all but one result, unless the scope does not own it
			indices = places
			t.disown(places)
			indices.owns = true
		}
		return found
	}, x)
	if indices == nil {
		return values, values // both are invalid
	}
	return values, t.own(indices, nil)
}
