package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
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
