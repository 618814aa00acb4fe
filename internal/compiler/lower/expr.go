package lower

import (
	"fmt"
	"math"
	"slices"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

// values evaluates a list, which may be one call with any number of results.
func (l *lowerer) values(list []*ir.Expr) []*ssa.Value {
	if len(list) == 1 && list[0].Op == ir.Call {
		return l.call(list[0])
	}
	values := make([]*ssa.Value, len(list))
	for i, e := range list {
		values[i] = l.expr(e)
	}
	return values
}

func (l *lowerer) expr(e *ir.Expr) *ssa.Value {
	switch e.Op {
	case ir.Const:
		if e.Type.IsFloat() {
			return l.Float(typeOf(e.Type), math.Float64frombits(e.Bits))
		}
		return l.Const(typeOf(e.Type), false, e.Bits)
	case ir.Load:
		return l.slots[l.frame.slots[e.Var]]
	case ir.Len:
		return l.frame.arrays[e.Var].len
	case ir.Index, ir.Element:
		index := l.index(e.Args[0])
		return l.load(l.reach(e, index), e.Type, index)
	case ir.Unary:
		return l.unary(e.Name, e.Type, l.expr(e.Args[0]))
	case ir.Binary:
		return l.binary(e)
	case ir.Convert:
		return l.convert(e.Type, e.Args[0].Type, l.expr(e.Args[0]))
	case ir.Intrinsic:
		return l.intrinsic(e)
	}
	return l.call(e)[0]
}

// index evaluates an integer of any type as an I64.
func (l *lowerer) index(e *ir.Expr) *ssa.Value { return l.convert(ir.Int, e.Type, l.expr(e)) }

// reach returns the array of an Index, which it checks, or of an Element.
func (l *lowerer) reach(e *ir.Expr, index *ssa.Value) *ssa.Array {
	a := l.frame.arrays[e.Var]
	if e.Op == ir.Index {
		l.checkIndex(e, index, a.len)
	} else {
		a.Sliced = true
	}
	return a.Array
}

// checkIndex takes a size that is not negative.
func (l *lowerer) checkIndex(e *ir.Expr, index, size *ssa.Value) {
	l.Check(l.faultOf(fault.Index, e), l.Op(ssa.LessUnsigned, index, size), index, size)
}

func (l *lowerer) call(e *ir.Expr) []*ssa.Value {
	f, inScope := newFrame(), len(l.slots)
	f.branchesAreRare = l.frame.branchesAreRare
	for i, param := range e.Func.Params {
		arg := e.Args[i]
		switch param.Form {
		case ir.Value:
			value := l.expr(arg)
			f.slots[param] = l.newSlot(value)
		case ir.Pointer:
			f.slots[param] = l.frame.slots[arg.Var]
		default:
			f.arrays[param] = l.frame.arrays[arg.Var]
		}
	}
	results := l.inline(e.Func, f)
	l.slots = l.slots[:inScope]
	return results
}

func (l *lowerer) unary(operator string, t ir.Scalar, x *ssa.Value) *ssa.Value {
	switch {
	case operator == "+":
		return x
	case operator == "!":
		return l.Op(ssa.Not, x)
	case operator == "^":
		return l.wrap(t, l.Op(ssa.Xor, x, l.Like(x, -1)))
	case t.IsFloat():
		return l.Op(ssa.Neg, x)
	}
	return l.wrap(t, l.Op(ssa.Sub, l.Like(x, 0), x))
}

var plainOperators = map[string]ssa.Op{"+": ssa.Add, "-": ssa.Sub, "*": ssa.Mul, "&": ssa.And, "|": ssa.Or, "^": ssa.Xor}

func (l *lowerer) binary(e *ir.Expr) *ssa.Value {
	t, x := e.Args[0].Type, l.expr(e.Args[0])
	switch e.Name {
	case "&&":
		return l.and(x, e.Args[1])
	case "||":
		return l.Op(ssa.Not, l.and(l.Op(ssa.Not, x), &ir.Expr{Op: ir.Unary, Name: "!", Type: ir.Bool, Args: e.Args[1:]}))
	}
	y := l.expr(e.Args[1])
	switch e.Name {
	case "==", "!=", "<", "<=", ">", ">=":
		return l.compare(e.Name, t, x, y)
	case "/", "%":
		return l.divide(e, x, y)
	case "<<", ">>":
		return l.shift(e, x, y)
	case "&^":
		return l.Op(ssa.And, x, l.Op(ssa.Xor, y, l.Like(y, -1)))
	}
	op, ok := plainOperators[e.Name]
	if !ok {
		panic(fmt.Errorf("it has the unknown operator %q", e.Name))
	}
	return l.wrap(t, l.Op(op, x, y))
}

// and returns x && y. It evaluates y in any case if that can neither fault nor take long.
func (l *lowerer) and(x *ssa.Value, y *ir.Expr) *ssa.Value {
	lazy := false
	ir.Each(func(e *ir.Expr) {
		lazy = lazy || e.Op == ir.Index || e.Op == ir.Element || e.Op == ir.Call || !slices.Contains(quickNames, e.Name)
	}, y)
	if !lazy {
		return l.Op(ssa.And, x, l.expr(y))
	}
	return l.If(x, func() []*ssa.Value { return []*ssa.Value{l.expr(y)} }, func() []*ssa.Value { return []*ssa.Value{l.Bool(false)} })[0]
}

// quickNames are the operators and functions that cannot fault and take a few cycles.
var quickNames = []string{"", "+", "-", "*", "&", "|", "^", "!", "&&", "||", "==", "!=", "<", "<=", ">", ">=", "min", "max", "Abs", "Inf", "IsNaN"}

func (l *lowerer) compare(operator string, t ir.Scalar, x, y *ssa.Value) *ssa.Value {
	switch {
	case operator == "!=":
		return l.Op(ssa.Not, l.compare("==", t, x, y))
	case operator == "==" && t == ir.Bool:
		return l.Op(ssa.Not, l.Op(ssa.Xor, x, y))
	case operator == "==":
		return l.Op(ssa.Equal, x, y)
	case operator == ">":
		return l.compare("<", t, y, x)
	case operator == ">=":
		return l.compare("<=", t, y, x)
	case operator == "<=" && t.IsFloat():
		return l.Op(ssa.LessEqual, x, y)
	case operator == "<=":
		return l.Op(ssa.Not, l.compare("<", t, y, x))
	case t.IsFloat() || t.IsSigned():
		return l.Op(ssa.Less, x, y)
	}
	return l.Op(ssa.LessUnsigned, x, y)
}
