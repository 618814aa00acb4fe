package drivertest

import (
	"math"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/hooks"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// gpuLimits are those of a small GPU, which small operands fill.
var gpuLimits = accel.Limits{GroupSize: kernels.TileItems, SubgroupSize: 32, Atomics32: true}

// These cases reach each plan for a GPU, on any device that can run its groups. Most sizes come in pairs: one that is aligned
// throughout, and one that is not. On a GPU the other cases run the same kernels in the other types.
var gpuCases = []testCase{
	{"gpu/tiled-product", asOnGPU(isF32OrF16, func(c *comparison) {
		for layout := range 4 {
			checkProduct(c, layout, 2, 68, 72, 20)
			checkProduct(c, layout, 1, 35, 67, 19)
		}
		checkProduct(c, 0, 1, 20, 24, 520) // whose sums are split
	})},

	{"gpu/large-tiled-product", asOnGPU(isF32, func(c *comparison) {
		checkProduct(c, 0, 32, 68, 68, 4)
		checkProduct(c, 3, 32, 65, 67, 3)
	})},

	{"gpu/matrix-times-vectors", asOnGPU(isF32OrF16, func(c *comparison) {
		for layout := range 4 {
			checkProduct(c, layout, 2, 68, 1, 132)
			checkProduct(c, layout, 1, 3, 67, 1031)
		}
	})},

	{"gpu/mixed-product", asOnGPU(isF16, func(c *comparison) {
		for _, size := range [][3]int{{1, 68, 132}, {36, 40, 20}} {
			a, b := c.as(dtype.F32).random(1, size[0], size[2]), c.random(1, size[1], size[2])
			b = b.view(b.T())
			c.within("MatMul of mixed types", c.Into(c.Empty(dtype.F32, 1, size[0], size[1])).MatMul(a.Tensor, b.Tensor), matMul(a, b))
		}
	})},

	{"gpu/quantized", asOnGPU(isF32, func(c *comparison) {
		for _, format := range []tensor.Quantization{tensor.Q4_0, tensor.Q4_K, tensor.Q6_K} {
			q := c.Quantize(c.random(9, 512).Tensor, format)
			for _, m := range []int{2, 17} {
				x := c.eightBit(m, 512)
				c.within("Linear of "+format.String(), c.Linear(x.Tensor, q, nil), linear(x, c.decoded(q)))
			}
		}
	})},

	{"gpu/long-rows", asOnGPU(isF32, func(c *comparison) {
		for _, size := range [][2]int{{3, 516}, {2, 259}, {2, 8196}, {1, 8193}} {
			checkSoftmax(c, c.random(size[0], size[1]))
			checkLayerNorm(c, size[0], size[1])
			checkRMSNorm(c, size[0], size[1])
			flat := c.Full(c.element, 7.3, size[0], size[1])
			c.exactly("LayerNorm of a flat row", c.LayerNorm(flat, nil, nil, 1e-12), make([]float64, size[0]*size[1]))
		}
	})},

	{"gpu/long-reductions", asOnGPU(isF32, func(c *comparison) {
		for _, shape := range [][]int{{3, 516, 1}, {2, 8195, 1}, {1, 8200, 2}} {
			x := c.random(shape...)
			c.within("Sum", c.Sum(x.Tensor, 1), mapped(lines(x), sumOfLine))
			c.within("Norm", c.Norm(x.Tensor, 1), mapped(lines(x), normOfLine))
			c.within("CumSum", c.CumSum(x.Tensor, 1), runningSums(x))
			checkExtremes(c, x)
			checkExtremes(c, c.whole(shape...))
			checkExtremes(c, c.withSpecials(shape...))
		}
	})},

	{"gpu/ranks", asOnGPU(isF32, func(c *comparison) {
		for _, size := range [][3]int{{70, 20, 3}, {1, 2100, 500}, {2, 1030, 600}} {
			checkRanks(c, c.withSpecials(size[0], size[1]), size[2])
		}
	})},

	{"gpu/scatter-add", asOnGPU(isF32, func(c *comparison) {
		const outer, length, inner, picks = 2, 9, 2, 256
		x, src, shared := c.random(outer, length, inner), c.random(outer, picks, inner), c.indices(length, 1, picks, 1)
		checkScatterAdd(c, x, c.indices(length, outer, picks, inner), src)
		checkScatterAdd(c, x, shared.view(shared.Expand(outer, picks, inner)), src)
	})},

	{"gpu/attention", asOnGPU(isF32, func(c *comparison) {
		for _, shape := range []attention{
			{batches: 1, heads: 2, shared: 1, queries: 36, keys: 132, depth: 20, width: 68, causal: true, past: 70, interleaved: true},
			{batches: 2, heads: 1, shared: 1, queries: 33, keys: 65, depth: 3, width: 131, mask: boolMask, maskShape: []int{2, 1, 33, 65}},
		} {
			shape.check(c)
		}
	})},

	{"gpu/decoding", asOnGPU(isF16, attention{batches: 2, heads: 4, shared: 2, queries: 1, keys: 200, depth: 16, width: 16, lengths: []int64{200, 3}, wideQueries: true}.check)},

	{"gpu/attention-by-blas", asOnGPU(dtype.DType.IsHalf, func(c *comparison) {
		user, ok := hooks.DriverOf(c.trial.dev).(driver.LibraryUser)
		if !ok || !user.UsesLibrary(kernels.MixedMatMulKernel.For(c.element)) {
			c.trial.skip("it has no BLAS for " + c.element.String())
		}
		for _, shape := range []attention{
			{batches: 1, heads: 4, shared: 2, queries: 257, keys: 260, depth: 3, width: 2, causal: true, past: 1, interleaved: true},
			{batches: 2, heads: 1, shared: 1, queries: 256, keys: 256, depth: 2, width: 1, mask: floatMask, maskShape: []int{2, 1, 256, 256}},
		} {
			shape.storesWeights = true
			shape.check(c)
		}
	})},
}

func isF16(element dtype.DType) bool { return element == dtype.F16 }

func isF32OrF16(element dtype.DType) bool { return isF32(element) || isF16(element) }

// hasGroupsOfGPU reports whether a device can run the kernels of a GPU's plans.
func hasGroupsOfGPU(dev *accel.Device) bool {
	limits, room := dev.Limits(), 32<<10
	if limits.SerialGroups && dev.Accelerator().Dialect() != kernel.OpenCLC { // the items' own arrays are in shared memory too
		room = 128 << 10
	}
	hasRoom := limits.SharedMemory == 0 || limits.SharedMemory >= room
	return hasRoom && limits.GroupSize >= gpuLimits.GroupSize && limits.GroupSize != math.MaxInt32
}

// asOnGPU is forTypes with a scope that plans for gpuLimits.
func asOnGPU(wanted func(dtype.DType) bool, check func(*comparison)) func(*trial) {
	return forTypes(wanted, func(c *comparison) {
		hooks.PlanFor(c.Scope, gpuLimits)
		check(c)
	})
}

// checkProduct transposes the left operand if the layout has its first bit, and the right if it has its second.
func checkProduct(c *comparison, layout, batches, m, n, k int) {
	draw := func(rows, columns int, isTransposed bool) operand {
		if !isTransposed {
			return c.random(batches, rows, columns)
		}
		x := c.random(batches, columns, rows)
		return x.view(x.T())
	}
	a, b := draw(m, k, layout&1 != 0), draw(k, n, layout&2 != 0)
	c.within("MatMul of "+a.String()+" and "+b.String(), c.MatMul(a.Tensor, b.Tensor), matMul(a, b))
}
