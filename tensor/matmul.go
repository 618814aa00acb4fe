package tensor

import (
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
)

// MatMul multiplies matrices as torch.matmul does. The last two dimensions are the matrices,
// and the others are batches, which broadcast. A vector is a row on the left and a column on
// the right. Transposed and sliced operands are used where they lie.
//
// The operands have one type, or one is F32 and the other a 16-bit float, which gives F32. A product of
// 16-bit floats keeps its F32 sums if [Scope.Into] gives it a destination of that type.
func (o Ops) MatMul(a, b *Tensor) *Tensor { return o.matMul(a, b, o.dst.DType()) }

// productType returns the type of the product of a and b, for a destination of a type, or 0 for none.
func (t *Scope) productType(a, b *Tensor, destination dtype.DType) dtype.DType {
	switch {
	case a.dtype == dtype.F32 && b.dtype.IsHalf(), a.dtype.IsHalf() && b.dtype == dtype.F32:
		return dtype.F32
	case a.dtype.IsHalf() && b.dtype == a.dtype && destination == dtype.F32:
		return dtype.F32
	}
	return t.commonType(a, b)
}

func (o Ops) matMul(a, b *Tensor, destination dtype.DType) *Tensor {
	return o.runStored("MatMul", func(t *Scope) *Tensor {
		t.autocast(lowPrecision, &a, &b)
		element := t.productType(a, b, destination)
		t.requireNumbers(element)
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
		return o.produce(element, shape, contiguous, func(out *Tensor) error {
			if left.cols == 0 || out.Len() == 0 {
				return t.Copy(out, Scalar(0)).Err()
			}
			return t.multiply(out, left, right, batch)
		})
	}, a, b)
}

// multiply fills out, which is contiguous and begins with the dimensions of the batch. If the operands need large
// copies, it takes a few of their matrices at a time.
func (t *Scope) multiply(out *Tensor, left, right matrices, batch []int) error {
	copied := left.stepThrough(batch) + right.stepThrough(batch)
	if most := pieceBytes / out.dtype.Size() / max(copied, 1); copied > 0 && layout.Product(batch) > most {
		return t.multiplyInPieces(out, left, right, slices.Clone(batch), most)
	}
	left, right = t.evenBatches(left, batch), t.evenBatches(right, batch)
	if t.err != nil {
		return t.err
	}
	return t.planner().Product(ops.Product{
		C: out.twinArray(), A: left.operand(), B: right.operand(),
		Batches: layout.Product(batch), M: left.rows, N: right.cols, K: left.cols,
	})
}

// multiplyInPieces cuts along the outermost axis, whose pieces of out are contiguous, for the most matrices that may
// be copied at once. It overwrites batch.
func (t *Scope) multiplyInPieces(out *Tensor, left, right matrices, batch []int, most int) error {
	d := slices.IndexFunc(batch, func(n int) bool { return n > 1 })
	c := cut{axis: d, size: batch[d], step: max(most/layout.Product(batch[d+1:]), 1)}
	t.eachPiece(c, func(p piece) *Tensor {
		batch[d] = p.end - p.begin
		t.check(t.multiply(p.of(out), left.part(p, len(batch)), right.part(p, len(batch)), batch))
		return nil
	})
	return t.err
}

// matrices is an operand of a product, with its strides.
type matrices struct {
	x               *Tensor
	rows, cols      int
	batch, row, col int
	uneven          bool // no one stride steps through the batches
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

// part returns the matrices for a piece of a batch that has so many dimensions.
func (m *matrices) part(p piece, dimensions int) matrices {
	own, part := m.batchShape(), *m
	p.axis -= dimensions - len(own)
	if p.axis >= 0 && own[p.axis] > 1 {
		part.x = p.of(m.x)
	}
	return part
}

// stepThrough sets the one stride that steps through all the batches. If there is none, it returns how many elements
// must be copied for each batch.
func (m *matrices) stepThrough(batch []int) (copied int) {
	m.batch, m.uneven = 0, false
	own := m.batchShape()
	if layout.Product(own) == 1 {
		return 0
	}
	var shape, strides [MaxRank]int
	copy(shape[:], batch)
	layout.Broadcast(strides[:], batch, own, m.x.strides)
	if layout.Merge(shape[:len(batch)], [][]int{strides[:]}) == 1 {
		m.batch = strides[0]
		return 0
	}
	m.uneven = true
	return m.rows * m.cols
}

// evenBatches copies the matrices if no one stride steps through them.
func (t *Scope) evenBatches(m matrices, batch []int) matrices {
	if !m.uneven {
		return m
	}
	var shape [MaxRank]int
	copy(shape[:], batch)
	m.x = t.Clone(m.x.Expand(append(shape[:len(batch)], m.rows, m.cols)...))
	m.batch, m.row, m.col = m.rows*m.cols, m.cols, 1
	return m
}
