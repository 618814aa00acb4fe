package cpu

import (
	"math"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

// shortRow is the widest row that is cheaper in plain Go than the calls of the vector loops would be. The
// exponentials of such rows are taken together, in one call.
const shortRow = 24

// band is count rows of one width, from the row that it embeds.
type band struct {
	row
	count, width int
}

func (b band) all(arg int) []float32 {
	return exec.Slice[float32](&b.Args[arg])[b.index*b.width:][:b.count*b.width]
}

// each gives every row of an argument less its peak, the exponentials of those, and their sum. They are scratch memory.
func (b band) each(arg int, do func(r row, shifted, powers []float32, sum float32)) {
	x, scratch := b.all(arg), scratchOf[float32](b.worker.Scratch())
	shifted, powers := scratch[:len(x)], scratch[len(x):2*len(x)]
	for at := 0; at < len(x); at += b.width {
		from, to := x[at:][:b.width], shifted[at:][:b.width]
		peak := peakOf(from)
		for i, v := range from {
			to[i] = v - peak
		}
	}
	b.set.ExpSum(powers, shifted, 0)
	for r, at := b.row, 0; at < len(x); r.index, at = r.index+1, at+b.width {
		var sum float32
		for _, power := range powers[at:][:b.width] {
			sum += power
		}
		do(r, shifted[at:][:b.width], powers[at:][:b.width], sum)
	}
}

// peakOf compares as integers, which needs no test for NaN. It may pass over one.
func peakOf(x []float32) float32 {
	ordered := func(bits int32) int32 { return bits ^ bits>>31&math.MaxInt32 } // its own inverse
	peak := int32(math.MinInt32)
	for _, v := range x {
		peak = max(peak, ordered(int32(math.Float32bits(v))))
	}
	return math.Float32frombits(uint32(ordered(peak)))
}

func softmaxBand(b band) {
	logarithm := b.Args[3].Int() != 0
	b.each(1, func(r row, shifted, powers []float32, sum float32) {
		if logarithm {
			simd.Generic.Affine(r.of(0, b.width), shifted, -kernel.Log(sum), 1)
		} else {
			simd.Generic.Affine(r.of(0, b.width), powers, 0, 1/sum)
		}
	})
}

func crossEntropyBand(b band) {
	b.each(1, func(r row, shifted, _ []float32, sum float32) {
		r.of(0, 1)[0] = kernel.Log(sum) - shifted[r.label(2, b.width)]
	})
}

func crossEntropyBackwardBand(b band) {
	scale := exec.Slice[float32](&b.Args[1])[0] / float32(b.Count)
	b.each(2, func(r row, _, powers []float32, sum float32) {
		out, label := r.of(0, b.width), r.label(3, b.width)
		simd.Generic.Affine(out, powers, 0, scale/sum)
		out[label] = (powers[label]/sum - 1) * scale
	})
}
