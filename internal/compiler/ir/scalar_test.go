package ir

import (
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/numeric"
)

func TestEachElementTypeHasAScalarLikeIt(t *testing.T) {
	for _, d := range dtype.All() {
		s := ScalarOf(d)
		if s.DType() != d || s.Size() != d.Size() || s.IsHalf() != d.IsHalf() || s.IsInteger() != d.IsInteger() || s.IsSigned() != numeric.IsSigned(d) {
			t.Errorf("%s has the scalar %+v", d, scalars[s])
		}
	}
}

func TestTheFirstReleasesNumbersKeepTheirMeanings(t *testing.T) {
	stored := map[Scalar]string{
		1: "float64", 2: "float32", 3: "dtype.Float16", 4: "dtype.BFloat16", 5: "int64", 6: "int32", 7: "uint8", 8: "bool",
		64: "int", 65: "uint32", 66: "uint64",
	}
	for number, goName := range stored {
		if s, usable := ScalarNamed(goName); s != number || !usable {
			t.Errorf("%s is number %d, and usable is %t; want %d", goName, s, usable, number)
		}
	}
}
