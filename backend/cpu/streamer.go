package cpu

import (
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// streamer multiplies through [simd.Stream] loops, for attention.
type streamer[T kernel.Float] struct {
	loops  *simd.Streams[T]
	worker *workers.Worker
}

func streamerFor[T kernel.Float](loops *simd.Matrix[T], b operand, w *workers.Worker) streamer[T] {
	return streamer[T]{loops.Streams[b.DType], w}
}

func canStream[T kernel.Float](loops *simd.Matrix[T], b operand, terms int) bool {
	streams := loops.Streams[b.DType]
	return streams != nil && (b.col == 1 || b.row == 1 && terms >= streams.Step)
}

// add adds a*b to the sums. Its columns are a multiple of simd.StreamColumns.
func (s streamer[T]) add(sums, a block[T], b operand, rows, terms, cols int) {
	_, _ = sums.data[(rows-1)*sums.row+cols-1], a.data[(rows-1)*a.row+terms-1]
	kernel.Bound(b.from(terms-1, cols-1).offset, b.Len)
	size, loop, stride := sizeOf[T](), s.loops.ByRows[rows-1], b.row
	if b.col != 1 {
		loop, stride = s.loops.ByColumns[rows-1], b.col
	}
	loop(&sums.data[0], &a.data[0], (*byte)(b.address()), terms, cols, sums.row*size, a.row*size, stride*b.DType.Size())
	s.worker.Yield()
}
