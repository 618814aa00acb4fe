package cprint_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/cprint"
	"github.com/accel/accel/internal/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// Many GPUs have no doubles, and no test device lacks them.
func TestBuiltInKernelsNeedDoublesOnlyIfTheyTakeThem(t *testing.T) {
	for _, k := range slices.Concat(kernels.AllKernels...) {
		source := Must(cprint.Print(k, kernel.OpenCLC, &cprint.Layout{}, 64)).Text
		takesDoubles := slices.ContainsFunc(k.Params(), func(p kernel.Param) bool { return p.DType == dtype.F64 })
		if !takesDoubles && strings.Contains(source, "cl_khr_fp64") {
			t.Errorf("%s needs doubles", k)
		}
	}
}
