package mlu

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestOnTheStandIn(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "mlu")
	dev := Must(a.Device(0))
	Must(dev.DefaultStream().Alloc(1)).Free()
	if reserved, p := dev.MemoryStats().ReservedBytes.All.Current, dev.Properties(); reserved != 32<<20 || dev.Supports(dtype.F64) || p.HighestPriority != -7 {
		t.Errorf("its first segment has %d bytes, and it is %+v", reserved, p)
	}
	if p := dev.Properties(); p.Name != "Stand-in 0" || p.Capability.Major != 5 || !slices.Equal(p.DTypes[:3], []dtype.DType{dtype.F32, dtype.F16, dtype.BF16}) {
		t.Errorf("it is %+v", p)
	}
	backendtest.Conformance(t, a)
	backendtest.NativeKernel(t, dev, `extern "C" __mlu_global__ void scale(float *x, float by) { x[taskId] *= by; }`, 1)
	backendtest.VendorFeatures(t, a, standIn)
}

func TestTraitsNeedNoDriver(t *testing.T) {
	a := Must(accel.LookupAccelerator("mlu"))
	want := accel.Traits{CompilesKernels: true, ResolvesDataDependencies: true, HandlesMemoryBackpressure: true, Traits: driver.Traits{
		Communication: "cncl", VisibleDevicesEnvs: []string{"MLU_VISIBLE_DEVICES"},
		ExportEnvPrefixes: []string{"ACCEL_", "NEUWARE_HOME", "CNCL", "LD_LIBRARY", "PATH"},
	}}
	if diff := cmp.Diff(want, a.Traits()); diff != "" {
		t.Error(diff)
	}
	if environment := Must(a.WithVisibleDevices(nil, 3, 1)); !slices.Contains(environment, "MLU_VISIBLE_DEVICES=3,1") || a.IsInitialized() {
		t.Errorf("a child gets %v, and it is initialised: %v", environment, a.IsInitialized())
	}
}
