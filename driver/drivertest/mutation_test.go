package drivertest_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/driver/drivertest"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/accuracy"
	"github.com/accel/accel/internal/ops/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// mutation runs in place of a kernel's loop.
type mutation func(k *kernel.Kernel, f *kernel.Frame)

// mutant is a backend that runs some kernels wrongly.
type mutant struct {
	driver.Backend
	driver.Device
	dialect  kernel.Dialect
	prefix   string // of the names of those kernels, with their type arguments
	mutation mutation
}

func (m mutant) Info() driver.Info {
	info := m.Backend.Info()
	info.Dialect = m.dialect
	return info
}

func (m mutant) Open(index int) (_ driver.Device, err error) {
	m.Device, err = m.Backend.Open(index)
	return m, err
}

func (m mutant) Load(k *kernel.Kernel, compileBackend string) (driver.Program, error) {
	if !strings.HasPrefix(k.String(), m.prefix) {
		return m.Device.Load(k, compileBackend)
	}
	roles := map[kernel.Role]string{kernel.Uniform: "uniform", kernel.Element: "element", kernel.Slice: "slice"}
	access := map[[2]bool]string{{false, false}: "-", {true, false}: "r", {false, true}: "w", {true, true}: "rw"}
	signature := fmt.Sprint(k.Name(), " ", k.GroupSize())
	for _, p := range k.Params() {
		signature += fmt.Sprintf(";%s %s %s %s", p.Name, p.DType, roles[p.Role], access[[2]bool{p.Read, p.Write}])
	}
	return m.Device.Load(kernel.DefineV1(signature, func(f *kernel.Frame) { m.mutation(k, f) }), compileBackend)
}

func (m mutant) open() *accel.Device {
	m.Backend = sim.New(sim.Config{})
	return Must(accel.NewAccelerator(m).Device(0))
}

// changeResults changes each element of the first argument. It suits a group kernel only if changing twice is harmless.
func changeResults[T kernel.Float](change func(x T) T) mutation {
	return func(k *kernel.Kernel, f *kernel.Frame) {
		k.Run(f)
		results := kernel.SliceAt[T](f, 0)
		for i, x := range results {
			results[i] = change(x)
		}
	}
}

func flushBelow[T kernel.Float](limit T) mutation {
	return changeResults(func(x T) T {
		if kernel.Abs(x) < limit {
			return 0
		}
		return x
	})
}

// offByULPs moves results of moderate size away from zero.
func offByULPs[T kernel.Float](ulps float64) mutation {
	return changeResults(func(x T) T {
		size := math.Abs(float64(x))
		if size > 1e-30 && size < 1e30 {
			ulp := accuracy.ULP(dtype.Of[T](), math.Nextafter(size, 0)) // the exact result may lie just below a power of two
			return T(math.Copysign(size+ulps*ulp, float64(x)))
		}
		return x
	})
}

func paramIndex(k *kernel.Kernel, name string) int {
	return slices.IndexFunc(k.Params(), func(p kernel.Param) bool { return p.Name == name })
}

func changeArgument(name string, change func(*kernel.Value)) mutation {
	return func(k *kernel.Kernel, f *kernel.Frame) {
		changed := *f
		changed.Args = slices.Clone(f.Args)
		change(&changed.Args[paramIndex(k, name)])
		k.Run(&changed)
	}
}

func setUniform(name string, bits uint64) mutation {
	return changeArgument(name, func(v *kernel.Value) { v.Bits = bits })
}

func leaveOut(name string) mutation {
	return changeArgument(name, func(v *kernel.Value) { v.Len = 0 })
}

// laterTiesFirst leaves the values of TopK right, and swaps the indices of the first two of a row that are equal.
func laterTiesFirst(k *kernel.Kernel, f *kernel.Frame) {
	k.Run(f)
	values := kernel.SliceAt[float32](f, paramIndex(k, "values"))
	indices := kernel.SliceAt[int64](f, paramIndex(k, "indices"))
	count := kernel.UniformAt[int](f, paramIndex(k, "k"))
	for first := f.Begin * count; first < f.End*count && count > 1; first += count {
		if values[first] == values[first+1] {
			indices[first], indices[first+1] = indices[first+1], indices[first]
		}
	}
}

func doNothing(*kernel.Kernel, *kernel.Frame) {}

