package xpu_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/device/opencl"
	"github.com/accel/accel/internal/testing/budget"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

var xe = &budget.Syntax{
	Instruction: regexp.MustCompile(`^(\(.*\))?\s+[a-z]`),
	Label:       regexp.MustCompile(`^(\w+):`),
	Jump:        regexp.MustCompile(`(?:jmpi|goto\.b|while).*\s(\w+)\s+(?:\{.*\}\s+)?//`),
	WideLoad:    regexp.MustCompile(`load\.ugm\.d32x4\.|0x\w{6}[^F]\w .*read with xyzw`), // surface 0xFE is the shared memory
	WideStore:   regexp.MustCompile(`store\.ugm\.d32x4|0x\w{6}[^F]\w .*write with xyzw`),
	Shuffle:     regexp.MustCompile(`r\[a0\.`),
	Convert:     regexp.MustCompile(`\sr[\d.]+<\d+;\d+,\d+>:hf\b`),
	MultiplyAdd: regexp.MustCompile(`\smad\s.*:f\b`),
	Spill:       regexp.MustCompile(`^//\.spill size|^PerThreadPrivateMemorySize= [1-9]`),
}

func TestMachineCodeKeepsItsBudgets(t *testing.T) {
	ocloc, err := exec.LookPath("ocloc")
	Need(t, err)
	version := Must(os.Stat(ocloc)).ModTime().String() // it has no option that prints one
	for device, subgroups := range map[string][]int{"dg2": {8, 16, 32}, "pvc": {16, 32}} {
		t.Run(device, func(t *testing.T) {
			m := budget.Machine{Generator: opencl.GeneratorOf(256, subgroups, false), Dialect: kernel.OpenCLC, Syntax: xe, Target: "ocloc from " + version + " for " + device}
			m.Assemble = func(t *testing.T, source launching.Source) string {
				path := budget.File(t, "kernel.cl", []byte(source.Text))
				dir := filepath.Dir(path)
				// It disassembles only with a library that Debian does not give it, but its compiler can leave a listing.
				budget.Output(t, "env", "IGC_ShaderDumpEnable=1", "IGC_DumpToCustomDir="+dir, ocloc, "compile", "-file", path, "-device", device, "-out_dir", dir,
					"-options", strings.Join(append(opencl.IntelGPUFlags(source), "-w"), " "))
				last := func(pattern string) string { // a second try has a longer name
					return string(Must(os.ReadFile(slices.Max(Must(filepath.Glob(filepath.Join(dir, pattern)))))))
				}
				return last("*_simd*.asm") + regexp.MustCompile(`PerThreadPrivateMemorySize= \d+`).FindString(last("*.cos"))
			}
			budget.Check(t, m)
		})
	}
}
