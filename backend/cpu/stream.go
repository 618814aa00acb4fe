package cpu

import (
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// This file multiplies a few rows, as in decoding, where packing b would cost more than the product. It reads b once,
// where it lies.

const (
	// streamWidth is the most columns in a piece. A few rows of sums then fit the second-level cache.
	streamWidth = 4096

	// streamBand is the multiple of columns in a piece.
	streamBand = 16

	// streamRun is the elements of b between yields.
	streamRun = 128 << 10
)

// stream computes a piece byRows or byColumns.
func (mm *multiplier[T]) stream(w *workers.Worker, p *product, method method) {
	kernel.Bound(p.a.from(p.m-1, p.k-1).offset, p.a.Len)
	kernel.Bound(p.b.from(p.k-1, p.n-1).offset, p.b.Len)
	scratch, width := scratchOf[T](w.Scratch()), roundUp(p.n, streamBand)
	if width%256 == 0 {
		width += streamBand // rows a power of two apart would share their sets of the cache
	}
	sums := block[T]{carve(&scratch, p.m*width), width, 1}
	clear(sums.data)
	if method == byRows {
		mm.streamRows(w, p, sums, scratch)
	} else {
		mm.streamColumns(w, p, sums, scratch)
	}
	mm.store(p.c, sums, p.m, p.n, scratch)
}

// streamRows adds each result's terms in order, and blockDepth at a time, as tiles do.
func (mm *multiplier[T]) streamRows(w *workers.Worker, p *product, totals block[T], scratch []T) {
	size, loop, run := mm.size(), mm.streamsFor(p.b).ByRows[p.m-1], roundUp(ceilDiv(streamRun, p.n), 8)
	later := block[T]{carve(&scratch, len(totals.data)), totals.row, 1}
	for start := 0; start < p.k; start += blockDepth {
		sums, depth := totals, min(blockDepth, p.k-start)
		if start > 0 {
			sums = later
			clear(sums.data)
		}
		a := mm.contiguous(p.a.from(0, start), p.m, depth, scratch)
		for term := 0; term < depth; term += run {
			if start+term > 0 {
				w.Yield()
			}
			b := (*byte)(p.b.from(start+term, 0).address())
			loop(&sums.data[0], a.from(0, term).first, b, min(run, depth-term), p.n, sums.row*size, a.row, p.b.row*p.b.DType.Size())
		}
		if start > 0 {
			scratch[0] = 1 // the sums are added as one more term
			mm.wide.ByRows[0](&totals.data[0], &scratch[0], sums.bytes(), 1, len(sums.data), 0, 0, 0)
		}
	}
}

// streamColumns takes so many terms at a time that a tile's rows of a stay in the first-level cache.
func (mm *multiplier[T]) streamColumns(w *workers.Worker, p *product, sums block[T], scratch []T) {
	const cached = 24 << 10 // bytes of a
	loops, termSize := &mm.streamsFor(p.b).ByColumns, mm.size()
	isPaired := mm.pairs != nil && p.a.col == 1 && p.k >= simd.PairStep
	if isPaired {
		loops, termSize = any(&mm.pairs.ByColumns).(*[simd.TileRows]simd.Stream[T]), 2
	}
	runs := runsOf(p.m)
	step := roundUp(ceilDiv(p.k, ceilDiv(p.k*termSize*runs[0].height, cached)), simd.PairStep)
	for start, sinceYield := 0, 0; start < p.k; {
		depth := step
		if p.k-start < step+simd.PairStep { // or too few would be left
			depth = p.k - start
		}
		a := factors[T]{(*T)(p.a.from(0, start).address()), p.a.row * termSize, termSize}
		if !isPaired {
			a = mm.contiguous(p.a.from(0, start), p.m, depth, scratch)
		}
		band := 4 * streamBand * ceilDiv(256, depth) // which stays in the second-level cache for each group of rows
		for col := 0; col < p.n; col += band {
			b, cols := (*byte)(p.b.from(start, col).address()), min(band, p.n-col)
			for _, r := range runs {
				for group := range r.groups {
					top := r.top + group*r.height
					loops[r.height-1](&sums.data[top*sums.row+col], a.from(top, 0).first, b,
						depth, cols, sums.row*mm.size(), a.row, p.b.col*p.b.DType.Size())
				}
			}
			sinceYield += depth * cols
			if sinceYield >= streamRun {
				w.Yield()
				sinceYield = 0
			}
		}
		start += depth
	}
}

// contiguous returns a with contiguous rows, where it lies or staged.
func (mm *multiplier[T]) contiguous(a operand, rows, terms int, scratch []T) factors[T] {
	if !a.DType.IsHalf() && a.col == 1 {
		return factorsOf(inPlace[T](a))
	}
	width := roundUp(terms, 16)
	staged := block[T]{carve(&scratch, roundUp(rows, 8)*width), width, 1}
	mm.gather(staged, a, rows, terms, scratch)
	return factorsOf(staged)
}
