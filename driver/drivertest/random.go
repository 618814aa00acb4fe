package drivertest

import (
	"fmt"
	"math"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// The draws start just below a carry into the counter's second word.
const (
	drawSeed  = 0xfedc_ba98_7654_3210
	drawFirst = 1<<32 - 7
)

// word returns word i of the draw, from the cipher alone.
func word(i int) uint32 {
	var block [4]uint32
	block[0], block[1], block[2], block[3] = kernels.Philox(drawSeed, drawFirst+uint64(i/4), 0)
	return block[i%4]
}

func unit(i int) float64 { return float64(word(i)>>8) / (1 << 24) }

func pair(i int) uint64 { return uint64(word(2*i))<<32 | uint64(word(2*i+1)) }

// checkDraw compares draws of several lengths with a formula for element i. One is longer than
// any device has threads.
func checkDraw(t *trial, element dtype.DType, tolerance float64, draw func(s *tensor.Scope, x *tensor.Tensor) *tensor.Tensor, want func(i int) float64) {
	if !t.dev.Supports(element) {
		return
	}
	for _, count := range []int{1, 6, 1023, kernel.Select(element == dtype.F32, 300_001, 5000)} {
		g, wanted := accel.NewGenerator(drawSeed), make([]float64, count)
		t.ok(g.SetOffset(4 * drawFirst))
		for i := range wanted {
			wanted[i] = want(i)
		}
		t.do(func(s *tensor.Scope) {
			s.UseGenerator(g)
			got := must(tensor.ReadBytes(t.ctx, t.s, draw(s, s.Empty(element, count))))
			near(t, fmt.Sprintf("%d of %s", count, element), decode(element, got), wanted, tolerance)
		})
	}
}

var randomCases = []testCase{
	{"random/uniform", func(t *trial) {
		draw := func(s *tensor.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Uniform(x, -1, 2) }
		checkDraw(t, dtype.F64, 0, draw, func(i int) float64 { return float64(float64(pair(i)>>11)/(1<<53)*3) - 1 })
		for _, element := range []dtype.DType{dtype.F32, dtype.F16, dtype.BF16} {
			checkDraw(t, element, 0, draw, func(i int) float64 {
				x := float64(float32(float32(unit(i))*3) - 1)
				if element != dtype.F32 {
					x = decode(element, encode(element, []float64{x}))[0]
				}
				return kernel.Select(x == 2, -1, x)
			})
		}
	}},

	{"random/normal", func(t *trial) {
		draw := func(s *tensor.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Normal(x, 1, 0.5) }
		boxMuller := func(unit func(int) float64) func(int) float64 {
			return func(i int) float64 {
				sin, cos := math.Sincos(2 * math.Pi * unit(i|1))
				return 1 + 0.5*math.Sqrt(-2*math.Log(1-unit(i&^1)))*kernel.Select(i%2 == 0, cos, sin)
			}
		}
		checkDraw(t, dtype.F64, roundoff(dtype.F64), draw, boxMuller(func(i int) float64 { return float64(pair(i)>>11) / (1 << 53) }))
		for _, element := range []dtype.DType{dtype.F32, dtype.F16, dtype.BF16} {
			checkDraw(t, element, roundoff(element), draw, boxMuller(unit))
		}
	}},

	{"random/integers-and-bernoulli", func(t *trial) {
		for _, element := range []dtype.DType{dtype.I64, dtype.I32} {
			checkDraw(t, element, 0, func(s *tensor.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Integers(x, -5, 1000) },
				func(i int) float64 { return float64(pair(i)%1005) - 5 })
		}
		for _, element := range []dtype.DType{dtype.Bool, dtype.F32} {
			checkDraw(t, element, 0, func(s *tensor.Scope, x *tensor.Tensor) *tensor.Tensor { return s.Bernoulli(x, 0.25) },
				func(i int) float64 { return kernel.Select(word(i) < 1<<30, 1.0, 0) })
		}
	}},

	{"random/permutation", func(t *trial) {
		t.do(func(s *tensor.Scope) {
			s.UseGenerator(accel.NewGenerator(9))
			got := must(tensor.Read[int64](t.ctx, t.s, s.Permutation(1000)))
			for i, value := range got {
				equal(t, "an element", value, kernels.Permutation(kernel.Index(i), 9, 0, 1000, 5))
			}
			slices.Sort(got)
			for i, value := range got {
				equal(t, "a sorted element", value, int64(i))
			}
		})
	}},

	{"random/state", func(t *trial) {
		g := t.dev.Generator()
		original := g.State()
		defer func() { t.ok(g.SetState(original)) }()
		draw := func() (values []float32) {
			t.do(func(s *tensor.Scope) {
				values = must(tensor.Read[float32](t.ctx, t.s, s.Uniform(s.Empty(dtype.F32, 10), 0, 1)))
			})
			return values
		}
		g.ManualSeed(1)
		first := draw()
		equal(t, "the offset after ten words", g.Offset(), 12)
		saved, second := g.State(), draw()
		g.ManualSeed(2)
		t.require(!slices.Equal(first, second) && !slices.Equal(first, draw()), "a later draw, or another seed's, repeats the first")
		t.ok(g.SetState(saved))
		equal(t, "the restored seed", g.InitialSeed(), 1)
		same(t, "a draw from a restored state", draw(), second)
	}},
}
