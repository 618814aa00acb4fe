package frontend

import (
	"go/ast"
	"go/types"
	"math"
	"slices"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

var (
	// intrinsics are the functions of package kernel that every target knows by name.
	intrinsics = []string{"Abs", "Bound", "Ceil", "Cos", "Erf", "Erfc", "Exp", "Floor", "Inf", "Log", "Log1p", "Pow", "Round", "Sin", "Sqrt", "Tanh"}

	// common are those that package math has too, with the same meaning.
	common = []string{"FMA", "IsNaN", "Float32bits", "Float32frombits", "Float64bits", "Float64frombits"}

	// mathFunctions are the other functions of package math, from floats to a float, that every target knows in both widths.
	mathFunctions = []string{
		"Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atan2", "Atanh", "Cbrt", "Ceil", "Copysign", "Cos", "Cosh", "Dim", "Erf", "Erfc",
		"Erfinv", "Exp", "Exp2", "Expm1", "Floor", "Hypot", "Log", "Log10", "Log1p", "Log2", "Max", "Min", "Mod", "Pow", "Remainder",
		"Round", "RoundToEven", "Sin", "Sinh", "Sqrt", "Tan", "Tanh", "Trunc",
	}
)

// knownCall lowers a call of a function whose source is not needed. It returns nil for any other.
func (f *funcLowerer) knownCall(x *ast.CallExpr, callee *types.Func, args []value) *ir.Expr {
	path, name := callee.Pkg().Path(), callee.Name()
	call := func(name string) *ir.Expr { return f.noteCall(intrinsic(f.typeOf(x).scalar, name, exprsOf(args)...)) }
	switch {
	case path == dtypePath && (name == "Float32" || name == "ToFloat16" || name == "ToBFloat16"):
		return convert(f.typeOf(x).scalar, args[0].expr)
	case path == dtypePath:
		f.refuseCall(x)
	case path == "math" && name == "IsNaN" && narrowed(args[0].expr) != nil:
		return f.noteCall(intrinsic(ir.Bool, name, narrowed(args[0].expr)))
	case (path == "math" || path == kernelPath) && slices.Contains(common, name):
		return call(name)
	case path == "math" && slices.Contains(mathFunctions, name):
		return call("math." + name)
	case path != kernelPath || callee.Signature().Recv() != nil || !callee.Exported():
	case name == "Convert" || name == "Saturate":
		return convert(f.typeOf(x).scalar, args[0].expr)
	case strings.HasPrefix(name, "Atomic"):
		return f.atomic(x, name, args)
	case strings.HasPrefix(name, "Group"):
		return f.collective(x, name, args[1].ref)
	case name == "Select" && args[1].kind != scalarKind:
	case name == "Select" || slices.Contains(intrinsics, name):
		e := call(name)
		if name == "Bound" {
			e.Site = f.site(x)
		}
		return e
	default:
		f.refuseCall(x)
	}
	return nil
}

// narrow is for float32(math.F(float64(x))). It makes the call one of float32, and reports whether it could.
func narrow(call *ir.Expr) bool {
	if call.Op != ir.Intrinsic || !strings.HasPrefix(call.Name, "math.") {
		return false
	}
	var args []*ir.Expr
	for _, arg := range call.Args {
		args = append(args, narrowed(arg))
	}
	if slices.Contains(args, nil) {
		return false
	}
	call.Type, call.Args = ir.F32, args
	return true
}

// narrowed returns the float32 that equals a float64, if it is plain that there is one, and otherwise nil.
func narrowed(e *ir.Expr) *ir.Expr {
	switch number := math.Float64frombits(e.Bits); {
	case e.Op == ir.Convert && e.Args[0].Type == ir.F32:
		return e.Args[0]
	case isConstant(e) && float64(float32(number)) == number:
		return &ir.Expr{Op: ir.Const, Type: ir.F32, Bits: e.Bits}
	}
	return nil
}

func (f *funcLowerer) atomic(x *ast.CallExpr, name string, args []value) *ir.Expr {
	slice, operands := args[0].ref, exprsOf(args[1:])
	f.checkBound(x.Args[0], slice)
	f.noteWrites(x, slice.target)
	if !slice.isWhole {
		operands[0] = slice.at(f.bound(f.site(x), operands[0], slice.len)).index
	}
	e := intrinsic(slice.target.scalar, name, slices.Insert(operands, 0, refTo(slice.target.v))...)
	e.Site = f.site(x)
	return f.pin("old", e)
}

func (f *funcLowerer) collective(x *ast.CallExpr, name string, values reference) *ir.Expr {
	f.checkBound(x.Args[len(x.Args)-1], values)
	f.notePhase(x)
	if name == "GroupScan" {
		f.noteWrite(x, values.target.v, true)
	}
	items := integer(f.groupSize)
	f.sliceCheck(x, ir.SliceEnd, items, values.len)
	return f.pin("combined", intrinsic(values.target.scalar, name, refTo(values.target.v), values.offset, items))
}
