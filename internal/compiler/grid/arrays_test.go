package grid_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/internal/ops/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// The hazards in package gen show that the results stay right.
func TestWhichArraysStayShared(t *testing.T) {
	for _, c := range []struct {
		family          kernel.Family
		shared, cleared string
	}{
		{kernels.SoftmaxKernel, "", ""},                              // a group is one subgroup
		{kernels.LongReduceKernel, "shares", ""},                     // each item writes its own before any is read
		{kernels.LongScanKernel, "partial sums", ""},                 // and the quads are in registers
		{kernels.ReduceKernel, "partial", "partial"},                 // an item beyond the last result writes nothing
		{kernels.LargeTiledMatMulKernel, "left right", "left right"}, // the first round might read them, for all that is known
	} {
		k := c.family.For(dtype.F32)
		fn := grid.Prepare(Must(lower.Target{Grid: true, Subgroup: 32}.Lower(k, &lower.Layout{})), k.GroupSize())
		var shared, cleared []string
		for _, array := range fn.Body.Arrays() {
			if array.Space == ssa.Shared {
				shared = append(shared, array.Name)
			}
		}
		fn.Body.Walk(func(v *ssa.Value) {
			switch {
			case v.Op == ssa.Clear && v.Array.Space == ssa.Shared:
				cleared = append(cleared, v.Array.Name)
			case v.Array != nil && v.Array.Space == ssa.Private && v.Op != ssa.Clear && !v.Args[0].IsConst():
				t.Errorf("%s of %s cannot be in registers", v.Array.Name, k)
			}
		})
		Equal(t, strings.Join(slices.Sorted(slices.Values(shared)), " "), c.shared, k.String())
		Equal(t, strings.Join(slices.Sorted(slices.Values(cleared)), " "), c.cleared, k.String())
	}
}
