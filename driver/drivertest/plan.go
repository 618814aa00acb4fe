package drivertest

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/hooks"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/tensor"
)

// A planner picks some kernels only for some devices. These cases give it limits that make it pick them on any.
var planCases = []testCase{
	{"plan/product-without-tiles", forFloats(func(c *comparison) {
		planner := c.plannerFor(accel.Limits{GroupSize: 256, SubgroupSize: 32, SharedMemory: 1})
		for _, size := range [][4]int{{1, 1, 1, 1}, {7, 3, 3, 3}, {1, 1, 67, 130}, {2, 35, 1, 70}, {1, 1, 2, 5003}} {
			batches, m, n, k := size[0], size[1], size[2], size[3]
			a := c.whole(batches, m, k)
			b := c.whole(batches, n, k)
			b = b.view(b.T())
			c.exactly("a product of whole numbers", c.plannedProduct(planner, a, b), valuesOf(matMul(a, b)))
			a = c.random(batches, m, k)
			b = c.random(batches, k, n)
			c.within("a product", c.plannedProduct(planner, a, b), matMul(a, b))
		}
	})},

	{"plan/mixed-product-without-tiles", forHalves(func(c *comparison) {
		planner, wide := c.plannerFor(accel.Limits{GroupSize: 256, SubgroupSize: 32, SharedMemory: 1}), c.as(dtype.F32)
		for _, size := range [][3]int{{3, 67, 130}, {1, 2, 5003}} {
			a, b := wide.random(1, size[0], size[2]), c.random(1, size[1], size[2])
			b = b.view(b.T())
			c.within("a product", wide.plannedProduct(planner, a, b), matMul(a, b))
		}
	})},
}

// stripsCase reaches the plan for a processor with shared memory of its own.
var stripsCase = testCase{"plan/products-in-strips", forTypes(isF32OrF16, func(c *comparison) {
	hooks.PlanFor(c.Scope, accel.Limits{GroupSize: 64, SharedMemory: 32 << 10, SerialGroups: true})
	checkProduct(c, 0, 2, 61, 67, 65)
	checkProduct(c, 3, 1, 64, 64, 64)
	for layout := range 2 {
		checkProduct(c, layout, 2, 259, 1, 70)
	}
})}

func (c *comparison) plannerFor(limits accel.Limits) ops.Planner {
	if c.trial.dev.Limits() == (accel.Limits{}) {
		c.trial.skip("it tells no limits, so it is never given this plan's kernels")
	}
	return ops.Planner{Stream: c.Stream(), Limits: limits}
}

// array describes all of x's memory, in order.
func array(x *tensor.Tensor) ops.Array {
	return ops.Array{Buffer: must(x.Buffer()), DType: x.DType(), Shape: []int{x.Len()}, Strides: []int{1}}
}

func matrices(x operand) ops.Matrices {
	return ops.Matrices{Array: array(x.Tensor), Batch: x.strides[0], Row: x.strides[1], Col: x.strides[2]}
}

func (c *comparison) plannedProduct(planner ops.Planner, a, b operand) *tensor.Tensor {
	d := ops.Product{A: matrices(a), B: matrices(b), Batches: a.Dim(0), M: a.Dim(1), N: b.Dim(2), K: a.Dim(2)}
	out := c.Empty(c.element, d.Batches, d.M, d.N)
	d.C = array(out)
	c.trial.ok(planner.Product(d))
	return out
}
