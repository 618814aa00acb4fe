package cpu

import (
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// This file multiplies small matrices, for which setting up a block would cost more than the product. It widens, turns
// and narrows a stack of them at once, and calls each tile for one matrix after another.

// stackSpan is the most elements that a stack spans. All three then stay in the first-level cache.
const stackSpan = 4096

// largest returns the elements that the largest of the three matrices spans, or would if it were contiguous.
func (p *product) largest() int {
	return max(p.a.span(p.m, p.k), p.b.span(p.k, p.n), p.m*p.n, p.m*p.k, p.k*p.n)
}

func (p *product) isSmall() bool { return p.largest() <= stackSpan }

// slices returns a batch of products, each of a few of the rows.
func (p *product) slices(rows int) product {
	return product{a: p.a, b: p.b, c: p.c, m: rows, n: p.n, k: p.k, aBatch: rows * p.a.row}
}

// isThin reports whether a stack holds several slices of a tile's rows.
func (p *product) isThin() bool {
	several := p.slices(8 * simd.TileRows)
	return p.m > several.m && p.n <= 32 && several.largest() <= stackSpan/2
}

// multiplyThin computes a piece of a product that is thin.
func (mm *multiplier[T]) multiplyThin(w *workers.Worker, p *product) {
	whole, rest := p.slices(simd.TileRows), p.m%simd.TileRows
	mm.multiplyStacks(w, &whole, 0, p.m/simd.TileRows)
	if rest > 0 {
		last := p.part(0, p.m-rest, 0, rest, p.n)
		mm.multiplyStacks(w, &last, 0, 1)
	}
}

// stack is matrices that are a stride apart.
type stack[T kernel.Float] struct {
	block[T]
	batch int
}

// multiplyStacks computes count matrices of the batch.
func (mm *multiplier[T]) multiplyStacks(w *workers.Worker, p *product, first, count int) {
	stride := max(p.aBatch, p.bBatch, p.m*p.n)
	if p.bBatch > 0 { // matrices that overlap are parted when they are turned
		stride = max(stride, p.k*p.n)
	}
	height := max(stackSpan/stride, 1)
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
	switch b.batch {
	case 0:
		runs = 1
	case cols * b.col: // they are side by side already
		runs, run = 1, matrices*cols
	}
	width := roundUp(runs*run+7, 16)
	wide := block[T]{carve(scratch, roundUp(rows, 8)*width), width, 1}
	for i := range runs {
		from, to := b.data[i*b.batch:], wide.from(0, i*cols)
		turned := 0
		if b.row == 1 {
			// The padding is read from the columns that follow, of which the last matrix may have too few.
			turned = min(run, ((len(from)-roundUp(rows, 8))/max(b.col, 1)+1)&^7)
			turned = max(turned, 0)
		}
		if turned > 0 {
			mm.transposePadded(to, block[T]{from, b.col, 1}, turned, rows)
		}
		if turned < run {
			copyElements(to.data[turned:], from[turned*b.col:], width, b.row, b.col, rows, run-turned)
		}
	}
	return stack[T]{wide, min(b.batch, 1) * cols}
}

// tileStacks computes c = a*b for so many matrices of the product's sizes.
func (mm *multiplier[T]) tileStacks(c, a, b stack[T], matrices int, p *product) {
	size, groups, last := mm.size(), ceilDiv(p.m, simd.TileRows), matrices-1
	_ = c.data[last*c.batch+(p.m-1)*c.row+p.n-1]
	_ = a.data[last*a.batch+(p.m-1)*a.row+(p.k-1)*a.col]
	_ = b.data[last*b.batch+(p.k-1)*b.row+p.n-1]
	for col, width := 0, mm.loops.Lanes*len(mm.loops.Edges[0]); col < p.n; col += width {
		cols := min(width, p.n-col)
		vectors := ceilDiv(cols, mm.loops.Lanes)
		for group, top := 0, 0; group < groups; group++ {
			rows := (p.m - top) / (groups - group)
			mm.loops.Edges[rows-1][vectors-1](&c.data[top*c.row+col], &a.data[top*a.row], &b.data[col], p.k, cols,
				c.row*size, a.row*size, a.col*size, b.row*size, matrices, c.batch*size, a.batch*size, b.batch*size, false)
			top += rows
		}
	}
}
