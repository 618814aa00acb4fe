package fuse_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/fuse"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/ops/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

func chainOf(first, second kernel.Family) *fuse.Chain {
	c := &fuse.Chain{Params: []kernel.Param{
		{DType: dtype.F32, Role: kernel.Element, Write: true}, {DType: dtype.F32, Role: kernel.Element, Read: true},
	}}
	between := c.NewLocal(dtype.F32)
	c.Add(first.For(dtype.F32), []int{between, 1})
	c.Add(second.For(dtype.F32), []int{0, between})
	return c
}

func TestEqualChainsShareAKernelWhileItIsInUse(t *testing.T) {
	chain := chainOf(kernels.ExpKernel, kernels.ReLUKernel)
	k := chain.Kernel()
	runtime.GC()
	if chainOf(kernels.ExpKernel, kernels.ReLUKernel).Kernel() != k || chainOf(kernels.ReLUKernel, kernels.ExpKernel).Kernel() == k {
		t.Error("kernels are not shared by just the chains that are equal")
	}
	if found, product := fuse.Parts(k); found != chain || product != nil {
		t.Errorf("its parts are %v and %v", found, product)
	}
	Equal(t, fuse.CanChain(k), true)

	unused := weak.Make(k)
	runtime.GC()
	if unused.Value() != nil {
		t.Error("a kernel that nothing uses is kept")
	}
}

// A backend may key its own cache on a kernel's body.
func TestAFusedKernelHasABody(t *testing.T) {
	k, other := chainOf(kernels.ExpKernel, kernels.TanhKernel).Kernel(), chainOf(kernels.TanhKernel, kernels.ExpKernel).Kernel()
	Equal(t, k.String(), "Exp+Tanh")
	Equal(t, len(Must(ir.Decode(k.Body())).Body), len(Must(ir.Of(k)).Body))
	if k.Body() == other.Body() {
		t.Error("two chains have one body")
	}
}
