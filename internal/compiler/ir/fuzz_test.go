package ir_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// FuzzDecode requires that what is decoded can be encoded again, walked, and printed as C or else refused by name.
func FuzzDecode(f *testing.F) {
	for _, family := range testkernels.AllKernels {
		f.Add(family[0].Body())
	}
	f.Add("f 1 x 6 0 0 1 0 2 = 2 - 1 6 x 1 9 6 g 0 2 6 6 1 return 2 0 6 1 0 6 2 0 for - - 1 switch 1 0 8 1 1 break 1 block 1 continue")
	f.Fuzz(func(t *testing.T, body string) {
		fn, err := ir.Decode(body)
		if err != nil {
			Fails(t, err, nil, "run accel gen again")
			return
		}
		if again, err := ir.Decode(ir.Encode(&ir.Kernel{Func: fn})); !reflect.DeepEqual(again, fn) {
			t.Fatalf("it changes when it is encoded again: %v", err)
		}
		ir.Writes(fn.Body, func(v *ir.Var) {
			if v == nil {
				t.Fatal("it writes to no variable")
			}
		})
		if count := len(fn.Results) + len(fn.Params); count <= kernel.MaxArgs {
			signature := "fuzzed 64"
			for i := range count {
				signature += fmt.Sprintf(";a%d f32 element rw", i)
			}
			if _, err := c.Print(kernel.DefineV1(signature+"\n"+body, nil), kernel.OpenCLC, &lower.Layout{}, 64); err != nil {
				Fails(t, err, nil, "fuzzed")
			}
		}
	})
}
