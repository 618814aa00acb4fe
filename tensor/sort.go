package tensor

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
)

// Sort returns the elements in order along an axis, from the smallest up unless descending, and where each was, as
// I64. It is stable in both directions, so equal elements keep their order. NaN is above every number.
func (t *Scope) Sort(x *Tensor, axis int, descending bool) (values, indices *Tensor) {
	return t.runRanking("Sort", x, axis, func(rows *Tensor) (found, places *Tensor) {
		element := comparedType(rows.dtype).Wide()
		if element.Size() == 1 {
			element = dtype.I32
		}
		stored := t.Contiguous(t.as(rows, element))
		found, places = t.Empty(element, rows.shape...), t.Empty(dtype.I64, rows.shape...)
		if t.err == nil && rows.Len() > 0 {
			t.check(t.planner().Sort(ops.Sort{
				Values: found.array(), Indices: places.array(), X: stored.array(), Rows: rowsOf(stored), Descending: descending,
			}))
		}
		return found, places
	})
}

// runRanking is the frame of an operation that gives elements and their places. The body is given x with the axis last,
// and may return the elements in a wider type.
func (t *Scope) runRanking(op string, x *Tensor, axis int, body func(rows *Tensor) (found, places *Tensor)) (values, indices *Tensor) {
	values = Ops{scope: t}.runStored(op, func(*Scope) *Tensor {
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		found, places := body(x.Transpose(d, -1))
		if t.err != nil {
			return nil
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
