package cpu

import (
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// loadFused returns nil unless k is made of others. It takes tiles through the very loops that those would
// run by themselves, so the results have the same bits.
func (d *device) loadFused(k *kernel.Kernel, compileBackend string) (runner exec.Runner, err error) {
	loopOf := func(stage *kernel.Kernel) func(*kernel.Frame) {
		if loop := tunedLoop(d.loops, &d.loops.Writers, stage); loop != nil {
			return loop
		}
		loop, failure := d.loop(stage, compileBackend)
		if failure != nil {
			err = failure
		}
		return loop
	}
	switch chain, product := fuse.Parts(k); {
	case chain != nil:
		runner = &exec.Elementwise{Params: k.Params(), Loop: chain.Loop(loopOf), Grain: max(grain/len(chain.Stages), 2048) &^ 63, Set: d.loops}
	case product != nil:
		runner = newMatMul(d.loops, elementOf(kernels.MatMulKernel, product.MatMul), product.Finisher(loopOf), product.Epilogue())
		if runner == nil {
			runner = exec.Portable(k, k.Run).Runner
		}
	}
	return runner, err
}
