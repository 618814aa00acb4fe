package tensor

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
)

// MatMul multiplies matrices as torch.matmul does. The last two dimensions are the matrices,
// and the others are batches, which broadcast. A vector is a row on the left and a column on
// the right. Transposed and sliced operands are used where they lie.
func (o Ops) MatMul(a, b *Tensor) *Tensor {
	return o.runStored("MatMul", func(t *Scope) *Tensor {
		t.autocast(lowPrecision, &a, &b)
		t.requireNumbers(t.commonType(a, b))
		if len(a.shape) == 0 || len(b.shape) == 0 {
			return t.failf("%s and %s must each have a dimension", a.describe(), b.describe())
		}
		left, right := matricesOf(a, false), matricesOf(b, true)
		if left.cols != right.rows {
			return t.failf("cannot multiply %s by %s: rows of %d elements meet columns of %d", a.describe(), b.describe(), left.cols, right.rows)
		}
		var room [MaxRank]int
		batch, ok := broadcastShapes(&room, left.batchShape(), right.batchShape())
		if !ok {
			return t.failf("the batches of %s and %s do not broadcast", a.describe(), b.describe())
		}
		shape := batch
		if len(a.shape) > 1 {
			shape = append(shape, left.rows)
		}
		if len(b.shape) > 1 {
			shape = append(shape, right.cols)
		}

		if a.dtype.IsInteger() && a.dtype.Size() == 2 && t.err == nil { // a product of longer integers has the same low bits
			return o.Cast(t.MatMul(t.Cast(a, dtype.I32), t.Cast(b, dtype.I32)), a.dtype)
		}
		return o.produce(a.dtype, shape, contiguous, func(out *Tensor) error {
			if left.cols == 0 || out.Len() == 0 {
				return t.Copy(out, Scalar(0)).Err()
			}
			left, right := t.evenBatches(left, batch), t.evenBatches(right, batch)
			if t.err != nil {
				return t.err
			}
			return t.planner().Product(ops.Product{
				C: out.twinArray(), A: left.operand(), B: right.operand(),
				Batches: layout.Product(batch), M: left.rows, N: right.cols, K: left.cols,
			})
		})
	}, a, b)
}

// matrices is an operand of a product, with its strides.
type matrices struct {
	x               *Tensor
	rows, cols      int
	batch, row, col int
}

func matricesOf(x *Tensor, vectorIsColumn bool) matrices {
	last := len(x.shape) - 1
	switch {
	case last > 0:
		return matrices{x: x, rows: x.shape[last-1], cols: x.shape[last], row: x.strides[last-1], col: x.strides[last]}
	case vectorIsColumn:
		return matrices{x: x, rows: x.shape[0], cols: 1, row: x.strides[0], col: 1}
	}
	return matrices{x: x, rows: 1, cols: x.shape[0], col: x.strides[0]}
}

func (m *matrices) operand() ops.Matrices {
	return ops.Matrices{Array: m.x.twinArray(), Batch: m.batch, Row: m.row, Col: m.col}
}

func (m *matrices) batchShape() []int { return m.x.shape[:max(len(m.x.shape)-2, 0)] }

// evenBatches sets the one stride that steps through all the batches, copying if there is none.
func (t *Scope) evenBatches(m matrices, batch []int) matrices {
	own := m.batchShape()
	if layout.Product(own) == 1 {
		return m
	}
	var shape, strides [MaxRank]int
	copy(shape[:], batch)
	layout.Broadcast(strides[:], batch, own, m.x.strides)
	if layout.Merge(shape[:len(batch)], [][]int{strides[:]}) == 1 {
		m.batch = strides[0]
		return m
	}
	copy(shape[:], batch)
	m.x = t.Clone(m.x.Expand(append(shape[:len(batch)], m.rows, m.cols)...))
	m.batch, m.row, m.col = m.rows*m.cols, m.cols, 1
	return m
}
