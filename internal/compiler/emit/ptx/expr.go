package ptx

import (
	"math"
	"strings"

	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/compiler/ir"
)

// expr returns a register that no later statement changes.
func (f frame) expr(e *ir.Expr) value {
	switch e.Op {
	case ir.Const:
		if e.Type.IsFloat() {
			return f.float(e.Type, math.Float64frombits(e.Bits))
		}
		return f.bits(e.Type, e.Bits)
	case ir.Load:
		return as(e.Type, f.bitwise("mov", f.vars[e.Var].value))
	case ir.Len:
		return f.vars[e.Var].length
	case ir.Index:
		return f.access(e.Var, e.Args[0], "ld."+storedType(e.Type))
	case ir.Unary:
		return f.unary(e.Name, f.expr(e.Args[0]))
	case ir.Binary:
		return f.binary(e)
	case ir.Convert:
		return f.convert(e.Type, f.expr(e.Args[0]))
	case ir.Intrinsic:
		if operation, ok := strings.CutPrefix(e.Name, "Atomic"); ok {
			return f.atomic(operation, e)
		}
		return f.intrinsic(e.Name, e.Type, f.values(e.Args))
	}
	return f.callHelper(e)[0]
}

func (f frame) callHelper(e *ir.Expr) []value {
	args := make([]variable, len(e.Args))
	for i, arg := range e.Args {
		if arg.Op == ir.Ref {
			args[i] = f.vars[arg.Var]
		} else {
			args[i].value = f.expr(arg)
		}
	}
	return f.call(e.Func, args, false)
}

// access returns what an instruction gives for an element of an array, or 0 if the index is out of range.
func (f frame) access(v *ir.Var, index *ir.Expr, instruction string, operands ...*ir.Expr) value {
	array := f.vars[v]
	i := f.convert(ir.Int, f.expr(index))
	rest := ""
	for _, operand := range operands {
		rest += ", " + f.expr(operand).name
	}
	result := f.bits(array.element, 0)
	f.line("@%s %s %s, [%s]%s", f.inRange(i, array.length), instruction, result, f.addressOf(array, i), rest)
	return result
}

func (f frame) atomic(operation string, e *ir.Expr) value {
	v, t := e.Args[0].Var, e.Type
	if f.vars[v].isLocal {
		return f.updateLocal(operation, e)
	}
	addType := typeOf(t)
	if isWide(t) {
		addType = "u64" // the instruction has no s64
	}
	instruction := map[string]string{
		"Add": "add." + addType, "Min": "min." + typeOf(t), "Max": "max." + typeOf(t),
		"Exchange": "exch." + bitsType(t), "CompareExchange": "cas." + bitsType(t),
	}[operation]
	return f.access(v, e.Args[1], "atom."+instruction, e.Args[2:]...)
}

// updateLocal is atomic for an item's own array, which the instruction does not take.
func (f frame) updateLocal(operation string, e *ir.Expr) value {
	array := f.vars[e.Args[0].Var]
	index := f.convert(ir.Int, f.expr(e.Args[1]))
	operands := f.values(e.Args[2:])
	ok := f.inRange(index, array.length)
	address := f.addressOf(array, index)
	old := f.bits(e.Type, 0)
	next := operands[0]
	f.line("@%s ld.%s %s, [%s]", ok, storedType(e.Type), old, address)
	switch operation {
	case "Add", "Min", "Max":
		next = f.rounded(strings.ToLower(operation), old, next)
	case "CompareExchange":
		next = f.choose(f.compare(old, "eq", operands[0]), operands[1], old)
	}
	f.line("@%s st.%s [%s], %s", ok, storedType(e.Type), address, next)
	return old
}

func (f frame) unary(operator string, x value) value {
	switch operator {
	case "-":
		return f.wrap(f.neg(x))
	case "^":
		return f.wrap(f.bitwise("not", x))
	case "!":
		return f.bitwise("xor", x, f.bits(ir.Bool, 1))
	}
	return x
}

