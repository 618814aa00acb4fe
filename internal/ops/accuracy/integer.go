package accuracy

import (
	"cmp"
	"math"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

// wrapped returns the low bits of x as an integer of type t.
func wrapped(t ir.Scalar, x int64) Value {
	spare := 64 - 8*t.Size()
	if t.IsSigned() {
		return Value{t: t, integer: x << spare >> spare}
	}
	return Value{t: t, integer: int64(uint64(x) << spare >> spare)}
}

func boolean(holds bool) Value {
	if holds {
		return wrapped(ir.Bool, 1)
	}
	return wrapped(ir.Bool, 0)
}

func (v Value) isTrue() bool { return v.integer != 0 }

func (v Value) isNegative() bool { return v.t.IsSigned() && v.integer < 0 }

func integerBinary(operator string, x, y Value) Value {
	isDivision := operator == "/" || operator == "%"
	isShift := operator == "<<" || operator == ">>"
	if isDivision && y.integer == 0 || isShift && y.isNegative() {
		panic(noAnswer{})
	}
	if x.t.IsSigned() {
		return wrapped(x.t, calculate(operator, x.integer, y.integer))
	}
	return wrapped(x.t, int64(calculate(operator, uint64(x.integer), uint64(y.integer))))
}

func calculate[T int64 | uint64](operator string, a, b T) T {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "%":
		return a % b
	case "&":
		return a & b
	case "|":
		return a | b
	case "^":
		return a ^ b
	case "&^":
		return a &^ b
	case "<<":
		return a << uint64(b)
	case ">>":
		return a >> uint64(b)
	case "min":
		return min(a, b)
	case "max":
		return max(a, b)
	}
	panic("accuracy: unknown operator " + operator)
}

func integerOrder(x, y Value) order {
	sign := cmp.Compare(uint64(x.integer), uint64(y.integer))
	if x.t.IsSigned() {
		sign = cmp.Compare(x.integer, y.integer)
	}
	return [...]order{below, equal, above}[sign+1]
}

// integerToFloat rounds once, but reaches a 16-bit float by way of float32.
func integerToFloat(to ir.Scalar, x Value) Value {
	var result float64
	switch {
	case to == ir.F64 && x.t.IsSigned():
		result = float64(x.integer)
	case to == ir.F64:
		result = float64(uint64(x.integer))
	case x.t.IsSigned():
		result = float64(float32(x.integer))
	default:
		result = float64(float32(uint64(x.integer)))
	}
	return Float(result).roundedTo(to)
}

// floatToInteger has an answer only if every float of x gives the same.
func floatToInteger(to ir.Scalar, x Value) Value {
	spare := 64 - 8*to.Size()
	saturate := func(x float64) int64 {
		if to.IsSigned() {
			highest := int64(math.MaxInt64) >> spare
			return max(min(kernel.Saturate[int64](x), highest), ^highest)
		}
		return int64(min(kernel.Saturate[uint64](x), uint64(math.MaxUint64)>>spare))
	}
	result := saturate(x.Float64())
	for _, point := range x.extremes() {
		if saturate(point) != result {
			panic(noAnswer{})
		}
	}
	return wrapped(to, result)
}
