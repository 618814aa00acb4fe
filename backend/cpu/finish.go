package cpu

import (
	"sync"
	"unsafe"

	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// finisher passes a block of a fused product through its chain, in place. Rows are counted on through the batches.
type finisher func(w *workers.Worker, product *exec.Call, top, left, rows, cols int)

// finishByStages takes the block through a loop for each stage.
func finishByStages(finish fuse.Finisher) finisher {
	return func(w *workers.Worker, product *exec.Call, top, left, rows, cols int) {
		finish(product.Frame(w).Args, top, left, rows, cols)
	}
}

// blockCall is the memory for a call of a chain on a block.
type blockCall struct {
	exec.Call
	shape   [2]int
	args    [kernel.MaxArgs]exec.Arg
	strides [fuse.Whole + 1][2]int // by reach
}

var blockCalls = sync.Pool{New: func() any { return new(blockCall) }}

// finishAtOnce gives the block to a runner of the whole chain, as a strided call.
func finishAtOnce(p *fuse.Product, chain exec.Runner) finisher {
	return func(w *workers.Worker, call *exec.Call, top, left, rows, cols int) {
		b, product := blockCalls.Get().(*blockCall), productOf(call)
		defer blockCalls.Put(b)
		b.shape, b.strides[fuse.Row], b.strides[fuse.Whole] = [2]int{rows, cols}, [2]int{0, 1}, [2]int{product.n, 1}
		b.Call = exec.Call{Shape: b.shape[:], Count: rows * cols, Args: b.args[:0]}
		add := func(arg exec.Arg, reach fuse.Reach) {
			if reach != fuse.Value {
				arg.Strides = b.strides[reach][:]
				arg.Data = unsafe.Add(arg.Data, (top*arg.Strides[0]+left*arg.Strides[1])*arg.DType.Size())
			}
			if reach == fuse.Whole && cols == product.n {
				arg.Strides = nil
			}
			b.Args = append(b.Args, arg)
		}
		add(*product.c.Arg, fuse.Whole)
		for i, reach := range p.Reaches {
			add(call.Args[len(p.MatMul.Params())+i], reach)
		}
		exec.RunWhole(chain, w, &b.Call)
	}
}
