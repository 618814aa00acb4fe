package cuda

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/testing/backendtest"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestRules(t *testing.T) { backendtest.Rules(t, "cuda") }

func TestStatusesThatTheHeaderCallsFatal(t *testing.T) {
	header := Must(os.ReadFile(filepath.Join(standin.Package(t, "cuda"), "targets/x86_64-linux/include/cuda.h")))
	kinds := map[int]error{1: nil, 2: accel.ErrOutOfMemory}
	for _, match := range regexp.MustCompile(`/\*\*((?:[^*]|\*[^/])*)\*/\s*CUDA_ERROR_\w+\s*=\s*(\d+)`).FindAllSubmatch(header, -1) {
		if bytes.Contains(match[1], []byte("relaunched")) {
			kinds[Must(strconv.Atoi(string(match[2])))] = accel.ErrDeviceLost
		}
	}
	Equal(t, kinds[700], accel.ErrDeviceLost, "what the header says of an illegal address")
	backendtest.Statuses(t, "cuda", kinds)
}

func TestACardThatTheToolkitHasDropped(t *testing.T) {
	t.Setenv("STANDIN_CAPABILITY", "70")
	a, _ := backendtest.OnStandIn(t, "cuda")
	dev := Must(a.Device(0))
	backendtest.Model(t, dev)
	backendtest.FellBack(t, dev, "no_blas", "libcublas.so.12")
	backendtest.FellBack(t, dev, "ptx", "libnvrtc.so.12")
}

// NVRTC opens its library of built-in functions by bare name. NVIDIA's own build has no RPATH through which to find
// it. Each case has a process of its own, since a library that has been loaded once is always found.
func TestNVRTCWithoutAnRPATH(t *testing.T) {
	const inChild = "ACCEL_TEST_BUILTINS"
	switch os.Getenv(inChild) {
	case "beside":
		chain := Must(toolchain(card(9, 0), "nvrtc", 13020))
		OK(t, ErrorOf(chain.Compile("it", scale, chain.NativeFlags)))
		return
	case "missing":
		Fails(t, Must(toolchain(card(9, 0), "auto", 13020)).NoCompiler, nil, "libnvrtc-builtins")
		return
	}
	installed, folder := filepath.Join(standin.Package(t, "cuda"), "lib"), t.TempDir()
	library := Must(os.ReadFile(filepath.Join(installed, "libnvrtc.so.13")))
	library = bytes.Replace(library, []byte("$ORIGIN\x00"), []byte("/absent\x00"), 1)
	OK(t, os.WriteFile(filepath.Join(folder, "libnvrtc.so.13"), library, 0o600))
	run := func(name string) {
		child := Command(t, os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"="+name, cudalike.LibraryPath+"="+folder, "LD_LIBRARY_PATH=")
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%s: %s", name, strings.TrimSpace(string(output)))
		}
	}
	run("missing")
	for _, builtins := range Must(filepath.Glob(filepath.Join(installed, "libnvrtc-builtins.so.*"))) {
		OK(t, os.Symlink(builtins, filepath.Join(folder, filepath.Base(builtins))))
	}
	run("beside")
}
