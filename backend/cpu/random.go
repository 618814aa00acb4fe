package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
)

// draw is kernels.Uniform or kernels.Normal for float32.
type draw struct {
	set              *simd.Set
	argsOf           func([]exec.Arg) drawArgs
	shape, streaming func(out []float32, words []uint32, a, b float32)
}

// drawArgs are those of either kernel. A and b are the parameters of its distribution.
type drawArgs struct {
	out, a, b   *exec.Arg
	seed, first int
}

func newUniform(set *simd.Set, element dtype.DType) exec.Runner {
	if element != dtype.F32 || set.Philox == nil {
		return nil
	}
	argsOf := func(list []exec.Arg) drawArgs {
		args := kernels.UniformArgsOf(list, exec.Bits)
		return drawArgs{out: args.Out, a: args.Low, b: args.High, seed: args.Seed, first: args.First}
	}
	return &draw{set, argsOf, set.Uniform, set.Streaming.Uniform}
}

func newNormal(set *simd.Set, element dtype.DType) exec.Runner {
	if element != dtype.F32 || set.Philox == nil {
		return nil
	}
	argsOf := func(list []exec.Arg) drawArgs {
		args := kernels.NormalArgsOf(list, exec.Bits)
		return drawArgs{out: args.Out, a: args.Mean, b: args.Std, seed: args.Seed, first: args.First}
	}
	return &draw{set, argsOf, set.Normal, set.Streaming.Normal}
}

func (d *draw) Split(c *exec.Call, _ int) int { return c.SplitEvenly(d.argsOf(c.Args).out.Len, grain) }

func (d *draw) Run(w *workers.Worker, c *exec.Call, piece int) {
	const tile = 4 * simd.PhiloxStep
	args := d.argsOf(c.Args)
	out, seed, first := exec.Slice[float32](args.out), uint64(args.seed), uint64(args.first)
	a, b := exec.Uniform[float32](args.a), exec.Uniform[float32](args.b)
	words, spare := scratchOf[uint32](w.Scratch())[:tile], scratchOf[float32](w.Scratch())[tile:]
	shape := d.shape
	if d.set.Streams(args.out.Data, 4*len(out)) {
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
