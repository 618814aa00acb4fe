package cpu

import (
	"encoding/binary"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// optimizerLoop returns nil for a kernel that is not one of package optim's, or has no tuned loop.
func optimizerLoop(writers *simd.Writers, k *kernel.Kernel) func(*kernel.Frame) {
	switch k {
	case kernels.PlannedAdamKernel.For(dtype.F32):
		return followPlan(writers.Loops["Adam"])
	case kernels.PlannedAdagradKernel.For(dtype.F32):
		return followPlan(writers.Loops["Adagrad"])
	case kernels.PlannedSGDKernel.For(dtype.F32):
		return followPlan(writers.Loops["SGD"])
	case kernels.PlannedMomentumKernel.For(dtype.F32):
		return followPlan(writers.Loops["Momentum"])
	}
	return nil
}

// followPlan runs an optimizer's loop with its uniforms taken from the plan, the last argument.
func followPlan(loop func(*kernel.Frame)) func(*kernel.Frame) {
	if loop == nil {
		return nil
	}
	return func(f *kernel.Frame) {
		last := len(f.Args) - 1
		planArg, plan := f.Args[last], kernel.SliceAt[float32](f, last)
		if plan[0] == 0 {
			return
		}
		f.Args = f.Args[:last]
		for _, uniform := range plan[1:] {
			f.Args = append(f.Args, kernel.Value{Bits: kernel.Bits(uniform)})
		}
		loop(f)
		f.Args = append(f.Args[:last], planArg)
	}
}

// flagOverflow is the loop of [kernels.FlagOverflow]. Adding 1 to an exponent carries into the sign
// only for infinity and NaN, and a word holds two floats.
func flagOverflow(f *kernel.Frame) {
	const exponents, ones, signs = 0x7f800000_7f800000, 0x00800000_00800000, 0x80000000_80000000
	args := kernels.FlagOverflowArgsOf(f.Args)
	x := unsafe.Slice((*byte)(args.X.Data), 4*args.X.Len)
	carry := func(word uint64) uint64 { return word&exponents + ones }
	var carried uint64
	for le := binary.LittleEndian; len(x) >= 32; x = x[32:] {
		carried |= carry(le.Uint64(x)) | carry(le.Uint64(x[8:])) | carry(le.Uint64(x[16:])) | carry(le.Uint64(x[24:]))
	}
	for ; len(x) >= 4; x = x[4:] {
		carried |= carry(uint64(binary.LittleEndian.Uint32(x)))
	}
	if carried&signs != 0 {
		kernel.AtomicMax(elementsOf[int32](args.Flag), 0, 1)
	}
}
