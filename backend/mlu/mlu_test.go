package mlu

import (
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/backendtest"
	. "github.com/accel/accel/internal/testenv"
)

func TestOnTheStandIn(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "mlu")
	dev := Must(a.Device(0))
	Must(dev.DefaultStream().Alloc(1)).Free()
	if reserved, p := dev.MemoryStats().ReservedBytes.All.Current, dev.Properties(); reserved != 32<<20 || dev.Supports(dtype.F64) || p.HighestPriority != -7 {
		t.Errorf("its first segment has %d bytes, and it is %+v", reserved, p)
	}
	backendtest.Conformance(t, a)
	backendtest.NativeKernel(t, dev, `extern "C" __mlu_global__ void scale(float *x, float by) { x[taskId] *= by; }`, 1)
	backendtest.VendorFeatures(t, a, standIn)
}
