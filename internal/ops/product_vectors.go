package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// lines is an operand of a product as lines of terms: the rows of the left one, or the columns of the right.
type lines struct {
	*Matrices
	count      int
	line, term int // the strides; one that is never taken counts as 1
}

func (d *Product) lines() (left, right lines) {
	of := func(m *Matrices, count, line, term int) lines {
		if count == 1 {
			line = 1
		}
		if d.K == 1 {
			term = 1
		}
		return lines{m, count, line, term}
	}
	return of(&d.A, d.M, d.A.Row, d.A.Col), of(&d.B, d.N, d.B.Col, d.B.Row)
}

// panelStride returns the stride that is not 1, and whether the one that is goes along the terms.
func (l lines) panelStride() (stride int, alongTerms bool) {
	if l.term == 1 {
		return l.line, true
	}
	return l.term, false
}

func (l lines) isContiguous() bool { return l.term == 1 || l.line == 1 }

// vectorProduct sees a product as its larger operand times the few lines of the other.
type vectorProduct struct {
	*Product
	matrix, vectors          lines
	lineStride, vectorStride int // in the result
}

func (d *Product) asVectors() vectorProduct {
	left, right := d.lines()
	if d.M < d.N {
		return vectorProduct{Product: d, matrix: right, vectors: left, lineStride: 1, vectorStride: d.N}
	}
	return vectorProduct{Product: d, matrix: left, vectors: right, lineStride: d.N, vectorStride: 1}
}

func (v *vectorProduct) stripes(lines int) int {
	return v.Batches * v.vectors.count * ceilDiv(v.matrix.count, lines)
}

// matVec takes a kernel with the arguments of [kernels.MatVec].
func (p Planner) matVec(v *vectorProduct, family kernel.Family, run int) error {
	element, stripes := v.storedType(), v.stripes(kernels.MatVecLines)
	runs := ceilDiv(v.K, run)
	return p.inRuns(&v.C, runs, func(sums Array) error {
		args := kernels.MatVecArgs[accel.Arg]{
			Batches: v.Batches, Lines: v.matrix.count, Vectors: v.vectors.count, K: v.K, Run: run,
			ABatch: v.matrix.Batch, ALine: v.matrix.line, XBatch: v.vectors.Batch, XVector: v.vectors.line,
			CLine: v.lineStride, CVector: v.vectorStride,
		}
		args.C, args.CWide = sums.pair(element)
		args.A, args.AWide = v.matrix.pair(element)
		args.X, args.XWide = v.vectors.pair(element)
		list := args.List(value)
		return p.launch(family.For(element), runs*stripes, list[:])
	})
}

// vecMat takes a kernel with the arguments of [kernels.VecMat], each of whose groups takes so many lines.
func (p Planner) vecMat(v *vectorProduct, family kernel.Family, each, run int) error {
	element, stripes := v.storedType(), v.stripes(each)
	runs := ceilDiv(v.K, run)
	return p.inRuns(&v.C, runs, func(sums Array) error {
		args := kernels.VecMatArgs[accel.Arg]{
			Batches: v.Batches, Lines: v.matrix.count, Vectors: v.vectors.count, K: v.K, Run: run,
			ABatch: v.matrix.Batch, ATerm: v.matrix.term, XBatch: v.vectors.Batch, XVector: v.vectors.line, XTerm: v.vectors.term,
			CLine: v.lineStride, CVector: v.vectorStride,
		}
		args.C, args.CWide = sums.pair(element)
		args.A, args.AWide = v.matrix.pair(element)
		args.X, args.XWide = v.vectors.pair(element)
		list := args.List(value)
		return p.launch(family.For(element), runs*stripes, list[:])
	})
}
