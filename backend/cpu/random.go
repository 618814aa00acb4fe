package cpu

import (
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
)

// draw is kernels.Uniform or kernels.Normal for float32.
type draw struct {
	set              *simd.Set
	shape, streaming func(out []float32, words []uint32, a, b float32)
}

func (d *draw) Split(c *exec.Call, _ int) int { return c.SplitEvenly(c.Args[0].Len, grain) }

func (d *draw) Run(w *workers.Worker, c *exec.Call, piece int) {
	const tile = 4 * simd.PhiloxStep
	out, seed, first := exec.Slice[float32](&c.Args[0]), c.Args[1].Bits, c.Args[2].Bits
	a, b := c.Args[3].Float32(), c.Args[4].Float32()
	words, spare := scratchOf[uint32](w.Scratch())[:tile], scratchOf[float32](w.Scratch())[tile:]
	shape := d.shape
	if d.set.Streams(c.Args[0].Data, 4*len(out)) {
		shape = d.streaming
		defer d.set.Fence()
	}
	begin, end := c.Piece(len(out), piece)
	for ; begin < end; begin += tile {
		n := min(tile, end-begin)
		padded := ceilDiv(n, simd.PhiloxStep) * simd.PhiloxStep
		d.set.Philox(words[:padded], seed, first+uint64(begin/4))
		if n == padded {
			shape(out[begin:begin+n], words, a, b)
		} else {
			d.shape(spare[:padded], words, a, b)
			copy(out[begin:end], spare)
		}
	}
}
