// Package opencl registers the backend "opencl": every device of every OpenCL driver, version 1.2 or later, that
// the system's loader finds, with GPUs first.
//
//	import _ "github.com/accel/accel/backend/opencl"
//
// It uses unified or shared virtual memory where a driver has it. Setting ACCEL_OPENCL_MEMORY to usm, svm or
// buffers forces one model.
package opencl

import (
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/device/opencl"
)

func init() {
	driver.Register(&opencl.Backend{
		Name: "opencl", Preference: 10,
		Traits:   driver.Traits{ExportEnvPrefixes: []string{"OCL_", "POCL_"}},
		Remedy:   "install the device's OpenCL driver and the loader (on Debian, ocl-icd-libopencl1; pocl-opencl-icd runs on the CPU)",
		Choose:   func(cards []*opencl.Card) ([]*opencl.Card, error) { return cards, nil },
		Memory:   func() (string, error) { return setting.Choice("ACCEL_OPENCL_MEMORY", opencl.MemoryModels...) },
		Describe: (*opencl.Card).Properties,
	})
}
