package hip

import (
	"syscall"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/testing/backendtest"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// TestMain exits as an ordinary Go program does. Under the race detector os.Exit runs C's exit handlers, and that of
// AMD's runtime 6.3 may then use a thread's state after it has been freed.
func TestMain(m *testing.M) { syscall.Exit(m.Run()) }

func TestOnTheStandIn(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "hip")
	backendtest.Conformance(t, a)
	dev := Must(a.Device(0))
	backendtest.NativeKernel(t, dev, `extern "C" __global__ void scale(float *x, float by) { x[threadIdx.x] *= by; }`, 3)
	before := standIn.Count("standin_products")
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) { s.MatMul(s.Zeros(dtype.F16, 2, 3), s.Zeros(dtype.F16, 4, 3).T()) }))
	if standIn.Count("standin_products") != before+1 {
		t.Error("rocBLAS was not used")
	}
	backendtest.VendorFeatures(t, a, standIn)
}

// The rest use AMD's own headers, compiler and library, none of which needs a GPU.

func TestConstantsMatchTheHeaders(t *testing.T) {
	backendtest.ConstantsMatch(t, "#define __HIP_PLATFORM_AMD__\n#include <hip/hip_runtime_api.h>", standin.HeaderFlags(t, "hip"))
}

func TestTheRuntimeHasEverySymbol(t *testing.T) {
	t.Setenv("ROCM_PATH", standin.Package(t, "hip"))
	library := Must(openRuntime())
	bind(library)
	if len(library.Missing) > 0 {
		t.Errorf("it lacks %v", library.Missing)
	}
	t.Setenv("ROCR_VISIBLE_DEVICES", "-1")
	Fails(t, accel.NewAccelerator(Registered("hip").(*cudalike.Backend).Fresh()).Unavailable(), accel.ErrUnavailable, "hipInit returned", "ROCR_VISIBLE_DEVICES")
}

func TestHiprtcCompilesEveryKernel(t *testing.T) {
	t.Setenv("ROCM_PATH", standin.Package(t, "hip"))
	chain := Must(toolchain(&cudalike.Card{Architecture: "gfx942:sramecc+:xnack-"}, version{6, 3}))
	Fails(t, ErrorOf(chain.Compile("it", "int broken = undeclared_name;", chain.NativeFlags)), nil, "undeclared_name")
	backendtest.EveryKernel(t, chain.Generator, 40, func(sources []driver.Source) error {
		return backendtest.CompileTogether(chain, sources)
	})
}
