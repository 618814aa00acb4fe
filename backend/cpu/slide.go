package cpu

import (
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
)

// This file convolves a group that has few outputs, as when each channel has its own filter. The rows of the matrix
// that a block would hold are then read from the signal itself, each a dilation further on.

const (
	slideWidth = 1024    // steps, whose sums stay in the first-level cache
	slideReach = 8 << 10 // the most elements from a filter's first tap to its last
)

func (t *conv1D[T]) suitsSliding(v *convolution) bool {
	return t.wide != nil && v.Stride == 1 && v.Outputs <= simd.TileRows && v.Taps > 1 && v.Dilation <= slideReach/v.Taps
}

func (t *conv1D[T]) slide(w *workers.Worker, v *convolution, p *patch) {
	scratch, size, width := scratchOf[T](w.Scratch()), t.size(), roundUp(p.steps, 16)
	sums := block[T]{carve(&scratch, p.rows*width), width, 1}
	if v.Bias.Len > 0 {
		t.fillRows(sums, operand{v.Bias, p.channel, 0, 1}, p.rows, width, scratch)
	} else {
		clear(sums.data)
	}

	// The window is what the steps meet of one input, with the padding.
	first, length := p.step-v.Padding, width+(v.Taps-1)*v.Dilation
	begin := min(max(-first, 0), length)
	end := max(min(v.Length-first, length), begin)
	window := block[T]{carve(&scratch, length+16), 0, 1}
	clear(window.data[:begin])
	for input := range v.Inputs {
		if begin < end {
			t.gather(window.from(0, begin), operand{v.X, (p.input+input)*v.Length + first + begin, 0, 1}, 1, end-begin, nil)
		}
		clear(window.data[end:length])
		depth := v.Inputs * v.Taps
		filters := t.contiguous(operand{v.Weight, p.channel*depth + input*v.Taps, depth, 1}, p.rows, v.Taps, scratch)
		t.wide.ByRows[p.rows-1](&sums.data[0], filters.first, window.bytes(), v.Taps, width, width*size, filters.row, v.Dilation*size)
		if (input+1)*v.Taps/blockDepth > input*v.Taps/blockDepth {
			w.Yield()
		}
	}
	t.store(p.out, sums, p.rows, p.steps, scratch)
}
