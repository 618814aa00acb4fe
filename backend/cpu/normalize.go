package cpu

import (
	"math"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// standardise brings x to mean 0 and variance 1, in out, and returns the factor that did so. What rounding keeps out of
// the mean is taken off in a second step, as the portable kernel does.
func (r row) standardise(out, x []float32, epsilon float32) (scale float32) {
	const farthest = 0x1p100 // a smaller centre can be taken from any float32 without overflow
	centre := r.sum(x) / float32(len(x))
	if !(kernel.Abs(centre) < farthest) {
		return normaliseWide(out, x, wideMean(x), epsilon)
	}
	r.affine(out, x, -centre, 1)
	rest := r.sum(out) / float32(len(x))
	variance := r.deviation(out, rest)/float32(len(x)) + epsilon
	if kernels.NormFactor(variance, 0) != 1 {
		return normaliseWide(out, out, wideMean(out), epsilon)
	}
	scale = 1 / kernel.Sqrt(variance)
	r.affine(out, out, -rest, scale)
	return scale
}

func wideMean(x []float32) float64 {
	var sum float64
	for _, v := range x {
		sum += float64(v)
	}
	return sum / float64(len(x))
}

// normaliseWide divides x-centre by its root mean square, in out, and returns the factor that did so. It is for a row
// whose squares float32 cannot hold.
func normaliseWide(out, x []float32, centre float64, epsilon float32) float32 {
	var squares float64
	for _, v := range x {
		deviation := float64(v) - centre
		squares += deviation * deviation
	}
	scale := 1 / math.Sqrt(squares/float64(len(x))+float64(epsilon))
	for i, v := range x {
		out[i] = float32((float64(v) - centre) * scale)
	}
	return float32(scale)
}

func layerNormRows(b band) {
	args := kernels.LayerNormArgsOf(b.args, exec.Bits)
	for r := range b.rows {
		out, x, spare := r.widened(args.Out, args.X, args.Width)
		r.standardise(out, x, exec.Uniform[float32](args.Epsilon))
		if args.Weight.Len > 0 {
			r.mul(out, out, r.floats(args.Weight).get(0, args.Width, spare))
		}
		if args.Bias.Len > 0 {
			r.add(out, out, r.floats(args.Bias).get(0, args.Width, spare))
		}
		r.floats(args.Out).put(r.index*args.Width, out)
	}
}

func layerNormBackwardRows(b band) {
	args := kernels.LayerNormBackwardArgsOf(b.args, exec.Bits)
	for r := range b.rows {
		out, grad, x := r.of(args.Out, args.Width), r.of(args.Grad, args.Width), r.of(args.X, args.Width)
		scale := r.standardise(out, x, exec.Uniform[float32](args.Epsilon))
		r.affine(out, out, 0, -r.dot(grad, out)/float32(args.Width))
		r.add(out, out, grad)
		r.affine(out, out, -r.sum(grad)/float32(args.Width), scale)
	}
}

func rmsNormRows(b band) {
	args := kernels.RMSNormArgsOf(b.args, exec.Bits)
	epsilon := exec.Uniform[float32](args.Epsilon)
	for r := range b.rows {
		out, x, spare := r.widened(args.Out, args.X, args.Width)
		meanSquare := r.dot(x, x)/float32(args.Width) + epsilon
		if kernels.NormFactor(meanSquare, 0) == 1 {
			r.affine(out, x, 0, 1/kernel.Sqrt(meanSquare))
		} else {
			normaliseWide(out, x, 0, epsilon)
		}
		if args.Weight.Len > 0 {
			r.mul(out, out, r.floats(args.Weight).get(0, args.Width, spare))
		}
		r.floats(args.Out).put(r.index*args.Width, out)
	}
}
