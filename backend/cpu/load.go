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
		return &exec.Program{Source: k, Runner: runner}, err
	}
	loop := k.Run
	if d.needsCC(k, compileBackend) {
		var err error
		if loop, err = exec.CC.Load(k); err != nil {
			return nil, err
		}
	}
	program := exec.Portable(k, loop)
	portable := program.Runner
	if compileBackend == machineCode && isWorthCompiling(k) {
		portable = jit.New(k, d.loops, portable)
	}
	tuned := tunedRunner(d.loops, k)
	if elementwise, ok := program.Runner.(*exec.Elementwise); ok && tuned == nil && !d.isOutdone(k, compileBackend) {
		program.Inline, portable = tuneElementwise(d.loops, k, elementwise, portable)
	}
	program.Runner = orElse(tuned, portable)
	if compileBackend == machineCode {
		program.Runner = withHostKernels(d.loops, k, program.Runner)
	}
	return program, nil
}

// outdoneMaths are the kernels whose loops for AVX2 are slower than compiled code.
var outdoneMaths = slices.Concat(
	kernels.ExpKernel, kernels.LogKernel, kernels.TanhKernel, kernels.SiLUKernel, kernels.SiLUBackwardKernel,
	kernels.GELUKernel, kernels.GELUTanhKernel,
)

// isOutdone reports whether k is compiled though it may have a tuned loop, which serves the other compile backends.
// Compiled code is AVX2, so the loops for AVX-512 keep their place.
func (d *device) isOutdone(k *kernel.Kernel, compileBackend string) bool {
	if compileBackend != machineCode {
		return false
	}
	if slices.Contains(kernels.WhereKernel, k) {
		return kernels.WhereArgsOf(k.Params()).Result.DType.Size() != 4 // those loops are plain Go
	}
	return slices.Contains(outdoneMaths, k)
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

// loadFused takes a kernel that is made of others, and gives it the bits that those would give by themselves. A chain
// is compiled whole if that does so. Otherwise it takes tiles through the very loops that its stages would run.
func (d *device) loadFused(k *kernel.Kernel, chain *fuse.Chain, product *fuse.Product, compileBackend string) (runner exec.Runner, err error) {
	loopOf := func(stage *kernel.Kernel) func(*kernel.Frame) {
		loop, failure := d.stageLoop(stage, compileBackend)
		if failure != nil {
			err = failure
		}
		return loop
	}
	var stages []fuse.Stage
	if chain != nil {
		stages = chain.Stages
		runner = &exec.Elementwise{Params: k.Params(), Loop: chain.Loop(loopOf), Grain: max(grain/len(stages), 2048) &^ 63, Set: d.loops}
	} else {
		tuned := newMatMul(d.loops, elementOf(kernels.MatMulKernel, product.MatMul), product.Finisher(loopOf), product.Epilogue())
		if tuned != nil {
			return tuned, err
		}
		runner = exec.Portable(k, k.Run).Runner
	}
	needsOwnLoop := func(s fuse.Stage) bool {
		return hasOwnMaths(d.loops, s.Kernel) && !d.isOutdone(s.Kernel, compileBackend)
	}
	if compileBackend == machineCode && !slices.ContainsFunc(stages, needsOwnLoop) {
		runner = jit.New(k, d.loops, runner)
	}
	return runner, err
}

func (d *device) stageLoop(k *kernel.Kernel, compileBackend string) (func(*kernel.Frame), error) {
	switch loop := tunedLoop(d.loops, &d.loops.Writers, k); {
	case loop != nil && !d.isOutdone(k, compileBackend):
		return loop, nil
	case d.needsCC(k, compileBackend):
		return exec.CC.Load(k)
	case compileBackend == machineCode && isWorthCompiling(k):
		return jit.New(k, d.loops, nil).Loop, nil
	}
	return k.Run, nil
}
