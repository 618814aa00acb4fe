package cpu

import (
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// This file multiplies a few rows, as in decoding, where packing b would cost more than the product. It gives the
// bits that blocks do, so a row's result does not depend on how many rows are multiplied with it.

const (
	// streamWidth is the most columns in a piece. A few rows of sums then fit the second-level cache.
	streamWidth = 4096

	// streamBand is how many contiguous columns are read side by side: enough to overlap their sums, and few enough
	// for the core to prefetch each.
	streamBand = 16
)

// streamer multiplies through [simd.Stream] loops.
type streamer[T kernel.Float] struct {
	loops  *simd.Streams[T]
	worker *workers.Worker
}

func streamerFor[T kernel.Float](loops *simd.Matrix[T], b operand, w *workers.Worker) streamer[T] {
	return streamer[T]{loops.Streams[b.DType], w}
}

func canStream[T kernel.Float](loops *simd.Matrix[T], b operand, terms int) bool {
	streams := loops.Streams[b.DType]
	return streams != nil && (b.col == 1 || b.row == 1 && terms%streams.Step == 0)
}

// streamsB reports whether a product has so few rows that b is best streamed. A small b stays in the cache, where
// tiles take it as it lies.
func (mm *matMul[T]) streamsB(p *product) bool {
	return p.m <= simd.TileRows && canStream(mm.loops, p.b, p.k) && !mm.isDirect(p.b, p.k)
}

// streamsA is streamsB for few columns, as in a matrix times a vector. The transpose of the product is computed.
func (mm *matMul[T]) streamsA(p *product) bool {
	return p.n <= simd.TileRows/2 && p.m >= simd.StreamColumns && canStream(mm.loops, p.a.transposed(), p.k)
}

// add adds a*b to the sums. Its columns are a multiple of simd.StreamColumns.
func (s streamer[T]) add(sums, a block[T], b operand, rows, terms, cols int) {
	const run = 64 << 10 // elements between yields
	size, storedSize := sizeOf[T](), b.DType.Size()
	_, _ = sums.data[(rows-1)*sums.row+cols-1], a.data[(rows-1)*a.row+terms-1]
	kernel.Bound(b.from(terms-1, cols-1).offset, b.Len)
	if b.col == 1 {
		step := max(run/cols&^3, 4)
		for term := 0; term < terms; term += step {
			s.loops.ByRows[rows-1](&sums.data[0], &a.data[term], (*byte)(b.from(term, 0).address()),
				min(step, terms-term), cols, sums.row*size, a.row*size, b.row*storedSize)
			s.worker.Yield()
		}
		return
	}
	for col := 0; col < cols; col += streamBand {
		s.loops.ByColumns[rows-1](&sums.data[col], &a.data[0], (*byte)(b.from(0, col).address()),
			terms, min(streamBand, cols-col), sums.row*size, a.row*size, b.col*storedSize)
	}
}

// stream computes c = a*b.
func (mm *matMul[T]) stream(w *workers.Worker, c, a, b operand, rows, cols, terms int) {
	const longest = 32 << 10 // terms of a that are staged at once
	if cols == 0 {
		return
	}
	scratch := scratchOf[T](w.Scratch())
	room := rows * cols
	totals, sums := block[T]{scratch[:room], cols, 1}, block[T]{scratch[room : 2*room], cols, 1}
	staging := blockWork[T]{matMul: mm, staged: scratch[2*room:][:rows*longest], spare: scratch[2*room+rows*longest:]}
	clear(scratch[:2*room])
	s := streamerFor(mm.loops, b, w)
	width := cols
	if b.col != 1 {
		width = streamBand
	}
	for start := 0; start < terms; start += longest {
		depth := min(longest, terms-start)
		left := staging.contiguous(a.from(0, start), rows, depth)
		for col := 0; col < cols; col += width {
			n := min(width, cols-col)
			for term := 0; term < depth; term += blockDepth {
				to := sums
				if start+term == 0 {
					to = totals
				}
				s.add(to.from(0, col), left.from(0, term), b.from(start+term, col), rows, min(blockDepth, depth-term), n)
				if start+term > 0 {
					moveSums(totals.from(0, col), sums.from(0, col), rows, n)
				}
			}
			if col%(4*streamBand) == 0 {
				w.Yield()
			}
		}
	}
	mm.store(c, totals, rows, cols)
}

// moveSums adds sums to the totals, and leaves them zero.
func moveSums[T kernel.Float](totals, sums block[T], rows, cols int) {
	for row := range rows {
		from, to := sums.data[row*sums.row:][:cols], totals.data[row*totals.row:][:cols]
		for i, sum := range from {
			to[i] += sum
		}
		clear(from)
	}
}

// contiguous returns a with contiguous rows, where it lies or staged.
func (bw *blockWork[T]) contiguous(a operand, rows, terms int) block[T] {
	if !a.DType.IsHalf() && a.col == 1 {
		return inPlace[T](a)
	}
	bw.gather(bw.staged, terms, a, rows, terms)
	return block[T]{bw.staged, terms, 1}
}

// store copies sums into c, and narrows them if c is stored narrow.
func (mm *matMul[T]) store(c operand, sums block[T], rows, cols int) {
	run := cols
	if c.col != 1 {
		run = 1
	}
	for row := range rows {
		for col := 0; col < cols; col += run {
			from, to := sums.from(row, col).data[:run], c.from(row, col)
			if c.DType.IsHalf() {
				mm.halves.Narrow(to.address(), asFloat32(from), c.DType)
			} else {
				copy(inPlace[T](to).data, from)
			}
		}
	}
}
