package c_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/ops/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// Many GPUs have no doubles, and no test device lacks them.
func TestBuiltInKernelsNeedDoublesOnlyIfTheyTakeThem(t *testing.T) {
	for _, k := range slices.Concat(kernels.AllKernels...) {
		source := Must(c.Print(k, kernel.OpenCLC, &lower.Layout{}, 64)).Text
		takesDoubles := slices.ContainsFunc(k.Params(), func(p kernel.Param) bool { return p.DType == dtype.F64 })
		if !takesDoubles && strings.Contains(source, "cl_khr_fp64") {
			t.Errorf("%s needs doubles", k)
		}
	}
}
