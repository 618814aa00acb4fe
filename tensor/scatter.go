package tensor

import (
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/internal/ops/kernels"
)

// Embedding looks up rows of a matrix. The result has the index's dimensions, and then a row's.
func (o Ops) Embedding(table, index *Tensor) *Tensor {
	return o.runStored("Embedding", func(t *Scope) *Tensor {
		if len(table.shape) != 2 {
			return t.failf("the table %s is not a matrix", table.describe())
		}
		return o.IndexSelect(table, 0, index)
	}, table, index)
}

// ScatterAdd returns x with src added where index says along an axis, as torch.scatter_add does: for axis 1,
// src[i][j] is added to result[i][index[i][j]]. The three have one rank. The index is no larger than src,
// nor than x along the other axes. To add whole rows, [Tensor.Expand] an index, which is not copied.
//
// Terms that meet are added in the order of the index, so the result is the same on every run and device.
// t.Into(x) adds in place.
func (o Ops) ScatterAdd(x *Tensor, axis int, index, src *Tensor) *Tensor {
	return o.runStored("ScatterAdd", func(t *Scope) *Tensor {
		t.autocast(widest, &x, &src)
		t.requireNumbers(t.commonType(x, src))
		d, err := resolveAxis(axis, len(x.shape))
		t.check(err)
		fits := len(index.shape) == len(x.shape) && len(src.shape) == len(x.shape)
		for other, n := range index.shape {
			fits = fits && n <= src.shape[other] && (other == d || n <= x.shape[other])
		}
		if !fits {
			t.failf("the index %s must fit the source %s, and %s along the axes other than %d", index.describe(), src.describe(), x.describe(), axis)
		}
		if t.err != nil {
			return nil
		}
		return o.produce(x.dtype, x.shape, anyLayout, func(out *Tensor) error {
			if sharesMemory(out, src) || sharesMemory(out, index) {
				return accel.ErrOverlap
			}
			if out != x {
				t.Copy(out, x)
			}
			return t.scatterAdd(corner(out, index.shape, d), d, index, corner(src, index.shape, -1))
		})
	}, x, index, src)
}

// corner returns the start of x that has a shape, except that it leaves one axis whole.
func corner(x *Tensor, shape []int, whole int) *Tensor {
	for d, n := range shape {
		if d != whole && n < x.shape[d] {
			x = x.Slice(d, 0, n)
		}
	}
	return x
}

// scatterAdd takes an index of src's shape, which is also dst's along the axes other than d.
func (t *Scope) scatterAdd(dst *Tensor, d int, index, src *Tensor) error {
	twin := kernels.Twin(dst.dtype)
	dst, src = dst.viewAs(twin), src.viewAs(twin)
	wide, picks := comparedType(twin).Wide(), index.shape[d]
	if c, large := cutOf(dst, d, wide.Size()); large && (dst.dtype != wide || !dst.IsContiguous()) {
		t.eachPiece(c, func(p piece) *Tensor {
			t.check(t.scatterAdd(p.of(dst), d, p.of(index), p.of(src)))
			return nil
		})
		return t.err
	}
	distinct := withoutRepeats(index)
	shared := distinct.Len() == picks && distinct.shape[d] == picks
	if shared {
		index = distinct
	}
	sums, terms, places := t.Contiguous(t.as(dst, wide)), t.Contiguous(t.as(src, wide)), t.Contiguous(t.indices(index))
	if t.err != nil || slices.Contains(src.shape, 0) {
		return t.err
	}
	err := t.planner().ScatterAdd(ops.ScatterAdd{
		Out: sums.array(), Src: terms.array(), Index: places.array(), Axis: ops.AxisOf(dst.shape, d), Picks: picks, Shared: shared,
	})
	if err == nil && sums != dst {
		err = t.Copy(dst, sums).Err()
	}
	return err
}
