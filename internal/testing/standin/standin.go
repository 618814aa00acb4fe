// Package standin builds, for tests, the reference plugin and the libraries in testdata that stand in for the
// vendors' drivers. A stand-in is not hardware: it shows that calls are made as the vendor documents them.
package standin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/testing/testenv"
)

// Package returns the prefix of a vendor's real packages from conda-forge, which ACCEL_TEST_CUDA or
// ACCEL_TEST_HIP names, or skips the test.
func Package(t testing.TB, vendor string) string {
	variable := "ACCEL_TEST_" + strings.ToUpper(vendor)
	if os.Getenv(variable) == "" {
		testenv.Need(t, fmt.Errorf("%s does not name the vendor's packages; see .ci/run", variable))
	}
	return os.Getenv(variable)
}

// HeaderFlags lets the C compiler find a vendor's headers, or skips the test.
func HeaderFlags(t testing.TB, vendor string) []string {
	switch vendor {
	case "cuda":
		prefix := Package(t, vendor)
		headers := prefix + "/targets/x86_64-linux/include"
		return []string{"-I" + headers, "-I" + headers + "/cccl", "-I" + prefix + "/include"}
	case "hip":
		testenv.Need(t, testenv.ErrorOf(os.Stat("/usr/include/hip/hip_runtime_api.h")))
	}
	return nil
}

// built holds each library's bytes by its command, so that a process compiles it once.
var built sync.Map

// Compile builds a shared library in a folder of the test's, and returns its path. Each call gives a file of its own,
// which shares no state with the others once it is loaded. The sources must not change between calls.
func Compile(t testing.TB, arguments ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		testenv.Need(t, errors.New("the libraries are for Linux"))
	}
	testenv.NeedPrograms(t, "cc")
	library, key := filepath.Join(t.TempDir(), "library.so"), strings.Join(arguments, "\x00")
	if binary, ok := built.Load(key); ok {
		testenv.OK(t, os.WriteFile(library, binary.([]byte), 0o700))
		return library
	}
	level := "-O0" // which halves the compiler's time
	if testenv.Exhaustive() {
		level = "-O1" // for the products of the long sweeps
	}
	arguments = append([]string{level, "-U_FORTIFY_SOURCE", "-Wall", "-Werror", "-shared", "-fPIC", "-pthread", "-Wl,-Bsymbolic", "-o", library}, arguments...)
	if output, err := exec.CommandContext(t.Context(), "cc", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	built.Store(key, testenv.Must(os.ReadFile(library)))
	return library
}

// Plugin builds the reference plugin under a name.
func Plugin(t testing.TB, name string) string {
	folder := filepath.Join(testenv.Root(), "backend", "plugin")
	sources := testenv.Must(filepath.Glob(filepath.Join(folder, "reference", "*.c")))
	return Compile(t, append(sources, "-fvisibility=hidden", "-I"+filepath.Join(folder, "include"), fmt.Sprintf("-DPLUGIN_NAME=%q", name))...)
}

var libraryNames = map[string][]string{
	"cuda": {"libcuda.so.1", "libnvrtc.so.13", "libcublas.so.13", "libnvtx3interop.so.1", "libnccl.so.2"},
	"hip":  {"libamdhip64.so.7", "libhiprtc.so.7", "librocblas.so.5", "libroctx64.so.4", "librccl.so.1"},
	"mlu":  {"libcndrv.so", "libcnrtc.so", "libcncl.so"},
}

// Driver is a stand-in that has been built.
type Driver struct {
	Folder string // which has it under the name of each of the vendor's libraries
	path   string
}

// Install builds a vendor's stand-in, and sets the environment so that its backend finds it. Each call gives a
// driver of its own. The kernels' cache is then the test's, since a stand-in's binaries suit no real card.
func Install(t testing.TB, vendor string) Driver {
	t.Helper()
	python := testenv.Python(t)
	sources := filepath.Join(testenv.Root(), "internal", "testing", "standin", "testdata")
	arguments := append(HeaderFlags(t, vendor), fmt.Sprintf("-DSOURCES=%q", sources), fmt.Sprintf("-DPYTHON=%q", python))
	if vendor != "mlu" {
		arguments = append(arguments, filepath.Join(sources, "nccl.c"))
	}
	for _, name := range []string{"device", "memory", "stream", "kernel", "blas", "collectives", vendor} {
		arguments = append(arguments, filepath.Join(sources, name+".c"))
	}
	d := Driver{path: Compile(t, arguments...)}
	d.Folder = filepath.Dir(d.path)
	for _, name := range libraryNames[vendor] {
		testenv.OK(t, os.Symlink(d.path, filepath.Join(d.Folder, name)))
	}
	if vendor == "hip" {
		kernels := filepath.Join(d.Folder, "rocblas", "library")
		testenv.OK(t, os.MkdirAll(kernels, 0o700))
		testenv.OK(t, os.WriteFile(filepath.Join(kernels, "TensileLibrary_lazy_gfx942.dat"), nil, 0o600))
	}
	t.Setenv("ACCEL_LIBRARY_PATH", d.Folder)
	t.Setenv("CNPX_LIB_PATH", d.path)
	t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
	t.Setenv("STANDIN_PIPES", t.TempDir())
	return d
}

// Func returns one of the stand-in's functions.
func (d Driver) Func(name string) dl.Func { return testenv.Must(dl.Open(d.path)).Func(name) }

// Count calls one that gives a number, such as standin_products.
func (d Driver) Count(name string) int { return int(int32(d.Func(name).Call())) }
