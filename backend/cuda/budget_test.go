package cuda

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/testing/budget"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

var sass = &budget.Syntax{
	Instruction: regexp.MustCompile(`^\s+/\*[0-9a-f]+\*/\s+[^N.]`), // but for padding
	Label:       regexp.MustCompile(`^(\.L_\w+):`),
	Jump:        regexp.MustCompile(`BRA.*\((\.L_\w+)\)`),
	WideLoad:    regexp.MustCompile(`LDG\S*\.128`),
	WideStore:   regexp.MustCompile(`STG\S*\.128`),
	Shuffle:     regexp.MustCompile(`SHFL`),
	Convert:     regexp.MustCompile(`HADD2\.F32|F2F\S*\.F16`),
	MultiplyAdd: regexp.MustCompile(`FFMA`),
	Spill:       regexp.MustCompile(`\b(STL|LDL)\b`),
	Divide:      regexp.MustCompile(`I2F\S*\.RP`), // with which one starts
}

func TestMachineCodeKeepsItsBudgets(t *testing.T) {
	prefix := standin.Package(t, "cuda")
	t.Setenv("CUDA_HOME", prefix)
	nvdisasm := budget.Tool(t, "nvdisasm")
	hopper := &cudalike.Card{Architecture: "sm_90", Properties: driver.Properties{Capability: driver.Capability{Major: 9}}}
	nvrtc, fromPTX := Must(toolchain(hopper, "nvrtc", 13020)), Must(toolchain(hopper, "ptx", 13020))
	t.Run("nvrtc", func(t *testing.T) {
		m := budget.Machine{Generator: nvrtc.Generator, Dialect: kernel.CUDAC, Syntax: sass, Target: fmt.Sprint(nvrtc.Target, nvrtc.GeneratedFlags)}
		m.Assemble = func(t *testing.T, source launching.Source) string {
			return budget.Output(t, nvdisasm, "-c", budget.File(t, "kernel.cubin", Must(nvrtc.Compile("it", source.Text, nvrtc.GeneratedFlags))))
		}
		budget.Check(t, m)
	})
	t.Run("ptx", func(t *testing.T) {
		ptxas := filepath.Join(prefix, "bin", "ptxas")
		m := budget.Machine{Generator: fromPTX.Generator, Syntax: sass, Target: budget.Output(t, ptxas, "--version")}
		m.Assemble = func(t *testing.T, source launching.Source) string {
			path := budget.File(t, "kernel.ptx", []byte(source.Text))
			budget.Output(t, ptxas, "-arch=sm_90", "-o", path+".cubin", path)
			return budget.Output(t, nvdisasm, "-c", path+".cubin")
		}
		budget.Check(t, m)
	})
}
