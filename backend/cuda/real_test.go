package cuda

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/emit/ptx"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/testing/backendtest"
	"github.com/accel/accel/internal/testing/budget"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

// These tests use NVIDIA's own headers, compilers and libraries, none of which needs a GPU.

func card(major, minor int) *cudalike.Card {
	return &cudalike.Card{Architecture: fmt.Sprint("sm_", 10*major+minor), Properties: driver.Properties{Capability: driver.Capability{Major: major, Minor: minor}}}
}

func TestConstantsMatchTheHeaders(t *testing.T) {
	backendtest.ConstantsMatch(t, "#include <cuda.h>\n#include <cublas_v2.h>", standin.HeaderFlags(t, "cuda"))
}

func TestTheLibrariesHaveEverySymbol(t *testing.T) {
	prefix, folder := standin.Package(t, "cuda"), t.TempDir()
	for stub, name := range map[string]string{"libcuda.so": "libcuda.so.1", "libcublas.so": "libcublas.so.13"} {
		OK(t, os.Symlink(filepath.Join(prefix, "targets/x86_64-linux/lib/stubs", stub), filepath.Join(folder, name)))
	}
	t.Setenv(cudalike.LibraryPath, folder)
	t.Setenv("CUDA_HOME", prefix)
	library := Must(openDriver())
	if api := bind(library); len(library.Missing) > 0 || api.Ranges() == nil {
		t.Errorf("the driver lacks %v, or NVTX lacks something", library.Missing)
	}
	OK(t, ErrorOf(openBLAS(card(9, 0), 13020)))
	Fails(t, accel.NewAccelerator(Registered("cuda").(*cudalike.Backend).Fresh()).Unavailable(), accel.ErrUnavailable, "cuInit returned 34", "install NVIDIA's driver")
}

func TestNVRTCCompilesEveryKernel(t *testing.T) {
	t.Setenv("CUDA_HOME", standin.Package(t, "cuda"))
	hopper := Must(toolchain(card(9, 0), "nvrtc", 13020))
	Fails(t, ErrorOf(hopper.Compile("it", "int broken = undeclared_name;", hopper.NativeFlags)), nil, "undeclared_name")
	if future := Must(toolchain(card(20, 0), "auto", 20000)); !strings.Contains(string(Must(future.Compile("it", scale, future.NativeFlags))), ".entry scale") {
		t.Error("a card that is newer than NVRTC gets no PTX")
	}
	if ampere := Must(toolchain(card(8, 0), "nvrtc", 13020)); !strings.HasSuffix(ampere.Target, "for sm_80") || !strings.HasPrefix(ampere.Target, "NVRTC 13.") {
		t.Errorf("the cache's key, %q, lacks the compiler's version or the card's architecture", ampere.Target)
	}
	if Must(toolchain(card(6, 1), "auto", 13020)).Compile != nil {
		t.Error("a card that is too old for NVRTC does not get accel's PTX")
	}
	backendtest.EveryKernel(t, hopper.Generator, 40, func(sources []driver.Source) error {
		return backendtest.CompileTogether(hopper, sources)
	})
}

func TestPtxasAssemblesEveryKernel(t *testing.T) {
	ptxas := filepath.Join(standin.Package(t, "cuda"), "bin", "ptxas")
	version := budget.Output(t, ptxas, "--version")
	backendtest.EveryKernel(t, cudalike.GeneratorFor(ptx.Target{Card: 90}), 1, func(sources []driver.Source) error {
		return ErrorOf(backendtest.Cached(version, sources[0].Text, func() ([]byte, error) {
			cmd := exec.CommandContext(t.Context(), ptxas, "-arch=sm_90", "-O0", "--warning-as-error", "-o", os.DevNull, "-")
			cmd.Stdin = strings.NewReader(sources[0].Text)
			if output, err := cmd.CombinedOutput(); err != nil {
				return nil, fmt.Errorf("%w: %s", err, output)
			}
			return []byte("accepted"), nil
		}))
	})
}
