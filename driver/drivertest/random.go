package drivertest

import (
	"math"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/philox"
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
	block[0], block[1], block[2], block[3] = philox.Block(drawSeed, drawFirst+uint64(i/4), 0)
	return block[i%4]
}

func unit(i int) float64 { return float64(word(i)>>8) / (1 << 24) }

func pair(i int) uint64 { return uint64(word(2*i))<<32 | uint64(word(2*i+1)) }

func wideUnit(i int) float64 { return float64(pair(i)>>11) / (1 << 53) }

// checkDraw compares draws of several lengths with a formula for element i. One is longer than
// any device has threads.
func (c *comparison) checkDraw(op string, draw func(x *tensor.Tensor) *tensor.Tensor, want func(i int) estimate) {
	longest := 5000
	if c.element == dtype.F32 {
		longest = 300_001
	}
	wanted := make([]estimate, longest)
	for i := range wanted {
		wanted[i] = want(i)
	}
	for _, count := range []int{1, 6, 1023, longest} {
		g := accel.NewGenerator(drawSeed)
		c.trial.ok(g.SetOffset(4 * drawFirst))
		c.UseGenerator(g)
		c.within(op, draw(c.Empty(c.element, count)), wanted[:count])
	}
}

// standardNormal returns element i of a draw, by Box and Muller's transform of two uniforms.
func standardNormal(unit func(int) float64, i int) estimate {
	radius := exact(1 - unit(i&^1)).log().times(exact(-2)).sqrt()
	angle := rounded(2 * math.Pi).times(exact(unit(i | 1)))
	sin, cos := angle.sincos()
	if i%2 == 0 {
		return radius.times(cos)
	}
	return radius.times(sin)
}

var randomCases = []testCase{
	{"random/uniform", forFloats(func(c *comparison) {
		draw := func(x *tensor.Tensor) *tensor.Tensor { return c.Uniform(x, -1, 2) }
		c.checkDraw("Uniform", draw, func(i int) estimate {
			if c.element == dtype.F64 {
				return exact(float64(wideUnit(i)*3) - 1)
			}
			x := float64(float32(float32(unit(i))*3) - 1)
			if c.element.IsHalf() {
				x = c.stored([]float64{x})[0]
			}
			if x == 2 {
				return exact(-1)
			}
			return exact(x)
		})
	})},

	{"random/normal", forFloats(func(c *comparison) {
		uniforms := unit
		if c.element == dtype.F64 {
			uniforms = wideUnit
		}
		draw := func(x *tensor.Tensor) *tensor.Tensor { return c.Normal(x, 1, 0.5) }
		c.checkDraw("Normal", draw, func(i int) estimate { return standardNormal(uniforms, i).times(exact(0.5)).plus(exact(1)) })
	})},

	{"random/integers-and-bernoulli", forAllTypes(func(c *comparison) {
		chance := func(x *tensor.Tensor) *tensor.Tensor { return c.Bernoulli(x, 0.25) }
		c.checkDraw("Bernoulli", chance, func(i int) estimate {
			if word(i) < 1<<30 {
				return exact(1)
			}
			return exact(0)
		})
		if c.element.IsInteger() {
			held := c.stored([]float64{-5, 1000}) // as much of that range as the type has
			low, high := int64(held[0]), int64(held[1])
			draw := func(x *tensor.Tensor) *tensor.Tensor { return c.Integers(x, low, high) }
			c.checkDraw("Integers", draw, func(i int) estimate { return exact(float64(low + int64(pair(i)%uint64(high-low)))) })
		}
	})},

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
		saved := g.State()
		second := draw()
		g.ManualSeed(2)
		t.require(!slices.Equal(first, second) && !slices.Equal(first, draw()), "a later draw, or another seed's, repeats the first")
		t.ok(g.SetState(saved))
		equal(t, "the restored seed", g.InitialSeed(), 1)
		same(t, "a draw from a restored state", draw(), second)
	}},
}
