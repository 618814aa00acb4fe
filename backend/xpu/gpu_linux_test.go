package xpu_test

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/driver/drivertest"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cache"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// withNoCard runs a test on Intel's GPU runtime, which is told to write the commands for a Tiger Lake to nowhere. It
// checks each call and compiles each kernel as it would for the card, and runs nothing.
func withNoCard(t *testing.T, body func(*accel.Device)) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the runtime is for x86-64")
	}
	variables := []string{"NEOReadDebugKeys=1", "SetCommandStreamReceiver=1", "ProductFamilyOverride=tgllp", "AUBDumpCaptureFileName=/dev/null"}
	backendtest.OpenCLDriver{Library: "intel-opencl/libigdrcl.so", Variables: variables}.Run(t, func() {
		dev := Must(accel.OpenDevice("xpu:0"))
		Equal(t, dev.Properties().Extra["type"], "gpu")
		body(dev)
	})
}

// Each case goes as far as its first result, which is wrong. None may end with an error of the runtime or its compiler.
func TestTheGPURuntimeRefusesNoCall(t *testing.T) {
	Sweep(t, "Intel's GPU compiler is slow")
	withNoCard(t, func(dev *accel.Device) {
		refusal := regexp.MustCompile(`cl\w+ returned -?\d+|OpenCL driver has no|device lost`)
		broken := Must(kernel.NewNative(kernel.Native{
			Dialect: kernel.OpenCLC, Entry: "broken", GroupSize: 1, Source: "not OpenCL C",
			Params: []kernel.Param{{Name: "x", DType: dtype.F32, Role: kernel.Slice, Write: true}},
		}))
		if err := dev.Load(broken); !refusal.MatchString(fmt.Sprint(err)) {
			t.Errorf("the error %v is not taken for a refusal", err)
		}
		for result := range drivertest.Check(t.Context(), dev) {
			if refusal.MatchString(result.Detail) {
				t.Errorf("%s: %s", result.Name, result.Detail)
			}
		}
	})
}

func TestAnAllocationMayPassTheRuntimesUsualLimit(t *testing.T) {
	Sweep(t, "it takes over 4 GiB of addresses")
	withNoCard(t, func(dev *accel.Device) {
		const size = 4<<30 + 4
		t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
		if largest := Must(strconv.Atoi(dev.Properties().Extra["max_allocation"])); largest < size {
			t.Errorf("max_allocation is %d", largest)
		}
		s := dev.DefaultStream()
		b := Must(s.Alloc(size))
		defer b.Free()
		last := accel.Array(Must(b.View(size-4, 4)), dtype.I32)
		OK(t, errors.Join(s.Launch(testkernels.StepKernel, []int{1}, last, accel.Value(1), accel.Value(1)), s.Synchronize(t.Context())))
		Contains(t, Must(Must(cache.Open()).Entries())[0].Target, "-cl-intel-greater-than-4GB-buffer-required")
	})
}
