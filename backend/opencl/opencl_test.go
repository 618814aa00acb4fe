package opencl_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/opencl"
	"github.com/accel/accel/driver/drivertest"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cache"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/internal/testing/backendtest"
	"github.com/accel/accel/internal/testing/opcases"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

func TestMain(m *testing.M) {
	if os.Getenv("POCL_DEVICES") == "" {
		Must(0, os.Setenv("POCL_DEVICES", "pthread pthread"))
	}
	os.Exit(m.Run())
}

// open returns a device with nothing loaded on it, under a memory model or "" for the best.
func open(t testing.TB, index int, model string) *accel.Device {
	t.Setenv("ACCEL_OPENCL_MEMORY", model)
	a := accel.NewAccelerator(Registered("opencl"))
	Need(t, a.Unavailable())
	if index >= a.DeviceCount() {
		Need(t, errors.New("it needs a second OpenCL device"))
	}
	return Must(a.Device(index))
}

func TestConformance(t *testing.T) { backendtest.Suite(t, open(t, 0, "")) }

func TestConformanceOfASecondDeviceWithBuffers(t *testing.T) {
	Sweep(t, "it compiles every kernel for another memory model")
	drivertest.Run(t, open(t, 1, "buffers"))
}

var allCases = flag.Bool("all-cases", false, "compare every case with PyTorch, and run every case on rusticl, which compiles for many minutes")

func TestOperationsAgreeWithPyTorch(t *testing.T) {
	if !*allCases {
		t.Skip("it needs -all-cases; the main cases run under Oclgrind")
	}
	opcases.Run(t, open(t, 0, ""), opcases.All())
}

func TestDetectionPassesOverACPU(t *testing.T) {
	if open(t, 0, "").Properties().Extra["type"] != "cpu" {
		t.Skip("this machine has a GPU")
	}
	if a := Must(accel.DefaultAccelerator()); a.Name() != "cpu" {
		t.Errorf("it chose %s", a.Name())
	}
	t.Setenv("ACCEL_OPENCL_MEMORY", "fast")
	Fails(t, accel.NewAccelerator(Registered("opencl")).Init(), accel.ErrUnavailable, "ACCEL_OPENCL_MEMORY=fast", "usm, svm, buffers")
}

func TestAWarmStartCompilesNothing(t *testing.T) {
	t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
	for start, want := range []int64{1, 0} {
		dev, before := open(t, 0, ""), cache.Compilations()
		if dev.IsCompiled(testkernels.StepKernel) != (start == 1) {
			t.Errorf("IsCompiled is wrong at start %d", start)
		}
		OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
			x := tensor.Upload(s, []int32{5})
			OK(t, s.Launch(testkernels.StepKernel, []int{1}, x.Arg(), accel.Value(3), accel.Value(1)))
			if got := Must(tensor.Read[int32](t.Context(), s.Stream(), x)); got[0] != 16 || cache.Compilations()-before != want {
				t.Errorf("start %d gives %d after %d compilations", start, got[0], cache.Compilations()-before)
			}
		}))
	}
}

func TestAWaitCanBeCancelled(t *testing.T) {
	s := open(t, 0, "").DefaultStream()
	state := Must(s.Alloc(8))
	defer state.Free()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var err error
	for rounds := 1 << 20; err == nil && rounds < 1<<32; rounds *= 4 { // until the work outlasts the call
		OK(t, s.Launch(testkernels.ChurnKernel, []int{1}, accel.Array(state, dtype.I64), accel.Value(rounds)))
		err = s.Synchronize(ctx)
	}
	Fails(t, err, context.Canceled)
	OK(t, s.Synchronize(t.Context()))
}

var scale = kernel.Native{
	Dialect: kernel.OpenCLC, Entry: "scale", GroupSize: 2, Flags: []string{"-DBIAS=1"},
	Source: "__kernel void scale(__global float *x, float by) { x[get_global_id(0)] = x[get_global_id(0)] * by + BIAS; }",
	Params: []kernel.Param{{Name: "x", DType: dtype.F32, Role: kernel.Slice, Read: true, Write: true}, {Name: "by", DType: dtype.F32}},
}

// cachedBinary returns what the driver made of a native kernel.
func cachedBinary(t *testing.T, dev *accel.Device, native kernel.Native) (binary []byte) {
	t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
	OK(t, dev.Load(Must(kernel.NewNative(native))))
	b := cache.Build{Target: Must(Must(cache.Open()).Entries())[0].Target, Source: native.Source, Flags: native.Flags}
	OK(t, b.Obtain(func(cached []byte) error { binary = cached; return nil }, nil))
	return binary
}

func TestNativeKernels(t *testing.T) {
	for _, model := range []string{"", "buffers"} {
		dev, prebuilt := open(t, 0, model), scale
		prebuilt.Source, prebuilt.Binary = "", cachedBinary(t, dev, scale)
		OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
			x := s.Full(dtype.F32, 1, 1028)
			OK(t, s.Launch(Must(kernel.NewNative(scale)), []int{514}, x.Arg(), accel.Value(2)))
			OK(t, s.Launch(Must(kernel.NewNative(prebuilt)), []int{1}, x.Slice(0, 1024, 1026).Arg(), accel.Value(3)))
			if got := Must(tensor.Read[float32](t.Context(), s.Stream(), x))[1023:]; !slices.Equal(got, []float32{3, 10, 10, 3, 3}) {
				t.Errorf("%q gives %v", model, got)
			}
			if model == "buffers" {
				Fails(t, s.Stream().Launch(Must(kernel.NewNative(scale)), []int{1}, x.Slice(0, 1, 3).Arg(), accel.Value(2)), nil, "argument x", "multiple of")
			}
		}))
	}
}

func TestBadNativeKernels(t *testing.T) {
	dev := open(t, 0, "")
	for want, spoil := range map[string]func(*kernel.Native){
		"undeclared":                          func(n *kernel.Native) { n.Source = "__kernel void scale() { undeclared++; }" },
		"no kernel other":                     func(n *kernel.Native) { n.Entry = "other" },
		"takes 2 arguments, and 1 are":        func(n *kernel.Native) { n.Params = n.Params[:1] },
		"items in a group":                    func(n *kernel.Native) { n.GroupSize = 1 << 20 },
		"is host C, and this device takes Op": func(n *kernel.Native) { n.Dialect = kernel.HostC },
		"the binary is not one for":           func(n *kernel.Native) { n.Source, n.Binary = "", fmt.Appendf(nil, "%0200d", 1) },
	} {
		native := scale
		spoil(&native)
		err := dev.Load(Must(kernel.NewNative(native)))
		Fails(t, err, nil, want)
		if _, hasLog := errors.AsType[*accel.CompileError](err); hasLog != (want == "undeclared") {
			t.Errorf("%v is a CompileError: %v", err, hasLog)
		}
	}
}
