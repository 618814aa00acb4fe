package tensor

import (
	"math"
	"math/bits"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/numeric"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// A draw fills x and returns it. Element i, in row-major order, depends only on the
// generator's state and on i. Uniform, integer, Bernoulli and permutation draws are the same
// bits on every device; normal ones agree to about 1e-6.

// UseGenerator makes the scope, and later ones inside it, draw from g in place of the
// device's default generator.
func (t *Scope) UseGenerator(g *accel.Generator) {
	t.run("UseGenerator", func(*Scope) *Tensor {
		if g == nil {
			return t.failf("the generator is nil")
		}
		t.generator = g
		return nil
	})
}

// Uniform draws floats from low up to, but never reaching, high.
func (t *Scope) Uniform(x *Tensor, low, high float64) *Tensor {
	return t.runStored("Uniform", func(*Scope) *Tensor {
		if low > high || !isFinite(x.dtype, low, high) || !isFinite(x.dtype.Wide(), high-low) {
			return t.failf("the range [%v, %v) is reversed, or not finite in %s", low, high, x.dtype)
		}
		return t.drawFloats(x, kernels.UniformKernel, kernels.Uniform64Kernel, low, high)
	}, x)
}

// Normal draws floats from a normal distribution.
func (t *Scope) Normal(x *Tensor, mean, std float64) *Tensor {
	return t.runStored("Normal", func(*Scope) *Tensor {
		if std < 0 || !isFinite(x.dtype, mean, std) {
			return t.failf("the mean %v and standard deviation %v must be finite in %s, and the second at least 0", mean, std, x.dtype)
		}
		return t.drawFloats(x, kernels.NormalKernel, kernels.Normal64Kernel, mean, std)
	}, x)
}

func isFinite(element dtype.DType, values ...float64) bool {
	limit := math.MaxFloat64
	switch element {
	case dtype.F32:
		limit = math.MaxFloat32
	case dtype.BF16:
		limit = 0x1.fep127
	case dtype.F16:
		limit = 0x1.ffcp15
	}
	for _, value := range values {
		if !(math.Abs(value) <= limit) {
			return false
		}
	}
	return true
}

func (t *Scope) drawFloats(x *Tensor, narrow kernel.Family, wide *kernel.Kernel, a, b float64) *Tensor {
	if x.dtype == dtype.F64 {
		return t.draw(x, wide, 2, accel.Value(a), accel.Value(b))
	}
	return t.draw(x, t.instance(narrow, x.dtype), 4, accel.Value(a), accel.Value(b))
}

// Integers draws integers from low up to, but never reaching, high. Each is 64 random bits
// modulo the size of the range.
func (t *Scope) Integers(x *Tensor, low, high int64) *Tensor {
	return t.runStored("Integers", func(*Scope) *Tensor {
		k := t.instance(kernels.IntegersKernel, kernels.Twin(x.dtype))
		if t.err != nil {
			return nil
		}
		lowest, highest := numeric.Range(x.dtype)
		if low >= high || low < lowest || high > 0 && uint64(high-1) > highest {
			return t.failf("the range [%d, %d) is empty, or does not fit %s", low, high, x.dtype)
		}
		return t.draw(x, k, 2, accel.Value(low), accel.Value(high-low))
	}, x)
}

// Bernoulli draws 1 with a chance, and otherwise 0, in any type.
func (t *Scope) Bernoulli(x *Tensor, chance float64) *Tensor {
	return t.runStored("Bernoulli", func(*Scope) *Tensor {
		if !(chance >= 0 && chance <= 1) {
			return t.failf("the chance %v is not from 0 to 1", chance)
		}
		return t.draw(x, kernels.BernoulliKernel.For(kernels.Twin(x.dtype)), 4, accel.Value(math.Round(chance*0x1p32)))
	}, x)
}

// draw launches a kernel that makes perBlock elements from each Philox block.
func (t *Scope) draw(x *Tensor, k *kernel.Kernel, perBlock int, parameters ...accel.Arg) *Tensor {
	if layout.MayAlias(x.shape, x.strides) && x.Len() > 0 {
		return t.failf("%s with strides %s reaches an element twice", x.describe(), layout.Format(x.strides))
	}
	blocks := (x.Len() + perBlock - 1) / perBlock
	return Ops{t, x}.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
		return t.launchDraw(k, []int{blocks}, blocks, out, parameters...)
	})
}

// launchDraw advances the generator, unless the output has been freed. In a capture, each replay advances it.
func (t *Scope) launchDraw(k *kernel.Kernel, shape []int, blocks int, out *Tensor, parameters ...accel.Arg) error {
	args := append(make([]accel.Arg, 0, 6), t.twinArg(out, out.dtype))
	if t.stream.IsCapturing() {
		generator, state := t.generator, make([]accel.Arg, 2)
		err := t.stream.Vary(state, func(state []accel.Arg) error {
			state[0], state[1] = advance(generator, blocks)
			return nil
		})
		if err != nil {
			return err
		}
		args = append(args, state...)
	} else {
		used := blocks
		if out.buffer.Address() == 0 {
			used = 0
		}
		seed, first := advance(t.generator, used)
		args = append(args, seed, first)
	}
	return t.stream.Launch(k, shape, append(args, parameters...)...)
}

func advance(g *accel.Generator, blocks int) (seed, first accel.Arg) {
	key, block := g.Advance(uint64(blocks))
	return accel.Value(int64(key)), accel.Value(int64(block))
}

// Permutation returns the numbers below n in a random order, as I64.
func (o Ops) Permutation(n int) *Tensor {
	return o.run("Permutation", func(t *Scope) *Tensor {
		// A network of very few bits would favour some orders.
		halfBits := max((bits.Len(uint(n-1))+1)/2, 4)
		return o.produce(dtype.I64, []int{n}, anyLayout, func(out *Tensor) error {
			return t.launchDraw(kernels.PermutationKernel, out.shape, kernels.PermutationBlocks, out, accel.Value(n), accel.Value(halfBits))
		})
	})
}
