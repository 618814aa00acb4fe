package cpu

import (
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/workers"
)

// finisher passes a block of a fused product through its chain, in place. Rows are counted on through the batches.
type finisher func(w *workers.Worker, product *exec.Call, top, left, rows, cols int)

// finishByStages takes the block through a loop for each stage.
func finishByStages(finish fuse.Finisher) finisher {
	return func(w *workers.Worker, product *exec.Call, top, left, rows, cols int) {
		finish(product.Frame(w).Args, top, left, rows, cols)
	}
}

// finishAtOnce gives the block to a runner of the whole chain, as a strided call.
func finishAtOnce(p *fuse.Product, chain exec.Runner) finisher {
	return func(w *workers.Worker, call *exec.Call, top, left, rows, cols int) {
		b, product := blockCalls.Get().(*blockCall), productOf(call)
		defer blockCalls.Put(b)
		b.start(rows, cols)
		add := func(arg exec.Arg, reach fuse.Reach) {
			strides := [...][2]int{fuse.Row: {0, 1}, fuse.Whole: {product.n, 1}}[reach]
			b.add(arg, top*strides[0]+left*strides[1], strides[0], strides[1])
		}
		add(*product.c.Arg, fuse.Whole)
		for i, reach := range p.Reaches {
			add(call.Args[len(p.MatMul.Params())+i], reach)
		}
		b.run(chain, w)
	}
}
