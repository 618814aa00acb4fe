package tensor

import (
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops"
)

// IndexCopy returns x with whole slices along an axis replaced, as torch.index_copy does: for axis 0, row index[i] of
// the result is row i of src. The index is a vector, and src has x's shape with the index's length along the axis.
//
// Of the slices that name one place the last wins, on every run and device. t.Into(x) copies in place, and touches no
// other slice of a contiguous x, as suits a cache of keys and values.
func (o Ops) IndexCopy(x *Tensor, axis int, index, src *Tensor) *Tensor {
	return o.runStored("IndexCopy", func(t *Scope) *Tensor {
		t.autocast(widest, &x, &src)
		t.commonType(x, src)
		d, err := resolveAxis(axis, len(x.shape))
		if !t.check(err) {
			return nil
		}
		if len(index.shape) != 1 || src.Dim(d) != index.Len() || !agreeBesides(d, x.shape, src.shape) {
			return t.failf("the source %s must be like %s, with a slice along axis %d for each element of the vector %s",
				src.describe(), x.describe(), axis, index.describe())
		}
		source, places := t.Contiguous(src), t.Contiguous(t.indices(index))
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			if sharesMemory(out, source) || sharesMemory(out, places) {
				return accel.ErrOverlap
			}
			if out != x {
				t.Copy(out, x)
			}
			if t.err != nil || src.Len() == 0 {
				return t.err
			}
			return t.planner().IndexCopy(ops.IndexCopy{Out: out.array(), Src: source.array(), Index: places.array(), Axis: ops.AxisOf(x.shape, d)})
		})
	}, x, index, src)
}

// agreeBesides reports whether two shapes are the same along every axis but d.
func agreeBesides(d int, a, b []int) bool {
	return len(a) == len(b) && slices.Equal(a[:d], b[:d]) && slices.Equal(a[d+1:], b[d+1:])
}
