package opencl_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/driver/drivertest"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/internal/testing/opcases"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/tensor"
)

// underOclgrind runs some of this package's tests on the simulator, with each buffer an allocation of its exact
// size, and returns what the simulator reports.
func underOclgrind(t *testing.T, pattern string) string {
	Sweep(t, "the simulator is slow")
	const library = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
	Need(t, ErrorOf(os.Stat(library)))
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	OK(t, os.WriteFile(filepath.Join(dir, "oclgrind.icd"), []byte(library), 0o600))
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern)
	cmd.Env = append(os.Environ(), "OCL_ICD_VENDORS="+dir, "OCLGRIND_LOG="+log, "OCLGRIND_DATA_RACES=1", "OCLGRIND_NUM_THREADS=1", "ACCEL_EXACT_ALLOC=1")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Fatal(err)
	}
	return string(Must(os.ReadFile(log)))
}

func TestBuiltInKernelsUnderOclgrind(t *testing.T) {
	if os.Getenv("OCLGRIND_LOG") == "" {
		if report := underOclgrind(t, "^"+t.Name()+"$"); report != "" {
			t.Errorf("%.3000s", report)
		}
		return
	}
	dev := open(t, 0, "")
	opcases.Run(t, dev, opcases.Main())
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		const n = 259
		params := []*tensor.Tensor{s.Uniform(s.Empty(dtype.F32, n), 0, 1), s.Normal(s.Empty(dtype.F32, 3), 0, 1)}
		s.Normal(s.Empty(dtype.BF16, n), 0, 1)
		s.Uniform(s.Empty(dtype.F64, n), 0, 1)
		s.Integers(s.Empty(dtype.I32, n), 0, 9)
		s.Bernoulli(s.Empty(dtype.Bool, n), 0.5)
		s.Permutation(n)
		for _, k := range []*kernel.Kernel{testkernels.Combine64Kernel.For(dtype.F32), testkernels.Combine21Kernel} {
			OK(t, s.Launch(k, []int{2}, s.Empty(dtype.F32, 8).Arg(), s.Zeros(dtype.F32, 2*k.GroupSize()).Arg()))
		}

		scaler := Must(optim.NewScaler(s.Stream(), optim.Scaling()))
		defer scaler.Free()
		for _, config := range []optim.Config{optim.AdamW(0.1), optim.Adagrad(0.1), optim.SGD(0.1)} {
			optimizer, grads := Must(optim.New(s.Stream(), params, config)), []*tensor.Tensor{s.Clone(params[0]), s.Clone(params[1])}
			defer optimizer.Free()
			scaler.Unscale(s, optimizer, grads)
			optim.ClipGradNorm(s, grads, 1)
			scaler.Step(s, optimizer, grads)
			scaler.Update(s)
		}
	}))
	OK(t, dev.Synchronize(t.Context()))
}

// The simulator's device is planned for as a GPU is. These cases reach the plans that need larger operands, or
// other limits.
func TestPlansUnderOclgrind(t *testing.T) {
	if os.Getenv("OCLGRIND_LOG") == "" {
		if report := underOclgrind(t, "^"+t.Name()+"$/^(gpu|plan)$/^[^p]|strips"); report != "" {
			t.Errorf("%.3000s", report)
		}
		return
	}
	drivertest.Run(t, open(t, 0, ""))
}

func TestOclgrindSeesMistakes(t *testing.T) {
	if os.Getenv("OCLGRIND_LOG") == "" {
		if report := underOclgrind(t, "^"+t.Name()+"$"); !strings.Contains(report, "Invalid write") || !strings.Contains(report, "data race") {
			t.Errorf("it reports only %q", report)
		}
		return
	}
	wrong, s := scale, open(t, 0, "").DefaultStream()
	wrong.Source = "__kernel void scale(__global float *x, float by) { x[0] = get_global_id(0); x[3] = by; }"
	OK(t, s.Launch(Must(kernel.NewNative(wrong)), []int{1}, accel.Array(Must(s.Alloc(12)), dtype.F32), accel.Value(1)))
	OK(t, s.Synchronize(t.Context()))
}
