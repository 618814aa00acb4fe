package cpu

import (
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

func softmaxRows(b band) {
	args := kernels.SoftmaxArgsOf(b.args, exec.Bits)
	for r := range b.rows {
		out, x, spare := r.widened(args.Out, args.X, args.Width)
		work := out
		if spare != nil {
			work = spare[:args.Width]
		}
		peak := r.peak(x)
		sum := r.expSum(work, x, -peak)
		if args.Logarithm {
			r.affine(work, x, -peak, 1)
			r.affine(out, work, -kernel.Log(sum), 1)
		} else {
			r.affine(out, work, 0, 1/sum)
		}
		r.floats(args.Out).put(r.index*args.Width, out)
	}
}

func softmaxBackwardRows(b band) {
	args := kernels.SoftmaxBackwardArgsOf(b.args, exec.Bits)
	for r := range b.rows {
		out, grad, y := r.of(args.Out, args.Width), r.of(args.Grad, args.Width), r.of(args.Y, args.Width)
		if args.Logarithm {
			r.expSum(out, y, 0)
			r.affine(out, out, 0, -r.sum(grad))
			r.add(out, out, grad)
		} else {
			r.affine(out, grad, -r.dot(grad, y), 1)
			r.mul(out, out, y)
		}
	}
}

func maskedSoftmaxRows(b band) {
	args := kernels.MaskedSoftmaxArgsOf(b.args, exec.Bits)
	m := maskOf(args.Keep, args.Bias, strides{args.MaskBatch, args.MaskHead, args.MaskRow})
	for r := range b.rows {
		head, within := r.index/args.Rows, r.index%args.Rows // the head counts on through the batches
		out, x, _ := r.widened(args.Out, args.X, args.Width)
		x = m.apply(r, out, x, head/args.Heads*m.batch+head%args.Heads*m.head+within*m.row)
		sum := r.expSum(out, x, -finiteShift(r.peak(x)))
		r.affine(out, out, 0, reciprocal(sum))
		r.floats(args.Out).put(r.index*args.Width, out)
	}
}

func crossEntropyRows(b band) {
	args := kernels.CrossEntropyArgsOf(b.args, exec.Bits)
	room := arenaOf(b.first.worker)
	unused := room.take(grain)
	for r := range b.rows {
		logits := r.floats(args.Logits).get(r.index*args.Width, args.Width, room)
		peak, sum := r.peak(logits), float32(0)
		r.inRuns(len(logits), func(begin, end int) { sum += r.set.ExpSum(unused[:end-begin], logits[begin:end], -peak) })
		r.of(args.Losses, 1)[0] = kernel.Log(sum) - (logits[r.label(args.Labels, args.Width)] - peak)
	}
}

func crossEntropyBackwardRows(b band) {
	args := kernels.CrossEntropyBackwardArgsOf(b.args, exec.Bits)
	scale := exec.Slice[float32](args.Grad)[0] / float32(args.Labels.Len)
	for r := range b.rows {
		out, logits, _ := r.widened(args.Out, args.Logits, args.Width)
		label := r.label(args.Labels, args.Width)
		sum := r.expSum(out, logits, -r.peak(logits))
		right := (out[label]/sum - 1) * scale
		r.affine(out, out, 0, scale/sum)
		out[label] = right
		r.floats(args.Out).put(r.index*args.Width, out)
	}
}
