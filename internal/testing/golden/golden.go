// Package golden reads values that were made with PyTorch, by testdata/make_golden.py.
package golden

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/accel/accel/internal/testing/testenv"
)

// Cases returns those of a file in testdata, or in the folder that ACCEL_GOLDEN names. A
// relative folder is taken from the module's directory.
func Cases[T any](t testing.TB, name string) []T {
	t.Helper()
	dir := cmp.Or(os.Getenv("ACCEL_GOLDEN"), "internal/testing/golden/testdata")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(testenv.Root(), dir)
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	testenv.OK(t, err)
	var file struct{ Cases []T }
	testenv.OK(t, json.Unmarshal(text, &file))
	if len(file.Cases) == 0 {
		t.Fatalf("%s in %s has no cases", name, dir)
	}
	return file.Cases
}

// Hex is an integer that is written in hexadecimal.
type Hex uint64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hex) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 16, 64)
	*h = Hex(value)
	return err
}

// Float is a float32 or a float64 that is written as its bits.
type Float float64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *Float) UnmarshalText(text []byte) error {
	var bits Hex
	err := bits.UnmarshalText(text)
	*f = Float(math.Float64frombits(uint64(bits)))
	if len(text) == 8 {
		*f = Float(math.Float32frombits(uint32(bits)))
	}
	return err
}
