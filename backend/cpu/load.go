package cpu

import (
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/jit"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

func (d *device) Load(k *kernel.Kernel, compileBackend string) (driver.Program, error) {
	if chain, product := fuse.Parts(k); chain != nil || product != nil {
		runner, err := d.loadFused(k, chain, product, compileBackend)
		return &exec.Program{Source: k, Runner: runner, Bounded: isBounded(chain, product)}, err
	}
	loop, err := d.loopOf(k, compileBackend)
	if err != nil {
		return nil, err
	}
	program := exec.Portable(k, loop)
	if elementwise, ok := program.Runner.(*exec.Elementwise); ok {
		elementwise.Set = d.loops
		if tunedLoop(d.loops, k) != nil {
			elementwise.Grain, program.Inline = grain, elementwise
		}
	}
	if compileBackend == machineCode && isWorthCompiling(k) {
		compiled := jit.New(k, d.loops, program.Runner)
		program.Runner = compiled
		if compiled.IsQuick() && !isTuned(d.loops, k) || program.Inline != nil {
			program.Inline = compiled.Inline()
		}
	}
	_, isCompiled := program.Runner.(*jit.Kernel)
	program.Runner = withTiles(d.loops, k, []fuse.Stage{{Kernel: k}}, program.Runner, isCompiled)
	program.Runner = orElse(tunedRunner(d.loops, k), program.Runner)
	program.Bounded = program.Inline != nil || kernels.IsBuiltIn(k)
	if compileBackend == machineCode {
		program.Runner = withHostKernels(d.loops, k, program.Runner)
	}
	return program, nil
}

// loopOf returns what runs k where there is no machine code.
func (d *device) loopOf(k *kernel.Kernel, compileBackend string) (func(*kernel.Frame), error) {
	switch loop := tunedLoop(d.loops, k); {
	case loop != nil:
		return loop, nil
	case d.needsCC(k, compileBackend):
		return exec.CC.Load(k)
	}
	return k.Run, nil
}

// loneKernels compute an optimizer's coefficients, and only ever have one element.
var loneKernels = slices.Concat(kernels.PlanAdamKernel, kernels.PlanAdagradKernel, kernels.PlanSGDKernel, kernels.PlanMomentumKernel)

func isWorthCompiling(k *kernel.Kernel) bool {
	return k.Native() == nil && !slices.Contains(loneKernels, k)
}

// needsCC reports whether k needs the C compiler. One with a tuned path does not.
func (d *device) needsCC(k *kernel.Kernel, compileBackend string) bool {
	return k.Native() != nil || compileBackend == hostC && !isTuned(d.loops, k)
}

func (d *device) IsCompiled(k *kernel.Kernel, compileBackend string) bool {
	return !d.needsCC(k, compileBackend) || exec.CC.IsCompiled(k)
}

// isBounded reports whether a fused kernel has only built-in parts.
func isBounded(chain *fuse.Chain, product *fuse.Product) bool {
	if product != nil {
		chain = product.Finish
	}
	return !slices.ContainsFunc(chain.Stages, func(s fuse.Stage) bool { return !kernels.IsBuiltIn(s.Kernel) })
}

// loadFused takes a kernel that is made of others, and gives it the bits that those would give by themselves. Where
// there is no machine code, it takes tiles through the very loops that its stages would run.
func (d *device) loadFused(k *kernel.Kernel, chain *fuse.Chain, product *fuse.Product, compileBackend string) (runner exec.Runner, err error) {
	loopOf := func(stage *kernel.Kernel) func(*kernel.Frame) {
		loop, failure := d.loopOf(stage, compileBackend)
		if failure != nil {
			err = failure
		}
		return loop
	}
	if chain != nil {
		runner = &exec.Elementwise{Params: k.Params(), Loop: chain.Loop(loopOf), Grain: max(grain/len(chain.Stages), 2048) &^ 63, Set: d.loops}
	} else {
		finish := finishByStages(product.Finisher(loopOf))
		if compileBackend == machineCode {
			whole := product.Finish.Kernel()
			finish = finishAtOnce(product, jit.New(whole, d.loops, exec.Portable(whole, whole.Run).Runner))
		}
		if tuned := newMatMul(d.loops, elementOf(kernels.MatMulKernel, product.MatMul), finish, product.Epilogue()); tuned != nil {
			return tuned, err
		}
		runner = exec.Portable(k, k.Run).Runner
	}
	if compileBackend == machineCode {
		runner = jit.New(k, d.loops, runner)
	}
	if chain != nil {
		runner = withTiles(d.loops, k, chain.Stages, runner, compileBackend == machineCode)
	}
	return runner, err
}
