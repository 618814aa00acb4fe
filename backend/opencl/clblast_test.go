package opencl_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/cc"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// It needs Debian's libclblast-dev. A name has the side, and then a t for each operand that is transposed.
func BenchmarkAgainstCLBlast(b *testing.B) {
	s := open(b, 0, "").DefaultStream()
	library, err := Must(cc.Find()).Compile("clblast.c", string(Must(os.ReadFile("testdata/clblast.c"))), []string{"-lclblast", "-lOpenCL"})
	Need(b, err)
	peer := Must(cc.Load(library))
	call := func(name string, args ...uintptr) {
		if int32(peer.Func(name).Call(args...)) != 0 {
			b.Fatalf("CLBlast's %s failed", name)
		}
	}
	compare := func(name string, side, columns int, left, right uintptr) {
		b.Run(fmt.Sprintf("%s-%d-%c%c", name, side, "nt"[left], "nt"[right]), func(b *testing.B) {
			call("prepare", uintptr(side))
			OK(b, tensor.Do(s, func(t *tensor.Scope) {
				x, y, out := t.Full(dtype.F32, 1, side, side), t.Full(dtype.F32, 1, side, columns), t.Empty(dtype.F32, side, columns)
				if left == 1 {
					x = x.T()
				}
				if right == 1 {
					y = y.T()
				}
				inTurn(b, func() {
					t.Into(out).MatMul(x, y)
					OK(b, s.Synchronize(b.Context()))
				}, func() { call(name, left, right) })
				Equal(b, Must(tensor.Item[float32](b.Context(), s, t.Min(out))), float32(side))
			}))
		})
	}
	for layout := range uintptr(4) {
		compare("product", 1024, 1024, layout>>1, layout&1)
	}
	compare("matvec", 4096, 1, 0, 0)
	compare("matvec", 4096, 1, 1, 0)
}