var relations = map[string]string{"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}

func (f frame) binary(e *ir.Expr) value {
	x := f.expr(e.Args[0])
	if e.Name == "&&" || e.Name == "||" {
		result := f.bitwise("mov", x)
		end := f.label()
		undecided := "ne" // how x compares with false when the right side is needed
		if e.Name == "||" {
			undecided = "eq"
		}
		f.jumpUnless(f.compare(x, undecided, f.bits(ir.Bool, 0)), end)
		f.move(result, f.expr(e.Args[1]))
		f.place(end)
		return result
	}
	y, right := f.expr(e.Args[1]), e.Args[1]
	if relation, ok := relations[e.Name]; ok {
		if e.Name == "!=" {
			relation = notEqual(x.t)
		}
		return f.truth(f.compare(x, relation, y))
	}
	isPositive := right.Op == ir.Const && int64(right.Bits) > 0
	switch e.Name {
	case "+":
		return f.wrap(f.add(x, y))
	case "-":
		return f.wrap(f.sub(x, y))
	case "*":
		return f.wrap(f.mul(x, y))
	case "/", "%":
		instruction := "div"
		if e.Name == "%" {
			instruction = "rem"
		}
		if x.t.IsFloat() || isPositive {
			return f.rounded(instruction, x, y)
		}
		return f.divide(instruction, x, y)
	case "<<":
		return f.wrap(f.shiftLeft(x, f.shiftCount(y, isPositive)))
	case ">>":
		return f.shiftRight(x, f.shiftCount(y, isPositive))
	case "&^":
		return f.bitwise("and", x, f.bitwise("not", y))
	}
	return f.bitwise(map[string]string{"&": "and", "|": "or", "^": "xor"}[e.Name], x, y)
}

// divide keeps from the instruction the divisors for which it is not defined.
func (f frame) divide(instruction string, x, y value) value {
	zero := f.integer(x.t, 0)
	one := f.integer(x.t, 1)
	none := f.integer(ir.I64, 0)
	ok := f.require(f.isTrue(y), c.DivisionFault, none, none)
	if x.t.IsSigned() {
		isMinusOne := f.compare(y, "eq", f.integer(x.t, -1))
		x = f.choose(isMinusOne, f.wrap(f.neg(x)), x)
		y = f.choose(isMinusOne, one, y)
	}
	return f.choose(ok, f.typed(instruction, x, f.choose(ok, y, one)), zero)
}

func (f frame) shiftCount(count value, isPositive bool) value {
	if count.t.IsSigned() && !isPositive {
		zero := f.integer(ir.I64, 0)
		count = f.convert(ir.I64, count)
		count = f.choose(f.require(f.compare(count, "ge", zero), c.ShiftFault, count, zero), count, zero)
	}
	return f.convert(ir.U32, f.typed("min", count, f.integer(count.t, 64)))
}

// extreme follows Go: a NaN wins, and -0 is below +0.
func (b *builder) extreme(which string, x, y value) value {
	if !x.t.IsFloat() {
		return b.typed(which, x, y)
	}
	wins, mergeSigns := "lt", "or"
	if which == "max" {
		wins, mergeSigns = "gt", "and"
	}
	tie := b.bitwise(mergeSigns, x, y)
	winner := b.choose(b.isNaN(x), x, b.choose(b.compare(x, wins, y), x, y))
	return b.choose(b.compare(x, "eq", y), tie, winner)
}

func (f frame) intrinsic(name string, t ir.Scalar, args []value) value {
	switch name {
	case "min", "max":
		x := args[0]
		for _, y := range args[1:] {
			x = f.extreme(name, x, y)
		}
		return x
	case "Inf":
		return f.float(t, math.Inf(1))
	case "FMA":
		return f.fma(args[0], args[1], args[2])
	case "Float32bits", "Float32frombits", "Float64bits", "Float64frombits":
		return as(t, args[0])
	case "IsNaN":
		return f.truth(f.compare(args[0], notEqual(args[0].t), args[0]))
	case "Select":
		return f.choose(f.isTrue(args[0]), args[1], args[2])
	case "Bound":
		return f.choose(f.inRange(args[0], args[1]), args[0], f.integer(t, 0))
	case "Abs":
		if t.IsFloat() || t.IsSigned() {
			return f.wrap(f.typed("abs", args[0]))
		}
		return args[0]
	}
	return maths{&f.builder, t}.function(name, args)
}
