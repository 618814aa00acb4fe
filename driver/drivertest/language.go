package drivertest

import (
	"math"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// These cases hold kernels against themselves, called as plain Go.
var languageCases = []testCase{
	{"language/tables", func(t *trial) {
		const count = 300
		codes, levels, words := make([]int32, count), make([]float32, count), make([]int64, count)
		for i := range codes {
			codes[i] = int32(i * 37)
			levels[i], words[i] = testkernels.Decode(codes[i])
		}
		t.do(func(s *tensor.Scope) {
			gotLevels, gotWords := s.Empty(dtype.F32, count), s.Empty(dtype.I64, count)
			t.ok(s.Launch(testkernels.DecodeKernel, []int{count}, gotLevels.Arg(), gotWords.Arg(), tensor.Upload(s, codes).Arg()))
			same(t, "floats from a table", must(tensor.Read[float32](t.ctx, t.s, gotLevels)), levels)
			same(t, "integers from tables", must(tensor.Read[int64](t.ctx, t.s, gotWords)), words)
		})
	}},

	{"language/bits", func(t *trial) {
		const count = 500
		blocks, floats, words := noise(3*count, 7), make([]float32, count), make([]int32, count)
		for i := range count {
			floats[i], words[i] = testkernels.Unpack(kernel.Index(i), blocks)
		}
		t.do(func(s *tensor.Scope) {
			gotFloats, gotWords := s.Empty(dtype.F32, count), s.Empty(dtype.I32, count)
			launch := func(blocks []uint8) {
				t.ok(s.Launch(testkernels.UnpackKernel, []int{count}, gotFloats.Arg(), gotWords.Arg(), tensor.Upload(s, blocks).Arg()))
			}
			launch(blocks)
			same(t, "scaled bytes", must(tensor.Read[float32](t.ctx, t.s, gotFloats)), floats)
			same(t, "mixed bits", must(tensor.Read[int32](t.ctx, t.s, gotWords)), words)
			launch(blocks[1:])
			t.fails(t.s.Synchronize(t.ctx), accel.ErrFault, "language.go:", "slice bound 3", "from 0 to 2")
		})
	}},

	{"language/float-atomics/f32", floatAtomics[float32]},
	{"language/float-atomics/f64", floatAtomics[float64]},

	{"language/index", func(t *trial) {
		for _, shape := range [][]int{{3, 5, 37}, {9, 1, 1}, {2, 70, 3}} {
			var want []int64
			at := kernel.Index3{Depth: shape[0], Height: shape[1], Width: shape[2]}
			for i := range shape[0] * shape[1] * shape[2] {
				at.Z, at.Y, at.X = i/at.Width/at.Height, i/at.Width%at.Height, i%at.Width
				want = append(want, testkernels.Locate(at))
			}
			b := t.alloc(t.s, 8*len(want))
			t.ok(t.s.Launch(testkernels.LocateKernel, shape, accel.Array(b, dtype.I64)))
			same(t, "coordinates", download[int64](t, t.s, b), want)
		}
	}},

	{"language/random", func(t *trial) {
		const count = 333
		generator, twin := accel.NewGenerator(5), accel.NewGenerator(5)
		words, floats := t.alloc(t.s, 4*count), t.alloc(t.s, 4*count)
		draw := func(s *accel.Stream) error {
			return s.Launch(testkernels.DrawKernel, []int{count}, accel.Array(words, dtype.I32), accel.Array(floats, dtype.F32), accel.Random(generator))
		}
		g := must(t.s.Capture(accel.GraphOptions{}, draw))
		defer g.Close()
		replay := func(s *accel.Stream) error { return s.Replay(g) }
		for _, queue := range []func(*accel.Stream) error{draw, replay, replay, draw} {
			t.ok(queue(t.s))
			random, wantWords, wantFloats := twin.Random(), make([]int32, count), make([]float32, count)
			for i := range count {
				wantWords[i], wantFloats[i] = testkernels.Draw(kernel.Index(i), random)
			}
			same(t, "words", download[int32](t, t.s, words), wantWords)
			same(t, "floats", download[float32](t, t.s, floats), wantFloats)
		}
	}},

	{"language/collectives", func(t *trial) {
		collectives(t, testkernels.Combine64Kernel.For(dtype.F32), testkernels.Combine64[float32])
		collectives(t, testkernels.Combine64Kernel.For(dtype.I64), testkernels.Combine64[int64])
		collectives(t, testkernels.Combine21Kernel, testkernels.Combine21)
	}},
}

func floatAtomics[T kernel.Float](t *trial) {
	element, limits := dtype.Of[T](), t.dev.Limits()
	if !t.dev.Supports(element) || limits != (accel.Limits{}) && (!limits.Atomics32 || element == dtype.F64 && !limits.Atomics64) {
		t.skip("the device lacks atomics on " + element.String())
	}
	x := make([]T, 3001)
	for i := range x {
		x[i] = T(i*i%1999 - 700)
	}
	angles := t.alloc(t.s, len(x)*element.Size())
	least, greatest, sum := upload(t, t.s, []T{0}), upload(t, t.s, []T{0, 0}), upload(t, t.s, []T{0})
	t.ok(t.s.Launch(testkernels.ExtremesKernel.For(element), []int{len(x)}, accel.Array(angles, element), accel.Array(upload(t, t.s, x), element),
		accel.Array(least, element), accel.Array(greatest, element), accel.Array(sum, element)))
	var total T // of whole numbers, and so exact in any order
	for i, got := range download[T](t, t.s, angles) {
		total += x[i]
		want := math.Atan(float64(x[i]))
		t.require(math.Abs(float64(got)-want) <= 1e-6*math.Abs(want), "the angle of %v is %v, want %v", x[i], got, want)
	}
	same(t, "the least", download[T](t, t.s, least), []T{slices.Min(x)})
	same(t, "the greatest", download[T](t, t.s, greatest), []T{0, slices.Max(x)})
	same(t, "the sum", download[T](t, t.s, sum), []T{total})
}

// collectives takes floats of many magnitudes, whose sums show the order that they were added in.
func collectives[T float32 | int64](t *trial, k *kernel.Kernel, plain func(g kernel.Group, figures, x []T)) {
	const groups = 9
	x, figures := make([]T, groups*k.GroupSize()), make([]T, 4*groups)
	for i, b := range noise(len(x), 3) {
		x[i] = T(math.Ldexp(float64(b)-120.3, i*7%36))
	}
	onDevice, gotFigures := upload(t, t.s, x), upload(t, t.s, figures)
	t.ok(t.s.Launch(k, []int{groups}, accel.Array(gotFigures, dtype.Of[T]()), accel.Array(onDevice, dtype.Of[T]())))
	for index := range groups {
		plain(kernel.Group{Index: index, Count: groups, Size: k.GroupSize()}, figures, x)
	}
	same(t, k.String()+"'s sums and extremes", download[T](t, t.s, gotFigures), figures)
	same(t, k.String()+"'s scan", download[T](t, t.s, onDevice), x)
}
