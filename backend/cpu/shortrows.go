package cpu

import (
	"math"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// shortRow is the widest row that is cheaper in plain Go than the calls of the vector loops would be. The
// exponentials of such rows are taken together, in one call.
const shortRow = 24

// exponentials gives every row of an argument less its peak, the exponentials of those, and their sum. They are
// scratch memory.
func (b band) exponentials(arg *exec.Arg, width int, do func(r row, shifted, powers []float32, sum float32)) {
	x := exec.Slice[float32](arg)[b.first.index*width:][:b.count*width]
	scratch := scratchOf[float32](b.first.worker.Scratch())
	shifted, powers := scratch[:len(x)], scratch[len(x):2*len(x)]
	for at := 0; at < len(x); at += width {
		from, to := x[at:][:width], shifted[at:][:width]
		peak := peakOf(from)
		for i, v := range from {
			to[i] = v - peak
		}
	}
	b.first.set.ExpSum(powers, shifted, 0)
	for r, at := b.first, 0; at < len(x); r.index, at = r.index+1, at+width {
		var sum float32
		for _, power := range powers[at:][:width] {
			sum += power
		}
		do(r, shifted[at:][:width], powers[at:][:width], sum)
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

func softmaxShortRows(b band) {
	args := kernels.SoftmaxArgsOf(b.args, exec.Bits)
	b.exponentials(args.X, args.Width, func(r row, shifted, powers []float32, sum float32) {
		if args.Logarithm {
			simd.Generic.Affine(r.of(args.Out, args.Width), shifted, -kernel.Log(sum), 1)
		} else {
			simd.Generic.Affine(r.of(args.Out, args.Width), powers, 0, 1/sum)
		}
	})
}

func crossEntropyShortRows(b band) {
	args := kernels.CrossEntropyArgsOf(b.args, exec.Bits)
	b.exponentials(args.Logits, args.Width, func(r row, shifted, _ []float32, sum float32) {
		r.of(args.Losses, 1)[0] = kernel.Log(sum) - shifted[r.label(args.Labels, args.Width)]
	})
}

func crossEntropyBackwardShortRows(b band) {
	args := kernels.CrossEntropyBackwardArgsOf(b.args, exec.Bits)
	scale := exec.Slice[float32](args.Grad)[0] / float32(args.Labels.Len)
	b.exponentials(args.Logits, args.Width, func(r row, _, powers []float32, sum float32) {
		out, label := r.of(args.Out, args.Width), r.label(args.Labels, args.Width)
		simd.Generic.Affine(out, powers, 0, scale/sum)
		out[label] = (powers[label]/sum - 1) * scale
	})
}
