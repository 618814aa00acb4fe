package opencl_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testenv"
	"github.com/accel/accel/kernel"
)

// underOclgrind runs some of this package's tests on the simulator, with each buffer an allocation of its exact
// size, and returns what the simulator reports.
func underOclgrind(t *testing.T, pattern string) string {
	if testing.Short() {
		t.Skip("the simulator is slow")
	}
	const library = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
	Need(t, ErrorOf(os.Stat(library)))
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	OK(t, os.WriteFile(filepath.Join(dir, "oclgrind.icd"), []byte(library), 0o600))
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern)
	cmd.Env = append(os.Environ(), "OCL_ICD_VENDORS="+dir, "OCLGRIND_LOG="+log, "OCLGRIND_DATA_RACES=1", "OCLGRIND_NUM_THREADS=1", "ACCEL_EXACT_ALLOC=1")
	output, err := cmd.CombinedOutput()
	if t.Logf("%s", output); err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Fatal(err)
	}
	return string(Must(os.ReadFile(log)))
}

func TestBuiltInKernelsUnderOclgrind(t *testing.T) {
	if report := underOclgrind(t, "^TestConformance$/^(kernel|tensor|random|fault|buffer)$"); report != "" {
		t.Errorf("%.3000s", report)
	}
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
