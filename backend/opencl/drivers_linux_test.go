package opencl_test

import (
	"strings"
	"testing"

	"github.com/accel/accel/driver/drivertest"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// Mesa's driver runs here on llvmpipe. It has no f64, no atomics of 64 bits, no clock and only plain buffers.
func TestConformanceOnRusticl(t *testing.T) {
	Sweep(t, "it compiles every kernel for another driver")
	rusticl := backendtest.OpenCLDriver{Library: "libRusticlOpenCL.so.1", Variables: []string{"LP_CL=1", "RUSTICL_ENABLE=llvmpipe"}}
	// As a processor llvmpipe is never given a GPU's plans, and one of their kernels takes it over five minutes to compile.
	rusticl.Skip = t.Name() + "/^gpu$"
	if !*allCases { // these three compile for over a minute
		rusticl.Skip += "|/^(tensor|random)$/^(softmax-and-cross-entropy|quantized|normal)$"
	}
	rusticl.Run(t, func() {
		dev := open(t, 0, "")
		Equal(t, dev.Properties().Extra["platform_name"], "rusticl")
		drivertest.Run(t, dev)
	})
}

func TestPoCLWithoutALinkerDoesNotAbort(t *testing.T) {
	variables := []string{"PATH=" + t.TempDir(), "POCL_CACHE_DIR=" + t.TempDir(), "ACCEL_CACHE_DIR=" + t.TempDir()}
	backendtest.OpenCLDriver{Library: "libpocl.so.2", Variables: variables}.Run(t, func() {
		dev := open(t, 0, "")
		err := dev.Load(Must(kernel.NewNative(scale)))
		if strings.HasPrefix(dev.Properties().Extra["driver_version"], "3.") {
			Fails(t, err, nil, "ld", "binutils")
		}
	})
}
