package frontend

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

// intrinsics are the functions of package kernel that printers know by name.
var intrinsics = []string{
	"Abs", "Bound", "Ceil", "Cos", "Erf", "Erfc", "Exp", "Floor", "Inf", "IsNaN",
	"Log", "Log1p", "Pow", "Round", "Select", "Sin", "Sqrt", "Tanh",
	"FMA", "Float32bits", "Float32frombits", "Float64bits", "Float64frombits",
}

func (f *funcLowerer) typeOf(x ast.Expr) ir.Scalar { return f.scalar(x, f.info.TypeOf(x)) }

func (f *funcLowerer) exprs(list []ast.Expr) []*ir.Expr {
	var out []*ir.Expr
	for _, x := range list {
		out = append(out, f.expr(x))
	}
	return out
}

func (f *funcLowerer) expr(x ast.Expr) *ir.Expr {
	if value := f.info.Types[x].Value; value != nil {
		return f.constant(x, f.typeOf(x), value)
	}
	switch x := x.(type) {
	case *ast.ParenExpr:
		return f.expr(x.X)
	case *ast.Ident, *ast.IndexExpr, *ast.StarExpr:
		place := f.place(x)
		place.Var.Read = true
		return place
	case *ast.SelectorExpr:
		switch f.groupField(x) {
		case "Index":
			return valueOf(f.fn.Params[0])
		case "Count":
			return valueOf(f.fn.Params[1])
		case "Size":
			return integer(ir.Int, f.groupSize)
		}
	case *ast.UnaryExpr:
		if x.Op != token.AND && x.Op != token.ARROW {
			operand := f.expr(x.X)
			f.refuseHalf(x, operand.Type)
			return &ir.Expr{Op: ir.Unary, Type: operand.Type, Name: x.Op.String(), Args: []*ir.Expr{operand}}
		}
	case *ast.BinaryExpr:
		return f.binary(x, f.typeOf(x), x.Op, f.expr(x.X), f.expr(x.Y))
	case *ast.CallExpr:
		return f.call(x)
	}
	f.refuse(x, "a kernel cannot use %s; use parameters, locals, constants, operators and calls", types.ExprString(x))
	return nil
}

func (f *funcLowerer) constant(at ast.Node, t ir.Scalar, value constant.Value) *ir.Expr {
	f.refuseHalf(at, t)
	e := &ir.Expr{Op: ir.Const, Type: t}
	switch {
	case t == ir.F32:
		x, _ := constant.Float32Val(constant.ToFloat(value))
		e.Bits = math.Float64bits(float64(x))
	case t == ir.F64:
		x, _ := constant.Float64Val(constant.ToFloat(value))
		e.Bits = math.Float64bits(x)
	case t == ir.Bool:
		if constant.BoolVal(value) {
			e.Bits = 1
		}
	case t.IsSigned():
		x, _ := constant.Int64Val(constant.ToInt(value))
		e.Bits = uint64(x)
	default:
		e.Bits, _ = constant.Uint64Val(constant.ToInt(value))
	}
	return e
}

func (f *funcLowerer) refuseHalf(at ast.Node, t ir.Scalar) {
	if t.IsHalf() {
		f.refuse(at, "%s is a storage type, and Go would work on its bits; use kernel.Convert to and from float32", t.DType())
	}
}

func (f *funcLowerer) binary(at ast.Node, t ir.Scalar, operator token.Token, x, y *ir.Expr) *ir.Expr {
	f.refuseHalf(at, x.Type)
	return &ir.Expr{Op: ir.Binary, Type: t, Name: operator.String(), Args: []*ir.Expr{x, y}}
}

// variable returns the parameter or local that x names, or nil.
func (f *funcLowerer) variable(x ast.Expr) *ir.Var {
	if name, ok := ast.Unparen(x).(*ast.Ident); ok {
		return f.vars[f.info.Uses[name]]
	}
	return nil
}

// groupField returns F if x is g.F for the kernel's group g.
func (f *funcLowerer) groupField(x ast.Expr) string {
	if selector, ok := ast.Unparen(x).(*ast.SelectorExpr); ok {
		if name, ok := selector.X.(*ast.Ident); ok && f.group != nil && f.info.Uses[name] == f.group {
			return selector.Sel.Name
		}
	}
	return ""
}

// place lowers something that can be assigned to, without noting an access.
func (f *funcLowerer) place(x ast.Expr) *ir.Expr {
	switch x := ast.Unparen(x).(type) {
	case *ast.Ident:
		if v := f.variable(x); v != nil && v.Form == ir.Value {
			return valueOf(v)
		}
	case *ast.StarExpr:
		if v := f.variable(x.X); v != nil {
			return valueOf(v)
		}
	case *ast.IndexExpr:
		if v := f.variable(x.X); v != nil {
			return &ir.Expr{Op: ir.Index, Type: v.Type, Var: v, Args: []*ir.Expr{f.expr(x.Index)}}
		}
	}
	f.refuse(x, "a kernel cannot use %s; use one value or element of its own parameters and locals", types.ExprString(x))
	return nil
}

