package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/accel/accel/internal/compiler/emit/ptx"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/kernel"
)

var nvrtcFiles = map[int]cudalike.Files{
	13: {Linux: []string{"libnvrtc.so.13"}, Windows: []string{"nvrtc64_130_0.dll"}},
	12: {Linux: []string{"libnvrtc.so.12"}, Windows: []string{"nvrtc64_120_0.dll"}},
	11: {Linux: []string{"libnvrtc.so.11.2"}, Windows: []string{"nvrtc64_112_0.dll"}},
}

func toolchain(c *cudalike.Card, choice string, driverVersion int) (*cudalike.Toolchain, error) {
	fromPTX := &cudalike.Toolchain{Generator: cudalike.GeneratorFor(ptx.Target{Card: capabilityOf(c)}), Target: "the driver, from PTX"}
	if choice == "ptx" {
		return fromPTX, nil
	}
	t, err := nvrtcToolchain(c, driverVersion)
	if err == nil || choice == "nvrtc" {
		return t, err
	}
	fromPTX.NoCompiler = err
	return fromPTX, nil
}

// nvrtcToolchain makes a cubin where it can, since a driver refuses the PTX of a later toolkit. For a card that is
// newer than NVRTC, so is the driver.
func nvrtcToolchain(c *cudalike.Card, driverVersion int) (*cudalike.Toolchain, error) {
	library, err := toolkit.Open(versioned(c, driverVersion, nvrtcFiles), cudalike.ExplainBy("nvrtcGetErrorString"))
	if err != nil {
		return nil, fmt.Errorf("no NVRTC suits this driver and card (%w); install one, or set CUDA_HOME", err)
	}
	own := capabilityOf(c)
	known, err := architectures(library)
	if err != nil {
		return nil, err
	}
	known = slices.DeleteFunc(known, func(arch int32) bool { return int(arch) > own })
	if len(known) == 0 {
		return nil, fmt.Errorf("%s does not compile for %s; install an earlier one", library.Name, c.Architecture)
	}
	output, architecture := "CUBIN", c.Architecture
	if nearest := int(slices.Max(known)); nearest != own {
		output = "PTX"
		architecture = fmt.Sprint("compute_", nearest)
	}
	compiler := bindNVRTC(library, output)
	t, err := compiler.Toolchain("NVRTC", kernel.CUDAC)
	if err != nil {
		return nil, err
	}
	t.Target += " for " + architecture
	t.GeneratedFlags = []string{"--gpu-architecture=" + architecture, "--fmad=false", "-w"}
	t.NativeFlags = []string{"--gpu-architecture=" + architecture}
	if loadBuiltins(compiler) != nil { // NVRTC may yet find them, and only a compilation, which is slow, shows that
		if _, err := t.Compile("an empty program", "", t.GeneratedFlags); err != nil {
			return nil, fmt.Errorf("%s cannot compile (%s); install NVRTC whole", library.Name, strings.Join(strings.Fields(err.Error()), " "))
		}
	}
	for _, root := range toolkit.Roots() {
		if _, err := os.Stat(filepath.Join(root, "include", "cuda_fp16.h")); err == nil {
			t.NativeFlags = append(t.NativeFlags, "-I"+filepath.Join(root, "include"))
			break
		}
	}
	return t, nil
}

// loadBuiltins loads NVRTC's library of built-in functions from the folder that NVRTC is in. NVRTC asks for it by bare
// name, which finds one outside the loader's own folders only if it is loaded already.
func loadBuiltins(compiler *cudalike.Compiler) error {
	major, minor, err := compiler.Release()
	if err != nil {
		return err
	}
	name := fmt.Sprintf("libnvrtc-builtins.so.%d.%d", major, minor)
	if runtime.GOOS == "windows" {
		name = fmt.Sprintf("nvrtc-builtins64_%d%d.dll", major, minor)
	}
	_, err = dl.Open(filepath.Join(filepath.Dir(compiler.Version.File()), name))
	return err
}

func architectures(l *cudalike.Library) ([]int32, error) {
	countOf, list := l.Function("nvrtcGetNumSupportedArchs"), l.Function("nvrtcGetSupportedArchs")
	count, err := countOf.Get()
	if err != nil || count == 0 {
		return nil, err
	}
	known := make([]int32, count)
	return known, list.Do(uintptr(unsafe.Pointer(&known[0])))
}

func bindNVRTC(l *cudalike.Library, output string) *cudalike.Compiler {
	f := l.Function
	return &cudalike.Compiler{
		Version: f("nvrtcVersion"), Create: f("nvrtcCreateProgram"), Build: f("nvrtcCompileProgram"), Destroy: f("nvrtcDestroyProgram"),
		LogSize: f("nvrtcGetProgramLogSize"), Log: f("nvrtcGetProgramLog"), OutputSize: f("nvrtcGet" + output + "Size"), Output: f("nvrtcGet" + output),
	}
}
