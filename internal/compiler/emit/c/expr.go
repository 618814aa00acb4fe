package c

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

func (f *funcPrinter) exprs(list []*ir.Expr) string {
	printed := make([]string, len(list))
	for i, e := range list {
		printed[i] = f.expr(e)
	}
	return strings.Join(printed, ", ")
}

// expr returns C whose value is within e's type, and which needs no parentheses.
func (f *funcPrinter) expr(e *ir.Expr) string {
	switch e.Op {
	case ir.Const:
		return f.constant(e)
	case ir.Load:
		if e.Var.Form == ir.Pointer {
			return "(*" + name(e.Var) + ")"
		}
		return name(e.Var)
	case ir.Ref:
		if e.Var.Form == ir.Pointer {
			return name(e.Var)
		}
		return name(e.Var) + ", " + length(e.Var)
	case ir.Len:
		return length(e.Var)
	case ir.Index:
		if f.isInRange(e) {
			return fmt.Sprintf("%s[%s]", name(e.Var), f.expr(e.Args[0]))
		}
		return fmt.Sprintf("%s(f, %s, %s, %s)", f.load(e.Type, f.spaceOf[e.Var]), name(e.Var), length(e.Var), f.expr(e.Args[0]))
	case ir.Unary:
		return f.unary(e)
	case ir.Binary:
		return f.binary(e)
	case ir.Convert:
		return f.convert(e.Type, e.Args[0].Type, f.expr(e.Args[0]))
	case ir.Intrinsic:
		return f.intrinsic(e)
	}
	spaces, args := make([]space, len(e.Args)), "f"
	for i, arg := range e.Args {
		args += ", " + f.expr(arg)
		if arg.Op == ir.Ref {
			spaces[i] = f.spaceOf[arg.Var]
		}
	}
	return fmt.Sprintf("%s(%s)", f.function(e.Func, spaces, 0), args)
}

// isInRange knows of a constant, and of an item's own element of an array.
func (f *funcPrinter) isInRange(e *ir.Expr) bool {
	index := e.Args[0]
	return e.Var.Form == ir.Array && (index.Op == ir.Const && index.Bits < uint64(e.Var.Len) ||
		index.Op == ir.Load && f.below[index.Var] > 0 && f.below[index.Var] <= e.Var.Len)
}

func (p *printer) constant(e *ir.Expr) string {
	t := p.typeName(e.Type)
	switch {
	case e.Type.IsFloat():
		literal := strconv.FormatFloat(math.Float64frombits(e.Bits), 'x', -1, 64)
		if e.Type == ir.F32 {
			literal += "f"
		}
		return "(" + literal + ")"
	case e.Bits <= math.MaxInt32:
		return fmt.Sprintf("((%s)%d)", t, e.Bits)
	default:
		return fmt.Sprintf("((%s)%#xu)", t, e.Bits)
	}
}

func (f *funcPrinter) unary(e *ir.Expr) string {
	x := f.expr(e.Args[0])
	if e.Type.IsFloat() || e.Type == ir.Bool {
		return "(" + e.Name + x + ")"
	}
	return fmt.Sprintf("((%s)%s(%s)%s)", f.typeName(e.Type), strings.Replace(e.Name, "^", "~", 1), unsigned(e.Type), x)
}

func (f *funcPrinter) binary(e *ir.Expr) string {
	right := e.Args[1]
	t := f.typeName(e.Type)
	x := f.expr(e.Args[0])
	y := f.expr(right)
	if e.Type.IsFloat() || e.Type == ir.Bool {
		return fmt.Sprintf("(%s %s %s)", x, e.Name, y)
	}
	switch e.Name {
	case "/", "%":
		if right.Op == ir.Const && right.Bits != 0 && right.Bits != math.MaxUint64 {
			return fmt.Sprintf("((%s)(%s %s %s))", t, x, e.Name, y)
		}
		return fmt.Sprintf("%s(f, %s, %s)", f.divide(e.Type, e.Name), x, y)
	case "<<", ">>":
		if right.Type.IsSigned() && (right.Op != ir.Const || int64(right.Bits) < 0) {
			y = fmt.Sprintf("%s(f, %s)", f.shiftCount(), y)
		}
		return fmt.Sprintf("%s(%s, %s)", f.shift(e.Type, e.Name), x, y)
	}
	return fmt.Sprintf("((%s)((%s)%s %s(%[2]s)%[5]s))", t, unsigned(e.Type), x, strings.Replace(e.Name, "&^", "& ~", 1), y)
}

func (p *printer) convert(to, from ir.Scalar, x string) string {
	switch {
	case to == from:
		return x
	case from.IsHalf():
		return p.convert(to, ir.F32, p.widen(from)+"("+x+")")
	case to.IsHalf():
		return p.narrow(to) + "(" + p.convert(ir.F32, from, x) + ")"
	case to == ir.Bool:
		return "(" + x + " != 0)"
	case from.IsFloat() && !to.IsFloat():
		return p.saturate(to, from) + "(" + x + ")"
	}
	return "((" + p.typeName(to) + ")" + x + ")"
}

func (f *funcPrinter) intrinsic(e *ir.Expr) string {
	switch e.Name {
	case "min", "max":
		x := f.expr(e.Args[0])
		for _, arg := range e.Args[1:] {
			x = fmt.Sprintf("%s(%s, %s)", f.extreme(e.Type, e.Name), x, f.expr(arg))
		}
		return x
	case "Inf":
		return "((" + f.typeName(e.Type) + ")INFINITY)"
	case "Float32bits", "Float64bits":
		return f.toBits(e.Args[0].Type, f.exprs(e.Args))
	case "Float32frombits", "Float64frombits":
		return f.fromBits(e.Type, f.exprs(e.Args))
	case "IsNaN":
		return f.helper("isnan", e.Args[0].Type, "u8 $name($T x) { return x != x; }") + "(" + f.exprs(e.Args) + ")"
	case "Select":
		return f.helper("select", e.Type, "$T $name(u8 c, $T a, $T b) { return c ? a : b; }") + "(" + f.exprs(e.Args) + ")"
	case "Bound":
		return f.helper("bound", ir.Int, "i64 $name(accel_fault *f, i64 i, i64 n) { return "+f.check()+"(f, i, n) ? i : 0; }") + "(f, " + f.exprs(e.Args) + ")"
	case "Abs":
		if !e.Type.IsFloat() {
			return f.helper("abs", e.Type, "$T $name($T x) { return x > 0 ? x : ($T)-($U)x; }") + "(" + f.exprs(e.Args) + ")"
		}
	}
	if operation, ok := strings.CutPrefix(e.Name, "Atomic"); ok {
		return fmt.Sprintf("%s(f, %s)", f.atomic(operation, e.Type, f.spaceOf[e.Args[0].Var]), f.exprs(e.Args))
	}
	function := strings.NewReplacer("abs", "fabs", "round", "rint").Replace(strings.ToLower(e.Name))
	if e.Type == ir.F32 {
		function += f.floatSuffix
	}
	return function + "(" + f.exprs(e.Args) + ")"
}
