package tensor

import (
	"slices"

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
	return t.runRanking(op, x, axis, func(rows *Tensor) (found, places *Tensor) {
		t.requireNumbers(x.dtype)
		if k < 0 || k > rows.Dim(-1) {
			t.failf("axis %d of %s does not have %d elements", axis, x.describe(), k)
		}
		found, places = t.rankResults(rows, k)
		t.rankRows(found, places, rows, largest)
		return found, places
	})
}

// rankResults returns room for k elements of each row, in the type that they are computed in, and for their places.
func (t *Scope) rankResults(rows *Tensor, k int) (found, places *Tensor) {
	shape := append(append(make([]int, 0, MaxRank), rows.shape[:len(rows.shape)-1]...), k)
	return t.Empty(comparedType(rows.dtype).Wide(), shape...), t.Empty(dtype.I64, shape...)
}

// rankRows fills found and places along the last axis.
func (t *Scope) rankRows(found, places, rows *Tensor, largest bool) {
	if t.err != nil {
		return
	}
	wide, k := found.dtype, found.Dim(-1)
	if most := pieceBytes / wide.Size(); rows.Len() > most && (rows.dtype != wide || !rows.IsContiguous()) {
		// Pieces of the outermost axis have contiguous results.
		d := slices.IndexFunc(rows.shape, func(n int) bool { return n > 1 })
		c := cut{axis: d, size: rows.shape[d], step: max(most/(rows.Len()/rows.shape[d]), 1)}
		switch {
		case d < len(rows.shape)-1:
			t.eachPiece(c, func(p piece) *Tensor {
				t.rankRows(p.of(found), p.of(places), p.of(rows), largest)
				return nil
			})
			return
		case k <= c.step/8:
			t.rankLongRow(found, places, rows, largest, c)
			return
		}
	}
	stored := t.Contiguous(t.as(rows, wide))
	if t.err == nil {
		t.check(t.planner().TopK(ops.TopK{
			Values: found.array(), Indices: places.array(), X: stored.array(), Rows: rowsOf(stored), K: k, Largest: largest,
		}))
	}
}

// rankLongRow ranks the best of each piece of a single row.
func (t *Scope) rankLongRow(found, places, row *Tensor, largest bool, c cut) {
	k := found.Dim(-1)
	best, origins := t.rankResults(row, c.size/c.step*k+min(c.size%c.step, k))
	t.eachPiece(c, func(p piece) *Tensor {
		first := p.begin / c.step * k
		own := piece{c.axis, first, first + min(k, p.end-p.begin)}
		t.rankRows(own.of(best), own.of(origins), p.of(row), largest)
		return t.Into(own.of(origins)).Add(own.of(origins), Scalar(p.begin))
	})
	t.rankRows(found, places, best, largest)
	t.Copy(places, t.Gather(origins, c.axis, places))
}
