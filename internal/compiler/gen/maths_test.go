package gen_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/cpu/cc"
	_ "github.com/accel/accel/backend/cuda"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/ops/maths"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

func TestEveryCompilerTakesItsMathsFromTheLibrary(t *testing.T) {
	for _, path := range []string{"cpu/jit", "cpu/cc", "opencl/opencl", "cuda/ptx"} {
		t.Run(path, func(t *testing.T) {
			prepare(t, path)
			backend, compileBackend, _ := strings.Cut(path, "/")
			a := accel.NewAccelerator(Registered(backend))
			OK(t, a.SetCompileBackend(compileBackend))
			stream := Must(a.Device(0)).DefaultStream()
			compareMaths[float32](t, stream)
			compareMaths[float64](t, stream)
		})
	}
}

// everyFunction is a kernel of x and y, with a result for each of some functions of the library.
type everyFunction []*kernel.Kernel

func (functions everyFunction) Func() *ir.Func {
	t := ir.ScalarOf(functions[0].Params()[0].DType)
	fn, results := &ir.Func{Name: "every"}, &ir.Return{}
	var args []*ir.Expr
	for _, name := range []string{"x", "y"} {
		v := &ir.Var{Name: name, Type: t, Read: true}
		fn.Params, args = append(fn.Params, v), append(args, &ir.Expr{Op: ir.Load, Type: t, Var: v})
	}
	for _, k := range functions {
		name := strings.TrimSuffix(k.Name(), fmt.Sprint(8*t.Size()))
		fn.Results = append(fn.Results, t)
		results.Values = append(results.Values, &ir.Expr{Op: ir.Intrinsic, Type: t, Name: name, Args: args[:len(k.Params())-1]})
	}
	fn.Body = []ir.Stmt{results}
	return fn
}

func compareMaths[T kernel.Float](t *testing.T, stream *accel.Stream) {
	functions := slices.DeleteFunc(slices.Concat(maths.AllKernels...), func(k *kernel.Kernel) bool { return k.Params()[0].DType != dtype.Of[T]() })
	for some := range slices.Chunk(functions, kernel.MaxArgs-2) {
		compareFunctions[T](t, stream, some)
	}
}

func compareFunctions[T kernel.Float](t *testing.T, stream *accel.Stream, functions []*kernel.Kernel) {
	result, operand := functions[0].Params()[0], functions[0].Params()[1]
	params := append(slices.Repeat([]kernel.Param{result}, len(functions)), operand, operand)
	every := ir.Compose("Every", 0, params, nil, everyFunction(functions))

	random := rand.New(rand.NewPCG(1, 0))
	xs := []T{0, 1, -1, 1e-40, 1e30, T(math.Inf(1)), T(math.Inf(-1)), T(math.NaN())}
	for len(xs) < 2000 {
		xs = append(xs, T(math.Ldexp(random.NormFloat64(), random.IntN(32)-10)))
	}
	ys := slices.Concat(xs[1:], xs[:1])
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		var results []*tensor.Tensor
		var args []accel.Arg
		for i := range functions {
			results = append(results, s.Empty(dtype.Of[T](), len(xs)))
			args = append(args, results[i].Arg())
		}
		OK(t, s.Launch(every, []int{len(xs)}, append(args, tensor.Upload(s, xs).Arg(), tensor.Upload(s, ys).Arg())...))
		for i, k := range functions {
			want := make([]T, len(xs))
			k.Run(&kernel.Frame{Args: []kernel.Value{valueOf(want), valueOf(xs), valueOf(ys)}, End: len(xs)})
			for j, got := range Must(tensor.Read[T](t.Context(), stream, results[i])) {
				if fmt.Sprint(got) != fmt.Sprint(want[j]) {
					t.Fatalf("%s at %v, %v is %v, and the library gives %v", k, xs[j], ys[j], got, want[j])
				}
			}
		}
	}))
}

func valueOf[T kernel.Float](x []T) kernel.Value {
	return kernel.Value{Data: unsafe.Pointer(&x[0]), Len: len(x)}
}