func TestSuiteCatchesWrongKernels(t *testing.T) {
	for _, c := range []struct {
		name, kernel string
		mutation     mutation
		failingCase  string
	}{
		{"flushed below 1e-6", "Exp[f32]", flushBelow[float32](1e-6), "kernel/built-in"},
		{"flushed below 1e-6", "Sigmoid[f32]", flushBelow[float32](1e-6), "kernel/built-in"},
		{"flushed below 1e-300", "Sigmoid[f64]", flushBelow(1e-300), "kernel/built-in"},
		{"subnormals flushed", "Tanh[f32]", flushBelow[float32](0x1p-126), "kernel/built-in"},
		{"flushed below 1e-20", "Softmax[f32", flushBelow[float32](1e-20), "tensor/softmax-and-cross-entropy"},
		{"one key too many", "Attention", changeArgument("reach", func(v *kernel.Value) { v.Bits++ }), "tensor/attention"},
		{"no mask", "Attention", leaveOut("keep"), "tensor/attention"},
		{"one mask for every head", "Attention", setUniform("maskHead", 0), "tensor/attention"},
		{"one head of values", "Attention", setUniform("vHead", 0), "tensor/attention"},
		{"one mask for every batch", "MaskedSoftmax", setUniform("maskBatch", 0), "tensor/masked-softmax"},
		{"later ties first", "TopK[f32]", laterTiesFirst, "tensor/top-k"},
		{"no dilation", "Conv1D", setUniform("dilation", 1), "tensor/conv1d"},
		{"no dilation", "Conv2D", setUniform("dilationY", 1), "tensor/conv2d"},
		{"always the maximum", "Pool2D", setUniform("mode", 0), "tensor/pool2d"},
		{"no epsilon", "RMSNorm", setUniform("epsilon", 0), "tensor/rms-norm"},
		{"one index for every line", "ScatterAdd", setUniform("shared", 1), "tensor/scatter-add"},
		{"always the constant", "Pad", setUniform("mode", 0), "tensor/pad"},
		{"no decay", "PlanAdam", setUniform("decay", 0), "optim/steps"},
		{"never set", "FlagOverflow", doNothing, "optim/scaler"},
	} {
		t.Run(c.kernel+" "+c.name, func(t *testing.T) {
			result := drivertest.CheckCase(t.Context(), mutant{prefix: c.kernel, mutation: c.mutation}.open(), c.failingCase)
			if result.Status != drivertest.Failed || strings.Contains(result.Detail, "fault") {
				t.Fatalf("%s gives %+v, and must find a wrong result", c.failingCase, result)
			}
			if c.failingCase == "kernel/built-in" && !strings.HasPrefix(result.Detail, c.kernel) {
				t.Fatalf("another kernel is blamed: %s", result.Detail)
			}
		})
	}
}

// The bounds are those of docs/kernels.md. The simulated device's own error in f32 is half an ulp.
func TestBoundsAreThoseStated(t *testing.T) {
	check := func(k *kernel.Kernel, change mutation) drivertest.Result {
		return drivertest.CheckKernel(t.Context(), mutant{prefix: k.String(), mutation: change}.open(), k)
	}
	for _, c := range []struct {
		family kernel.Family
		ulps   float64
	}{
		{kernels.AddKernel, 0}, {kernels.MulKernel, 0}, {kernels.FloorKernel, 0}, {kernels.DivKernel, 3}, {kernels.SqrtKernel, 3},
		{kernels.ExpKernel, 3}, {kernels.LogKernel, 3}, {kernels.Log1pKernel, 2}, {kernels.SinKernel, 4}, {kernels.CosKernel, 4},
		{kernels.TanhKernel, 5}, {kernels.ErfKernel, 16}, {kernels.PowKernel, 16},
	} {
		narrow := c.family.For(dtype.F32)
		wide := c.family.For(dtype.F64)
		if result := check(narrow, offByULPs[float32](max(c.ulps-1, 0))); result.Status != drivertest.Passed {
			t.Errorf("within its bound: %+v", result)
		}
		if result := check(narrow, offByULPs[float32](c.ulps+1)); result.Status != drivertest.Failed {
			t.Errorf("beyond its bound: %+v", result)
		}
		if result := check(wide, offByULPs[float64](c.ulps+1)); result.Status != drivertest.Failed {
			t.Errorf("beyond its bound: %+v", result)
		}
	}
}

func TestOnlyOpenCLMayFlushSubnormals(t *testing.T) {
	mul := kernels.MulKernel.For(dtype.F32)
	for dialect, want := range map[kernel.Dialect]drivertest.Status{kernel.OpenCLC: drivertest.Skipped, kernel.CUDAC: drivertest.Failed} {
		dev := mutant{dialect: dialect, prefix: mul.String(), mutation: flushBelow[float32](0x1p-126)}.open()
		if result := drivertest.CheckCase(t.Context(), dev, "kernel/subnormals"); result.Status != want {
			t.Errorf("with %s, got %+v, want %s", dialect, result, want)
		}
		if result := drivertest.CheckKernel(t.Context(), dev, mul); result.Status != drivertest.Passed {
			t.Errorf("with %s, the flushing counts twice: %+v", dialect, result)
		}
	}
}
