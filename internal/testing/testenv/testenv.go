// Package testenv has what the module's tests share.
package testenv

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// root is found before any test can leave its package's directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Root returns the module's directory.
func Root() string { return root }

// Need skips a test that lacks a driver or tool, saying why. Where ACCEL_TEST_ALL is set, as
// it is in CI, the test fails instead.
func Need(t testing.TB, missing error) {
	t.Helper()
	switch {
	case missing == nil:
	case os.Getenv("ACCEL_TEST_ALL") != "":
		t.Fatalf("ACCEL_TEST_ALL is set, and this test cannot run: %v", missing)
	default:
		t.Skip(missing)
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

// SeedProperties fixes the seed of property tests, unless the command line gives one. Call it
// from TestMain.
func SeedProperties() {
	for name, value := range map[string]string{"rapid.seed": "20260101", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Must returns value, and panics if there is an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ErrorOf returns the second of two results.
func ErrorOf[T any](_ T, err error) error { return err }

// Failer is the part of a test that [OK] and [Fails] use.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// OK ends the test if there is an error.
func OK(t Failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Fails requires an error of a kind, or of any for nil, whose text has each of the fragments.
func Fails(t Failer, err, kind error, fragments ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want %v", err, kind)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Error(), fragment) {
			t.Fatalf("the error %q does not mention %q", err, fragment)
		}
	}
}
