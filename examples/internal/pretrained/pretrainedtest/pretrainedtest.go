// Package pretrainedtest gives tests their models.
package pretrainedtest

import (
	"testing"

	"github.com/accel/accel/examples/internal/pretrained"
	"github.com/accel/accel/internal/testing/testenv"
)

// Fetch is [pretrained.Fetch] for a test, which it skips, saying why, if the model cannot be had. Where ACCEL_TEST_ALL is set,
// the test fails instead.
func Fetch(t testing.TB, model string, files ...string) string {
	t.Helper()
	path, err := pretrained.Fetch(t.Context(), model, files...)
	testenv.Need(t, err)
	return path
}
