package accuracy

import (
	"math"

	"github.com/accel/accel/internal/compiler/ir"
)

func (f frame) expr(e *ir.Expr) Value {
	result := f.compute(e)
	if f.flushes && result.maybeSubnormal() {
		panic(noAnswer{})
	}
	return result
}

func (f frame) compute(e *ir.Expr) Value {
	switch e.Op {
	case ir.Const:
		if isFloat(e.Type) {
			return Float(math.Float64frombits(e.Bits)).roundedTo(e.Type)
		}
		return wrapped(e.Type, int64(e.Bits))
	case ir.Load, ir.Index:
		return *f.place(e)
	case ir.Len:
		return wrapped(e.Type, int64(len(f.vars[e.Var])))
	case ir.Unary:
		return unary(e.Name, f.expr(e.Args[0]))
	case ir.Binary:
		x := f.expr(e.Args[0])
		switch {
		case e.Name == "&&" && !x.isTrue(), e.Name == "||" && x.isTrue():
			return x
		case e.Name == "&&", e.Name == "||":
			return f.expr(e.Args[1])
		}
		return binary(e.Name, x, f.expr(e.Args[1]))
	case ir.Convert:
		return convert(e.Type, f.expr(e.Args[0]))
	case ir.Call:
		return f.callHelper(e)[0]
	}
	return intrinsic(e.Name, e.Type, f.values(e.Args))
}

// place returns the variable or the element that a Load or an Index names.
func (f frame) place(e *ir.Expr) *Value {
	elements := f.vars[e.Var]
	if e.Op == ir.Load {
		return &elements[0]
	}
	return &elements[bound(f.expr(e.Args[0]).integer, int64(len(elements)))]
}

func bound(index, size int64) int64 {
	if index < 0 || index >= size {
		panic(noAnswer{})
	}
	return index
}

func zero(t ir.Scalar) Value { return Value{t: t} }

func unary(operator string, x Value) Value {
	switch {
	case operator == "-" && isFloat(x.t):
		return floatNeg(x)
	case operator == "-":
		return wrapped(x.t, -x.integer)
	case operator == "^":
		return wrapped(x.t, ^x.integer)
	case operator == "!":
		return boolean(!x.isTrue())
	}
	return x
}

// order is a set of the ways in which two numbers can stand to each other.
type order uint8

const (
	below order = 1 << iota
	equal
	above
	unordered
)

var relations = map[string]order{
	"<": below, "<=": below | equal, ">": above, ">=": above | equal, "==": equal, "!=": below | above | unordered,
}

// decide has an answer only if the relation holds in all the possible orders, or in none.
func decide(relation, possible order) Value {
	holds, fails := possible&relation != 0, possible&^relation != 0
	if holds && fails {
		panic(noAnswer{})
	}
	return boolean(holds)
}

func binary(operator string, x, y Value) Value {
	relation, compares := relations[operator]
	switch {
	case compares && isFloat(x.t):
		return decide(relation, floatOrder(x, y))
	case compares:
		return decide(relation, integerOrder(x, y))
	case isFloat(x.t):
		return floatBinary(operator, x, y)
	}
	return integerBinary(operator, x, y)
}

func convert(to ir.Scalar, x Value) Value {
	switch {
	case to == ir.Bool:
		return binary("!=", x, zero(x.t))
	case isFloat(to) && isFloat(x.t):
		x.rounded = false // as in Go, a conversion keeps a product from being fused
		return x.roundedTo(to)
	case isFloat(to):
		return integerToFloat(to, x)
	case isFloat(x.t):
		return floatToInteger(to, x)
	}
	return wrapped(to, x.integer)
}

func intrinsic(name string, t ir.Scalar, args []Value) Value {
	switch name {
	case "min", "max":
		result := args[0]
		for _, arg := range args[1:] {
			result = binary(name, result, arg)
		}
		return result
	case "Inf":
		return Float(math.Inf(1)).roundedTo(t)
	case "IsNaN":
		if !isFloat(args[0].t) {
			return boolean(false)
		}
		return decide(unordered, floatOrder(args[0], zero(args[0].t)))
	case "Select":
		if args[0].isTrue() {
			return args[1]
		}
		return args[2]
	case "Bound":
		return wrapped(t, bound(args[0].integer, args[1].integer))
	case "FMA":
		return floatFMA(args[0], args[1], args[2])
	case "Float32bits":
		return floatBits(args[0])
	case "Float32frombits":
		return Float(float64(math.Float32frombits(uint32(args[0].integer)))).roundedTo(t)
	case "Pow":
		return floatPow(args[0], args[1])
	case "Abs":
		if args[0].isNegative() {
			return unary("-", args[0])
		}
		if !isFloat(t) {
			return args[0]
		}
	}
	return floatFunction(name, args[0])
}
