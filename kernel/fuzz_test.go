package kernel

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func FuzzSignature(f *testing.F) {
	f.Add("Add 0 f32;out f32 element w;a float32 element r;n i64 uniform r")
	f.Add("Sum 256 bf16 f32;x bf16 slice rw")
	f.Add("Sum -1;x f32 slice r")
	f.Add("e 0;x f32 element r;x f32 element d")
	f.Add("Plane 0;x f32 element w;height i64 uniform d;width i64 uniform d")
	f.Add("Wide 0" + strings.Repeat(";x f32 element r", MaxArgs+1))
	f.Fuzz(func(t *testing.T, signature string) {
		k, err := parse(signature)
		if err != nil {
			return
		}
		if k.GroupSize() < 0 || len(k.Params()) > MaxArgs || 2*k.Rank()-1 > len(k.Params()) {
			t.Fatalf("a kernel has groups of %d, the rank %d, and %d arguments", k.GroupSize(), k.Rank(), len(k.Params()))
		}
		plain := fmt.Sprint(k.Name(), " ", k.GroupSize(), " ", strings.Trim(fmt.Sprintf("%v", k.types), "[]"))
		for _, p := range k.Params() {
			plain += fmt.Sprintf(";%s %s %s %s%s", p.Name, p.DType, []string{"uniform", "element", "slice"}[p.Role], Select(p.Read, "r", "-"), Select(p.Write, "w", "-"))
		}
		k.rank = 0 // its marks are no part of the Params
		if again, err := parse(plain); !reflect.DeepEqual(again, k) {
			t.Fatalf("%+v, written as %q, is %+v, %v", k, plain, again, err)
		}
	})
}
