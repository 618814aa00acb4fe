package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// everything is the variable, set in CI, that asks for every test.
const everything = "ACCEL_TEST_ALL"

// Need skips a test that lacks a driver or tool, saying why. Where ACCEL_TEST_ALL is set, the test fails instead.
func Need(t testing.TB, missing error) {
	t.Helper()
	switch {
	case missing == nil:
	case os.Getenv(everything) != "":
		t.Fatalf("%s is set, and this test cannot run: %v", everything, missing)
	default:
		t.Skip(missing)
	}
}

// NeedPrograms is [Need] for programs on the PATH.
func NeedPrograms(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		Need(t, ErrorOf(exec.LookPath(name)))
	}
}

// Python returns the path of the interpreter itself, or skips the test. The python3 on the PATH may be a version
// manager's script, which is slow to start and may have no interpreter behind it.
func Python(t testing.TB) string {
	t.Helper()
	path, err := findPython()
	Need(t, err)
	return string(path)
}

var findPython = sync.OnceValues(func() ([]byte, error) {
	path, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		return nil, fmt.Errorf("python3 does not run: %w", err)
	}
	return path, nil
})

// Exhaustive reports whether the long sweeps are to run: ACCEL_TEST_ALL is set, and -short is not. A test that
// has a quick form chooses with it or with [Effort]. One that has none calls [Sweep].
func Exhaustive() bool { return os.Getenv(everything) != "" && !testing.Short() }

// Effort returns the count or size that suits the run.
func Effort(quick, exhaustive int) int {
	if Exhaustive() {
		return exhaustive
	}
	return quick
}

// Sweep skips a long test unless the run is [Exhaustive]. The reason says what takes the time.
func Sweep(t testing.TB, reason string) {
	t.Helper()
	if !Exhaustive() {
		t.Skipf("%s, so it runs only with %s=1 and without -short", reason, everything)
	}
}

// Shared returns the path of a file of other people's that is kept beside the checkout, and
// skips the test if it is not there.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the test needs data that is not part of the project: %v", err)
	}
	return path
}
