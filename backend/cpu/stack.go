package cpu

import (
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// This file multiplies small matrices, for which setting up a block would cost more than the product. It widens, turns
// and narrows a stack of them at once, and calls each tile for one matrix after another.

// stackSpan is the most elements that a stack spans. All three then stay in the first-level cache.
var stackSpan = tSmall

func isSmall(p *product) bool {
	return max(p.a.span(p.m, p.k), p.b.span(p.k, p.n), p.m*p.n, p.m*p.k, p.k*p.n) <= stackSpan
}

// stack is matrices that are a stride apart.
type stack[T kernel.Float] struct {
	block[T]
	batch int
}

// multiplyStacks computes count matrices of the batch.
func (mm *multiplier[T]) multiplyStacks(w *workers.Worker, p *product, first, count int) {
	height := max(stackSpan/max(p.aBatch, p.bBatch, p.a.span(p.m, p.k), p.b.span(p.k, p.n), p.k*p.n, p.m*p.n), 1)
	for batch := first; batch < first+count; batch += height {
		scratch := scratchOf[T](w.Scratch())
		part, matrices := p.part(batch, 0, 0, p.m, p.n), min(height, first+count-batch)
		a := mm.widenStack(part.a, p.aBatch, (matrices-1)*p.aBatch+p.a.span(p.m, p.k), &scratch)
		b := mm.widenStack(part.b, p.bBatch, (matrices-1)*p.bBatch+p.b.span(p.k, p.n), &scratch)
		if b.col != 1 {
			b = mm.sideBySide(b, matrices, p.k, p.n, &scratch)
		}
		c := stack[T]{block[T]{scratch, p.n, 1}, p.m * p.n}
		if !p.c.DType.IsHalf() {
			c.block = inPlace[T](part.c)
		}
		mm.tileStacks(c, a, b, matrices, p)
		if p.c.DType.IsHalf() {
			mm.narrow(part.c, asFloat32(c.data[:matrices*c.batch]))
		}
	}
}

// widenStack returns a stack where it lies, or else widens all that it spans.
func (mm *multiplier[T]) widenStack(o operand, batch, span int, scratch *[]T) stack[T] {
	kernel.Bound(o.offset+span-1, o.Len)
	if !o.DType.IsHalf() {
		return stack[T]{inPlace[T](o), batch}
	}
	wide := block[T]{*scratch, o.row, o.col} // what follows it may be read
	carve(scratch, span)
	mm.gather(wide, operand{o.Arg, o.offset, 0, 1}, 1, span, nil)
	return stack[T]{wide, batch}
}

// sideBySide copies the matrices of a stack into one wide matrix, whose rows are contiguous.
func (mm *multiplier[T]) sideBySide(b stack[T], matrices, rows, cols int, scratch *[]T) stack[T] {
	runs, run := matrices, cols
	if b.batch == cols*b.col { // they are side by side already
		runs, run = 1, matrices*cols
	}
	width := roundUp(matrices*cols+7, 16)
	wide := block[T]{carve(scratch, roundUp(rows, 8)*width), width, 1}
	for i := range runs {
		from, to := b.data[i*b.batch:], wide.from(0, i*cols)
		turned := 0
		if b.row == 1 {
			// The padding is read from the columns that follow, of which the last matrix may have too few.
			turned = min(run, ((len(from)-roundUp(rows, 8))/max(b.col, 1)+1)&^7)
		}
		if turned > 0 {
			mm.transposePadded(to, block[T]{from, b.col, 1}, turned, rows)
		}
		if turned = max(turned, 0); turned < run {
			copyElements(to.data[turned:], from[turned*b.col:], width, b.row, b.col, rows, run-turned)
		}
	}
	return stack[T]{wide, cols}
}

func (mm *multiplier[T]) tileStacks(c, a, b stack[T], matrices int, p *product) {
	size, lanes, groups := mm.size(), mm.loops.Lanes, ceilDiv(p.m, simd.TileRows)
	cRow, aRow, aCol, bRow := c.row*size, a.row*size, a.col*size, b.row*size
	_ = c.data[matrices*c.batch-1]
	for col, width := 0, lanes*len(mm.loops.Tiles[0]); col < p.n; col += width {
		cols := min(width, p.n-col)
		vectors := ceilDiv(cols, lanes)
		for group := range groups {
			top, end := group*p.m/groups, (group+1)*p.m/groups
			tile, edge := mm.loops.Tiles[end-top-1][vectors-1], mm.loops.Edges[end-top-1][vectors-1]
			to, left, right := c.from(top, col).data, a.from(top, 0).data, b.data[col:]
			for i := range matrices {
				if cols == vectors*lanes {
					tile(&to[i*c.batch], &left[i*a.batch], &right[i*b.batch], p.k, cRow, aRow, aCol, bRow, false)
				} else {
					edge(&to[i*c.batch], &left[i*a.batch], &right[i*b.batch], p.k, cols, cRow, aRow, aCol, bRow, false)
				}
			}
		}
	}
}
