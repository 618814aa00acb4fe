package frontend

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"

	"github.com/accel/accel/internal/compiler/ir"
)

// values lowers a list, which may be one call with any number of results.
func (f *funcLowerer) values(list []ast.Expr) (values []value) {
	for _, x := range list {
		if call, ok := ast.Unparen(x).(*ast.CallExpr); ok && f.info.Types[x].Value == nil {
			values = append(values, f.call(call)...)
		} else {
			values = append(values, f.value(x))
		}
	}
	return values
}

// expr lowers an expression whose type is a scalar.
func (f *funcLowerer) expr(x ast.Expr) *ir.Expr { return f.value(x).expr }

func (f *funcLowerer) value(x ast.Expr) value {
	if known := f.info.Types[x].Value; known != nil {
		t := f.typeOf(x)
		return value{goType: t, expr: f.constant(x, t.scalar, known)}
	}
	switch x := x.(type) {
	case *ast.ParenExpr:
		return f.value(x.X)
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
		if f.isGroupSize(x) {
			return scalarValue(integer(f.groupSize))
		}
		if variable := f.globalOf(x); variable != nil {
			return f.global(x, variable)
		}
		return load(f.place(x))
	case *ast.SliceExpr:
		return f.slice(x)
	case *ast.CompositeLit:
		return f.literal(x)
	case *ast.UnaryExpr:
		return f.unary(x)
	case *ast.BinaryExpr:
		return scalarValue(f.binaryExpr(x))
	case *ast.CallExpr:
		return f.call(x)[0]
	case *ast.FuncLit:
		f.refuse(x, "a kernel has no function values; declare this function in the package, and pass it what it uses")
	}
	f.refuseExpr(x)
	return value{}
}

func (f *funcLowerer) refuseExpr(x ast.Expr) {
	f.refuse(x, "a kernel cannot use %s; use parameters, locals, constants, tables, operators and calls", types.ExprString(x))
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
		f.refuse(at, "%s is a storage type, and Go would work on its bits; use kernel.Convert to and from float32, or convert a uint16 to get it from its bits", t.DType())
	}
}

func (f *funcLowerer) unary(x *ast.UnaryExpr) value {
	switch x.Op {
	case token.ARROW:
		f.refuseExpr(x)
	case token.AND:
		if literal, ok := ast.Unparen(x.X).(*ast.CompositeLit); ok {
			return f.addressOf(f.placeOf(x, f.snapshot(x, f.literal(literal))))
		}
		return f.addressOf(f.place(x.X))
	}
	operand := f.expr(x.X)
	f.refuseHalf(x, operand.Type)
	return scalarValue(&ir.Expr{Op: ir.Unary, Type: operand.Type, Name: x.Op.String(), Args: []*ir.Expr{operand}})
}

func (f *funcLowerer) binaryExpr(x *ast.BinaryExpr) *ir.Expr {
	left := f.value(x.X)
	switch {
	case x.Op == token.LAND || x.Op == token.LOR:
		return f.logical(left.expr, x.Op.String(), func() *ir.Expr { return f.expr(x.Y) })
	case left.kind == scalarKind:
		return f.binary(x, f.typeOf(x).scalar, x.Op, left.expr, f.expr(x.Y))
	case x.Op == token.NEQ:
		return not(f.equal(x, left, f.value(x.Y)))
	}
	return f.equal(x, left, f.value(x.Y))
}

func (f *funcLowerer) binary(at ast.Node, t ir.Scalar, operator token.Token, x, y *ir.Expr) *ir.Expr {
	f.refuseHalf(at, x.Type)
	e := binary(t, x, operator.String(), y)
	divides := (operator == token.QUO || operator == token.REM) && t.IsInteger() && (!isConstant(y) || y.Bits == 0)
	shifts := (operator == token.SHL || operator == token.SHR) && y.Type.IsSigned() && (!isConstant(y) || int64(y.Bits) < 0)
	if divides || shifts {
		e.Site = f.site(at)
	}
	return e
}

// equal compares two values of one type.
func (f *funcLowerer) equal(at ast.Node, x, y value) *ir.Expr {
	_, left := f.scalarsOf(at, x)
	_, right := f.scalarsOf(at, y)
	all := ir.Constant(ir.Bool, 1)
	for i := range left {
		same := f.binary(at, ir.Bool, token.EQL, left[i], right[i])
		if i > 0 {
			same = binary(ir.Bool, all, "&&", same)
		}
		all = same
	}
	return all
}

// logical returns x && y or x || y. Whatever y needs is done only if x does not decide.
func (f *funcLowerer) logical(x *ir.Expr, operator string, lowerY func() *ir.Expr) *ir.Expr {
	var hasCalls bool
	before, y := f.condition(func() *ir.Expr {
		defer func() { hasCalls = f.pending != nil }()
		return lowerY()
	})
	if before == nil && hasCalls {
		return f.noteCall(binary(ir.Bool, x, operator, y))
	} else if before == nil {
		return binary(ir.Bool, x, operator, y)
	}
	holds := ir.ValueOf(f.declareLeaf("holds", ir.Bool, 0))
	f.emit(assignOne(holds, x))
	undecided := holds
	if operator == "||" {
		undecided = not(holds)
	}
	f.emit(&ir.If{Cond: undecided, Then: append(before, assignOne(holds, y))})
	return holds
}

// conversion lowers T(x).
func (f *funcLowerer) conversion(call *ast.CallExpr) value {
	to, x := f.typeOf(call), call.Args[0]
	switch known := f.info.Types[x].Value; {
	case known != nil && to.kind == scalarKind:
		return value{goType: to, expr: f.constant(call, to.scalar, known)}
	case known != nil && to.kind == sliceKind && to.elem.scalar == ir.U8:
		return value{goType: to, ref: f.stringTable(call, constant.StringVal(known))}
	}
	v := f.value(x)
	switch {
	case v.kind == sliceKind && to.kind == arrayKind:
		return f.arrayFrom(call, to, v.ref)
	case v.kind != to.kind:
		f.refuse(call, "a kernel cannot convert a slice to a pointer; use the slice, or convert it to an array")
	case v.kind != scalarKind || v.scalar == to.scalar:
	case v.scalar.IsHalf() && to.scalar == ir.U16, v.scalar == ir.U16 && to.scalar.IsHalf():
		v.expr = intrinsic(to.scalar, ir.SameBits, v.expr)
	case to.scalar == ir.F32 && narrow(v.expr):
	default:
		f.refuseHalf(call, to.scalar)
		f.refuseHalf(call, v.scalar)
		v.expr = convert(to.scalar, v.expr)
	}
	v.goType = to
	return v
}