func (f *funcLowerer) call(x *ast.CallExpr) *ir.Expr {
	if f.info.Types[x.Fun].IsType() {
		to := f.typeOf(x)
		if value := f.info.Types[x.Args[0]].Value; value != nil {
			return f.constant(x, to, value)
		}
		operand := f.expr(x.Args[0])
		if operand.Type != to {
			f.refuseHalf(x, to)
			f.refuseHalf(x, operand.Type)
		}
		return convert(to, operand)
	}

	name := calleeName(x.Fun)
	switch callee := f.info.Uses[name].(type) {
	case *types.Builtin:
		return f.builtin(x, callee.Name())
	case *types.Func:
		if decl := f.decls[callee.Origin()]; decl != nil {
			return f.helperCall(x, name, decl)
		}
		if callee.Pkg() != nil && callee.Pkg().Path() == kernelPath {
			if callee.Name() == "Convert" || callee.Name() == "Saturate" {
				return convert(f.typeOf(x), f.expr(x.Args[0]))
			}
			if strings.HasPrefix(callee.Name(), "Atomic") {
				return f.atomic(x, callee.Name())
			}
			if slices.Contains(intrinsics, callee.Name()) {
				return f.intrinsic(x, callee.Name())
			}
		}
	}
	f.refuse(x, "a kernel cannot call %s; call the maths of package kernel or a function of this package", types.ExprString(x.Fun))
	return nil
}

// calleeName strips the package and the type arguments, or returns nil.
func calleeName(fun ast.Expr) *ast.Ident {
	switch fun := ast.Unparen(fun).(type) {
	case *ast.Ident:
		return fun
	case *ast.SelectorExpr:
		return fun.Sel
	case *ast.IndexExpr:
		return calleeName(fun.X)
	case *ast.IndexListExpr:
		return calleeName(fun.X)
	}
	return nil
}

func convert(to ir.Scalar, x *ir.Expr) *ir.Expr {
	if x.Type == to {
		return x
	}
	return &ir.Expr{Op: ir.Convert, Type: to, Args: []*ir.Expr{x}}
}

func (f *funcLowerer) intrinsic(x *ast.CallExpr, name string) *ir.Expr {
	return &ir.Expr{Op: ir.Intrinsic, Type: f.typeOf(x), Name: name, Args: f.exprs(x.Args)}
}

func (f *funcLowerer) atomic(x *ast.CallExpr, name string) *ir.Expr {
	array := f.reference(x, x.Args[0], &ir.Var{Read: true, Written: true})
	return &ir.Expr{Op: ir.Intrinsic, Type: array.Type, Name: name, Args: append([]*ir.Expr{array}, f.exprs(x.Args[1:])...)}
}

func (f *funcLowerer) builtin(x *ast.CallExpr, name string) *ir.Expr {
	switch name {
	case "min", "max":
		f.refuseHalf(x, f.typeOf(x))
		return f.intrinsic(x, name)
	case "len":
		if v := f.variable(x.Args[0]); v != nil {
			return length(v)
		}
	}
	f.refuse(x, "a kernel cannot use %s; the built-in functions it has are len, min and max", types.ExprString(x))
	return nil
}

func (f *funcLowerer) helperCall(x *ast.CallExpr, name *ast.Ident, decl *ast.FuncDecl) *ir.Expr {
	if d := f.directiveOf(decl); d != nil && d.groupSize > 0 {
		f.refuse(x, "%s is a group kernel and cannot be called; move what is shared into a helper", name)
	}
	var typeArgs []ir.Scalar
	for t := range f.info.Instances[name].TypeArgs.Types() {
		typeArgs = append(typeArgs, f.scalar(x, t))
	}
	callee := f.function(decl, typeArgs, 0)
	if len(x.Args) != len(callee.Params) {
		f.refuse(x, "assign the results of the inner call to variables first")
	}
	call := &ir.Expr{Op: ir.Call, Func: callee}
	if len(callee.Results) > 0 {
		call.Type = callee.Results[0]
	}
	for i, param := range callee.Params {
		if param.Form == ir.Value {
			call.Args = append(call.Args, f.expr(x.Args[i]))
		} else {
			call.Args = append(call.Args, f.reference(x, x.Args[i], param))
		}
	}
	return call
}

// reference lowers a slice or pointer that is passed on, and notes what the
// callee does to it.
func (f *funcLowerer) reference(call *ast.CallExpr, x ast.Expr, param *ir.Var) *ir.Expr {
	if whole, ok := x.(*ast.SliceExpr); ok && whole.Low == nil && whole.High == nil {
		x = whole.X
	}
	v := f.variable(x)
	if v == nil {
		f.refuse(x, "a helper takes a whole slice, array[:] or pointer parameter; pass an offset beside it")
	}
	v.Read = v.Read || param.Read
	if param.Written {
		// Go and C would not agree on the order of its effects within a larger expression.
		if f.alone != call {
			f.refuse(call, "%s writes memory; call it in a statement of its own, assigning any result to a variable", types.ExprString(call.Fun))
		}
		f.noteWrite(x, v)
	}
	return &ir.Expr{Op: ir.Ref, Type: v.Type, Var: v}
}
