// Package xpu registers the backend "xpu": Intel GPUs, through Intel's compute runtime with unified shared
// memory. A device's properties have the keys of torch.xpu's.
//
//	import _ "github.com/accel/accel/backend/xpu"
//
// With ACCEL_XPU_ALLOW_CPU=1 it also takes the device of Intel's CPU runtime, after any GPUs.
package xpu

import (
	"errors"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/device/opencl"
)

func init() {
	driver.Register(&opencl.Backend{
		Name: "xpu", Preference: 20,
		Traits:   driver.Traits{VisibleDevicesEnvs: []string{"ZE_AFFINITY_MASK"}, ExportEnvPrefixes: []string{"OCL_", "NEO", "ZE_"}},
		Remedy:   "install Intel's compute runtime (on Debian, intel-opencl-icd), and check that you can open /dev/dri/renderD*",
		Choose:   choose,
		Memory:   func() (string, error) { return "usm", nil },
		Describe: (*opencl.Card).IntelProperties,
	})
}

func choose(cards []*opencl.Card) ([]*opencl.Card, error) {
	allowCPU, err := setting.Bool("ACCEL_XPU_ALLOW_CPU")
	if err != nil {
		return nil, err
	}
	intels := slices.DeleteFunc(slices.Clone(cards), func(c *opencl.Card) bool { return !c.IsIntels() || !c.IsGPU() && !c.IsCPU() })
	chosen := slices.DeleteFunc(slices.Clone(intels), func(c *opencl.Card) bool { return c.IsCPU() && !allowCPU })
	switch {
	case len(intels) == 0:
		return nil, errors.New("no Intel GPU is among the OpenCL devices")
	case len(chosen) == 0:
		return nil, errors.New("only Intel's CPU runtime is here, which ACCEL_XPU_ALLOW_CPU=1 accepts")
	}
	return chosen, nil
}
