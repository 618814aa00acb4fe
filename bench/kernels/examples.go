package main

import (
	"github.com/accel/accel"
	matvec "github.com/accel/accel/examples/matvec/kernels"
	"github.com/accel/accel/examples/matvec/q8"
	montecarlo "github.com/accel/accel/examples/montecarlo/kernels"
	diffusion "github.com/accel/accel/examples/stencil/kernels"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// The workloads of this file time the kernels of the examples. Their plain Go calls those same functions.

func diffuse() workload {
	const n = 200
	next, now, weights := make([]float32, n*n*n), floats(n*n*n, 0, 1), diffusion.Weights{Centre: 0.4, Neighbour: 0.1}
	return workload{"diffuse", n, n, 1, []array{arrayOf(next), arrayOf(now)}, func() {
		parallel(n*n*n, func(begin, end int) {
			for i := begin; i < end; i++ {
				next[i] = diffusion.Diffuse(kernel.Index3{Z: i / n / n, Y: i / n % n, X: i % n, Depth: n, Height: n, Width: n}, now, weights)
			}
		})
	}, []form{{"", func(t *tensor.Scope, a []*tensor.Tensor) {
		check(diffusion.LaunchDiffuse(t, []int{n, n, n}, f32(a[0].Reshape(n, n, n)), f32(a[1]), weights))
	}}}}
}

func asian() workload {
	const groups = 128
	option := montecarlo.Option{Spot: 100, Strike: 100, Rate: 0.05, Volatility: 0.2, Years: 1, Dates: 52}
	random := accel.NewGenerator(1).Random()
	means, key := make([]float32, groups), []int32{int32(random.Key), int32(random.Key >> 32)}
	return workload{"asian", groups, groups, 1, []array{arrayOf(means), arrayOf(key)}, func() {
		parallel(groups, func(begin, end int) {
			for i := begin; i < end; i++ {
				montecarlo.Payoffs(kernel.Group{Index: i, Count: groups, Size: montecarlo.PathsPerGroup}, means, option, random)
			}
		})
	}, []form{{"", func(t *tensor.Scope, a []*tensor.Tensor) {
		check(montecarlo.LaunchPayoffs(t, groups, f32(a[0]), option, accel.NewGenerator(1)))
	}}}}
}

func blockMatVec() workload {
	const n = 4096
	quantised := func(numbers []float32) q8.Vector {
		v := make(q8.Vector, len(numbers)/q8.BlockLen*q8.BlockSize)
		for block := range v.Blocks() {
			matvec.Quantise(kernel.Index(block), v, numbers)
		}
		return v
	}
	out, matrix, x := make([]float32, n), quantised(floats(n*n, -1, 1)), quantised(floats(n, -1, 1))
	return workload{"blockmatvec", n, n, 1, []array{arrayOf(out), arrayOf(matrix), arrayOf(x)}, func() {
		parallel(n, func(begin, end int) {
			for row := begin; row < end; row++ {
				out[row] = matvec.MatVec(kernel.Index(row), matrix, x)
			}
		})
	}, []form{{"", func(t *tensor.Scope, a []*tensor.Tensor) {
		check(matvec.LaunchMatVec(t, []int{n}, f32(a[0]), u8(a[1]), u8(a[2])))
	}}}}
}
