package cc_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	_ "github.com/accel/accel/backend/cpu/cc"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/host/cc"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

func open(t testing.TB, compileBackend string) *accel.Device {
	a := accel.NewAccelerator(cpu.New(""))
	OK(t, a.SetCompileBackend(compileBackend))
	return Must(a.Device(0))
}

func TestConformance(t *testing.T) {
	Need(t, ErrorOf(cc.Find()))
	backendtest.Suite(t, open(t, "cc"))
}

func TestCompileBackends(t *testing.T) {
	a := accel.NewAccelerator(cpu.New(""))
	before := a.CompileBackend()
	Fails(t, a.SetCompileBackend("inductor"), accel.ErrInvalid, `"inductor"`, "cpu", "go, cc")
	if a.CompileBackend() != before || a.Traits().CompilesKernels != (before == "jit") {
		t.Errorf("a refusal left it at %s", a.CompileBackend())
	}

	t.Setenv("CC", "no-such-compiler")
	dev := Must(a.Device(0))
	OK(t, errors.Join(dev.Load(testkernels.StepKernel), a.SetCompileBackend("cc")))
	Fails(t, dev.Load(testkernels.StepKernel), nil, "no-such-compiler", "set CC")
}

func TestNativeKernels(t *testing.T) {
	Need(t, ErrorOf(cc.Find()))
	dev := open(t, "go")
	native := kernel.Native{
		Dialect: kernel.HostC, Entry: "scale", GroupSize: 1, Flags: []string{"-DBIAS=1"},
		Params: []kernel.Param{{Name: "x", DType: dtype.F32, Role: kernel.Slice, Read: true, Write: true}, {Name: "by", DType: dtype.F32}},
		Source: `void scale(const accel_arg *args, int64_t begin, int64_t end) {
			for (float *x = args[0].data; begin < end; begin++) x[begin] = x[begin] * args[1].f32 + BIAS;
		}`,
	}
	prebuilt := native
	prebuilt.Source, prebuilt.Binary = "", Must(Must(cc.Find()).Compile("scale", c.HostHeader+native.Source, []string{"-DBIAS=100"}))
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		x := tensor.Upload(s, []float32{1, 2, 3})
		OK(t, s.Launch(Must(kernel.NewNative(native)), []int{3}, x.Arg(), accel.Value(2)))
		OK(t, s.Launch(Must(kernel.NewNative(prebuilt)), []int{2}, x.Slice(0, 1, 3).Arg(), accel.Value(3)))
		if got := Must(tensor.Read[float32](t.Context(), s.Stream(), x)); !slices.Equal(got, []float32{3, 115, 121}) {
			t.Errorf("got %v", got)
		}
	}))

	native.Entry = "other"
	Fails(t, dev.Load(Must(kernel.NewNative(native))), nil, "no function other")
	native.Source = "\nvoid other(void) { undeclared++; }"
	if refusal, ok := errors.AsType[*accel.CompileError](dev.Load(Must(kernel.NewNative(native)))); !ok {
		t.Error("bad source gave no CompileError")
	} else {
		Fails(t, refusal, nil, ":2:", "undeclared")
	}
	native.Dialect = kernel.CUDAC
	Fails(t, dev.Load(Must(kernel.NewNative(native))), accel.ErrInvalid, "is CUDA C, and this device takes host C")
}

// The header that changes is included by another, and is left looking older than it was.
func TestAChangedHeaderIsCompiledAgain(t *testing.T) {
	Need(t, ErrorOf(cc.Find()))
	t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
	dev, folder := open(t, "go"), t.TempDir()
	inner := filepath.Join(folder, "inner.h")
	OK(t, os.WriteFile(filepath.Join(folder, "outer.h"), []byte(`#include "inner.h"`), 0o600))
	for _, want := range []int32{1, 2} {
		OK(t, errors.Join(os.WriteFile(inner, fmt.Appendln(nil, "#define VALUE", want), 0o600), os.Chtimes(inner, time.Time{}, time.Unix(int64(9-want), 0))))
		k := Must(kernel.NewNative(kernel.Native{
			Dialect: kernel.HostC, Entry: "set", GroupSize: 1, Flags: []string{"-I" + folder},
			Params: []kernel.Param{{Name: "x", DType: dtype.I32, Role: kernel.Slice, Write: true}},
			Source: "#include <outer.h>\nvoid set(const accel_arg *args) { *(int32_t *)args[0].data = VALUE; }",
		}))
		OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
			x := s.Zeros(dtype.I32, 1)
			OK(t, s.Launch(k, []int{1}, x.Arg()))
			if got := Must(tensor.Item[int32](t.Context(), s.Stream(), x)); got != want || !dev.IsCompiled(k) {
				t.Errorf("the header says %d and the kernel %d; it is cached: %v", want, got, dev.IsCompiled(k))
			}
		}))
	}
}
