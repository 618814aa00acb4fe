package cuda

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/backendtest"
	"github.com/accel/accel/internal/testing/opcases"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

const scale = `extern "C" __global__ void scale(float *x, float by) { x[blockIdx.x * blockDim.x + threadIdx.x] *= by; }`

func TestOnTheStandIn(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "cuda")
	backendtest.Conformance(t, a)
	dev := Must(a.Device(0))
	backendtest.NativeKernel(t, dev, scale, 3)
	if report := dev.AllocatorReport(); report.Policy != "paged" {
		t.Errorf("the allocator has %s", report)
	}
	before := standIn.Count("standin_products")
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) { s.MatMul(s.Zeros(dtype.BF16, 2, 3), s.Zeros(dtype.BF16, 4, 3).T()) }))
	if standIn.Count("standin_products") != before+1 {
		t.Error("cuBLAS was not used")
	}
	backendtest.VendorFeatures(t, a, standIn)
}

// The stand-in translates the PTX, so this runs what a machine with only the driver would.
func TestFromPTXOnTheStandIn(t *testing.T) {
	t.Setenv("ACCEL_NO_BLAS", "1")
	a, _ := backendtest.OnStandIn(t, "cuda")
	OK(t, a.SetCompileBackend("ptx"))
	backendtest.Model(t, Must(a.Device(0)))
	Near(t, Must(a.Device(0)).Fallbacks(), []accel.Fallback{{Kind: "no_blas", Cause: "ACCEL_NO_BLAS is set"}}, 0, 0)
	t.Run("sweep", func(t *testing.T) {
		Sweep(t, "it compiles every kernel")
		backendtest.Conformance(t, a)
		opcases.Run(t, Must(a.Device(0)), opcases.Main())
	})
}
