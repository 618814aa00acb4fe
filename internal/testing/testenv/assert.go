package testenv

import (
	"errors"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Failer is the part of a test that the assertions use. A property test's state has it too.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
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
	Contains(t, err.Error(), fragments...)
}

// Contains requires a text to have each of the fragments.
func Contains(t Failer, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			t.Fatalf("%q is missing from:\n%s", fragment, text)
		}
	}
}

// Equal requires two values to be the same. A failure says what they are, if that is given.
func Equal[T comparable](t Failer, got, want T, what ...string) {
	t.Helper()
	if got != want {
		t.Fatalf("%sgot %v, want %v", heading(what), got, want)
	}
}

// Near is [Equal] for values with floats anywhere in them. Those may differ by a fraction of the smaller, or by a
// margin. An empty slice is taken for a nil one.
func Near[T any](t Failer, got, want T, fraction, margin float64, what ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(fraction, margin), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%sthey differ (-want +got):\n%s", heading(what), diff)
	}
}

func heading(what []string) string { return strings.Join(append(what, ""), ": ") }
