package maths_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/host/cc"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// primitives are the intrinsics that a target has without this package.
var primitives = []string{
	"Abs", "FMA", "Float32bits", "Float32frombits", "Float64bits", "Float64frombits", "Floor", "Inf", "IsNaN", "Round", "Select", "Sqrt", "max", "min",
}

// eachExpr visits the expressions of a function and of all that it calls.
func eachExpr(fn *ir.Func, visit func(*ir.Expr)) {
	ir.Walk(fn.Body, func(s ir.Stmt) bool {
		ir.Exprs(s, func(e *ir.Expr) {
			visit(e)
			if e.Op == ir.Call {
				eachExpr(e.Func, visit)
			}
		})
		return true
	})
}

func mayFault(e *ir.Expr) bool {
	if e.Op != ir.Binary {
		return e.Op == ir.Index
	}
	right := e.Args[1]
	switch e.Name {
	case "/", "%":
		return e.Type.IsInteger()
	case "<<", ">>":
		return right.Type.IsSigned() && right.Op != ir.Const
	}
	return false
}

func TestKernelsCanBeInlinedAnywhere(t *testing.T) {
	forEachKernel(t, func(t *testing.T, s subject) {
		eachExpr(Must(ir.Decode(s.kernel.Body())), func(e *ir.Expr) {
			switch {
			case e.Op == ir.Intrinsic && !slices.Contains(primitives, e.Name):
				t.Errorf("it calls kernel.%s", e.Name)
			case mayFault(e):
				t.Errorf("it has an index, a division or a shift that may fault: %+v", e)
			case e.Op != ir.Const && 8*e.Type.Size() > s.width:
				t.Errorf("it computes in %s", e.Type.GoName())
			}
		})
	})
}

func TestCompiledKernelsGiveTheSameBits(t *testing.T) {
	Sweep(t, "compiles every function for each target")
	for _, path := range []string{"cpu/cc", "cuda/ptx"} {
		t.Run(path, func(t *testing.T) {
			backend, compileBackend, _ := strings.Cut(path, "/")
			Need(t, ErrorOf(cc.Find()))
			if backend == "cuda" {
				standin.Install(t, backend)
			}
			dev := Must(accel.OpenDevice(backend))
			OK(t, dev.Accelerator().SetCompileBackend(compileBackend))
			forEachKernel(t, func(t *testing.T, s subject) {
				if s.format == narrow {
					compareWithGo[float32](t, dev.DefaultStream(), s)
				} else {
					compareWithGo[float64](t, dev.DefaultStream(), s)
				}
			})
		})
	}
}

func compareWithGo[T kernel.Float](t *testing.T, stream *accel.Stream, s subject) {
	var xs, ys []T
	for _, x := range s.edges() {
		for _, y := range s.edges() {
			xs, ys = append(xs, T(x)), append(ys, T(y))
		}
	}
	draw := sampler{rand.New(rand.NewPCG(3, 0)), s.format}
	for range *sampleCount {
		x, y := s.sample(draw)
		xs, ys = append(xs, T(x)), append(ys, T(y))
	}
	OK(t, tensor.Do(stream, func(scope *tensor.Scope) {
		out := tensor.Upload(scope, xs)
		args := []accel.Arg{out.Arg(), tensor.Upload(scope, xs).Arg(), tensor.Upload(scope, ys).Arg()}
		OK(t, scope.Launch(s.kernel, out.Shape(), args[:len(s.kernel.Params())]...))
		for i, got := range Must(tensor.Read[T](t.Context(), stream, out)) {
			if want := run(s.kernel, xs[i], ys[i]); !isSame(float64(got), float64(want)) {
				t.Fatalf("at %v, %v: got %v, and the Go loop gives %v", xs[i], ys[i], got, want)
			}
		}
	}))
}

// isSame tells the two zeros apart, and no NaN from another.
func isSame(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}
