package tensor

import (
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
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
		if isCheaperInPlace(source, index.Len()) {
			return o.pickAt(source, d, t.offsetsOf(source, d, index), 1)
		}
		source, picks := t.Contiguous(source), t.indices(index)
		return o.produce(x.dtype, index.shape, anyLayout, func(out *Tensor) error {
			return t.planner().Gather(ops.Gather{
				Out: out.twinArray(), Index: picks.array(), X: source.twinArray(), Axis: ops.AxisOf(source.shape, d), Picks: index.shape[d],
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
		if count, err := layout.Count(shape); err == nil && isCheaperInPlace(x, count) {
			offsets := t.offsetsOf(x, d, index)
			for range x.shape[d+1:] {
				offsets = offsets.Unsqueeze(-1)
			}
			return o.pickAt(x, d, offsets, len(index.shape))
		}
		source, picks := t.Contiguous(x), t.Contiguous(t.indices(index))
		return o.produce(x.dtype, shape, anyLayout, func(out *Tensor) error {
			return t.planner().IndexSelect(ops.IndexSelect{Out: out.twinArray(), Index: picks.array(), X: source.twinArray(), Axis: ops.AxisOf(x.shape, d)})
		})
	}, x, index)
}

// isCheaperInPlace reports whether the offsets of so many elements of x take much less memory
// than a contiguous copy of x would.
func isCheaperInPlace(x *Tensor, count int) bool {
	const (
		smallCopy   = 256 << 10 // is quicker than the launches that make the offsets
		offsetBytes = 32        // twice those of two I64
	)
	bytes := x.Len() * x.dtype.Size()
	return bytes > smallCopy && count > 0 && !x.IsContiguous() && count < bytes/offsetBytes
}

// offsetsOf returns how far each index goes into x along axis d.
func (t *Scope) offsetsOf(x *Tensor, d int, index *Tensor) *Tensor {
	// To be checked, each is looked up among as many bytes as the axis is long. What it finds does not matter.
	var bytes *Tensor
	if x.strides[d] > 0 {
		bytes = newContiguous(x.buffer, dtype.U8, x.offset*x.dtype.Size(), x.shape[d:d+1])
	} else {
		bytes = t.Empty(dtype.U8, x.shape[d])
	}
	index = t.indices(index)
	zeros := t.Cast(t.Mul(t.IndexSelect(bytes, 0, index), Scalar(0)), dtype.I64)
	return t.Add(t.Mul(index, Scalar(x.strides[d])), zeros)
}

// pickAt returns the elements of x that have those offsets along axis d, and any along the others. In the result, so
// many dimensions take the place of d.
func (o Ops) pickAt(x *Tensor, d int, offsets *Tensor, dimensions int) *Tensor {
	t := o.scope
	for other, n := range x.shape {
		if other == d {
			continue
		}
		after := len(x.shape) - 1 - other
		if other < d {
			after += dimensions - 1
		}
		shape := append([]int{n}, slices.Repeat([]int{1}, after)...)
		offsets = t.Add(offsets, t.Arange(dtype.I64, 0, float64(x.strides[other]), n).Reshape(shape...))
	}
	span := newContiguous(x.buffer, x.dtype, x.offset, []int{layout.Extent(x.shape, x.strides)})
	return o.IndexSelect(span, 0, offsets)
}

func (t *Scope) indices(index *Tensor) *Tensor {
	if !index.dtype.IsInteger() {
		return t.failf("indices must be integers, not %s", index.describe())
	}
	return t.as(index, dtype.I64)
}
