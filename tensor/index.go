package tensor

import (
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops"
)

// Indices are integers of any type, from 0. One that is out of range is a fault: it is
// reported, with its value, when the result is read or the stream synchronised.

// Gather picks elements along an axis, as torch.gather does: for axis 1, result[i][j] is
// x[i][index[i][j]]. The index has x's rank, and is no larger along the other axes.
func (o Ops) Gather(x *Tensor, axis int, index *Tensor) *Tensor {
	return o.runStored("Gather", func(t *Scope) *Tensor {
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		source := x
		for other, n := range x.shape {
			if len(index.shape) != len(x.shape) || other != d && index.shape[other] > n {
				return t.failf("the index %s does not fit %s along the axes other than %d", index.describe(), x.describe(), axis)
			}
			if other != d && index.shape[other] < n {
				source = source.Slice(other, 0, index.shape[other])
			}
		}
		source, picks := t.Contiguous(source), t.indices(index)
		return o.produce(x.dtype, index.shape, anyLayout, func(out *Tensor) error {
			return t.planner().Gather(ops.Gather{
				Out: out.array(), Index: picks.array(), X: source.array(), Axis: ops.AxisOf(source.shape, d), Picks: index.shape[d],
			})
		})
	}, x, index)
}

// IndexSelect picks whole slices along an axis, whose place the index's dimensions take.
// With axis 0 it looks up rows, as for a batch or an embedding.
func (o Ops) IndexSelect(x *Tensor, axis int, index *Tensor) *Tensor {
	return o.runStored("IndexSelect", func(t *Scope) *Tensor {
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		shape := slices.Replace(append(make([]int, 0, 2*MaxRank), x.shape...), d, d+1, index.shape...)
		source, picks := t.Contiguous(x), t.Contiguous(t.indices(index))
		return o.produce(x.dtype, shape, anyLayout, func(out *Tensor) error {
			return t.planner().IndexSelect(ops.IndexSelect{Out: out.array(), Index: picks.array(), X: source.array(), Axis: ops.AxisOf(x.shape, d)})
		})
	}, x, index)
}

func (t *Scope) indices(index *Tensor) *Tensor {
	if !index.dtype.IsInteger() {
		return t.failf("indices must be integers, not %s", index.describe())
	}
	return t.as(index, dtype.I64)
}
