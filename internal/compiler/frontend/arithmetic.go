package frontend

import "github.com/accel/accel/internal/compiler/ir"

// The functions of this file build the expressions that the lowering itself needs. Those for offsets take nil for 0.

func integer(n int) *ir.Expr { return ir.Constant(ir.Int, n) }

func isConstant(e *ir.Expr) bool { return e.Op == ir.Const }

func isZero(e *ir.Expr) bool { return e == nil || isConstant(e) && e.Bits == 0 }

func binary(t ir.Scalar, x *ir.Expr, operator string, y *ir.Expr) *ir.Expr {
	return &ir.Expr{Op: ir.Binary, Type: t, Name: operator, Args: []*ir.Expr{x, y}}
}

func not(x *ir.Expr) *ir.Expr {
	return &ir.Expr{Op: ir.Unary, Type: ir.Bool, Name: "!", Args: []*ir.Expr{x}}
}

func intrinsic(t ir.Scalar, name string, args ...*ir.Expr) *ir.Expr {
	return &ir.Expr{Op: ir.Intrinsic, Type: t, Name: name, Args: args}
}

func add(x, y *ir.Expr) *ir.Expr {
	switch {
	case isZero(x) && isZero(y):
		return integer(0)
	case isZero(x):
		return y
	case isZero(y):
		return x
	case isConstant(x) && isConstant(y):
		return integer(int(x.Bits + y.Bits))
	}
	return binary(ir.Int, x, "+", y)
}

func subtract(x, y *ir.Expr) *ir.Expr {
	switch {
	case isZero(y):
		return x
	case isConstant(x) && isConstant(y):
		return integer(int(x.Bits - y.Bits))
	}
	return binary(ir.Int, x, "-", y)
}

func times(x *ir.Expr, n int) *ir.Expr {
	switch {
	case x == nil:
		return integer(0)
	case n == 1:
		return x
	case isConstant(x):
		return integer(int(x.Bits) * n)
	}
	return binary(ir.Int, x, "*", integer(n))
}

func convert(to ir.Scalar, x *ir.Expr) *ir.Expr {
	switch {
	case x.Type == to:
		return x
	case to == ir.Int && isConstant(x) && x.Type.IsInteger():
		return integer(int(x.Bits))
	}
	return &ir.Expr{Op: ir.Convert, Type: to, Args: []*ir.Expr{x}}
}

func lengthOf(v *ir.Var) *ir.Expr {
	if v.Form == ir.Array {
		return integer(v.Len)
	}
	return &ir.Expr{Op: ir.Len, Type: ir.Int, Var: v}
}

func refTo(v *ir.Var) *ir.Expr { return &ir.Expr{Op: ir.Ref, Type: v.Type, Var: v} }

func assignOne(target, value *ir.Expr) *ir.Assign {
	return &ir.Assign{Targets: []*ir.Expr{target}, Values: []*ir.Expr{value}}
}
