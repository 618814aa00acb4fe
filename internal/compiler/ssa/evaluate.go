package ssa

// Evaluate computes an operation of one or two operands, whose type is from, and whose result has the type to. It reports
// false unless both are integers or Bool. All the numbers are as [Value.Int] has them.
func Evaluate(op Op, to, from Type, x, y int64) (result int64, ok bool) {
	if to.IsFloat() || from.IsFloat() {
		return 0, false
	}
	unsigned := func(n int64) uint64 { return uint64(n) << (64 - from.Bits()) >> (64 - from.Bits()) }
	count := uint64(y) % uint64(from.Bits())
	switch op {
	case Extend, Truncate:
		result = x
	case ExtendUnsigned:
		result = int64(unsigned(x))
	case Add:
		result = x + y
	case Sub:
		result = x - y
	case Mul:
		result = x * y
	case Div, Rem, DivUnsigned, RemUnsigned:
		result = divide(op, x, y, unsigned)
	case Min:
		result = min(x, y)
	case Max:
		result = max(x, y)
	case And:
		result = x & y
	case Or:
		result = x | y
	case Xor:
		result = x ^ y
	case Not:
		result = 1 - x
	case ShiftLeft:
		result = x << count
	case ShiftRight:
		result = int64(unsigned(x) >> count)
	case ShiftRightSigned:
		result = x >> count
	case Equal, Less, LessUnsigned:
		if op == Equal && x == y || op == Less && x < y || op == LessUnsigned && unsigned(x) < unsigned(y) {
			result = 1
		}
	default:
		return 0, false
	}
	if to == I32 {
		result = int64(int32(result))
	}
	return result, true
}

func divide(op Op, x, y int64, unsigned func(int64) uint64) int64 {
	var quotient int64
	switch {
	case y == 0:
	case op == Div || op == Rem:
		quotient = x / y
	default:
		quotient = int64(unsigned(x) / unsigned(y))
	}
	if op == Div || op == DivUnsigned {
		return quotient
	}
	return x - quotient*y
}
