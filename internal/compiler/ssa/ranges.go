package ssa

import (
	"math"
	"math/bits"
)

// Range is the integers from Lo to Hi, both included.
type Range struct{ Lo, Hi int64 }

// Some ranges.
var (
	Int32Range  = Range{math.MinInt32, math.MaxInt32}
	Int64Range  = Range{math.MinInt64, math.MaxInt64}
	Uint32Range = Range{0, math.MaxUint32}
	SmallRange  = Range{0, math.MaxInt32} // what both an int32 and a uint32 hold
)

// In reports whether all of r lies in other.
func (r Range) In(other Range) bool { return r.Lo >= other.Lo && r.Hi <= other.Hi }

// FullRange returns all that an integer of a type can be.
func FullRange(t Type) Range {
	if t == I32 {
		return Int32Range
	}
	return Int64Range
}

// Range returns that of an element that is loaded as an I32.
func (s Storage) Range() Range {
	switch s {
	case StoredU8:
		return Range{0, math.MaxUint8}
	case StoredI8:
		return Range{math.MinInt8, math.MaxInt8}
	case StoredU16:
		return Range{0, math.MaxUint16}
	case StoredI16:
		return Range{math.MinInt16, math.MaxInt16}
	}
	return Int32Range
}

// Within narrows the range of an integer to one that the caller knows it has wherever it is computed, and returns it.
func Within(v *Value, r Range) *Value {
	narrowed := Range{max(v.Range.Lo, r.Lo), min(v.Range.Hi, r.Hi)}
	if v.Type.IsInteger() && narrowed.Lo <= narrowed.Hi {
		v.Range = narrowed
	}
	return v
}

// joinRanges returns the range of a choice between two values. One that is undefined may be anything.
func joinRanges(x, y *Value) Range {
	return Range{min(x.Range.Lo, y.Range.Lo), max(x.Range.Hi, y.Range.Hi)}
}

// rangeOf works out the range of an operation without effects from those of its operands.
func rangeOf(v *Value, lanes int) Range {
	full := FullRange(v.Type)
	if !v.Type.IsInteger() {
		return full
	}
	r := full
	switch v.Op {
	case Const:
		r = Range{v.Int(), v.Int()}
	case Iota:
		r = Range{0, int64(lanes - 1)}
	case LaneBits:
		r = Range{0, 1<<lanes - 1}
	case TrailingZeros:
		r = Range{0, 31}
	case ToHalf, ToBFloat:
		r = StoredU16.Range()
	case Splat, Extend, Truncate, Permute:
		r = v.Args[0].Range
	case ExtendUnsigned:
		r = Uint32Range
	case ZipLow, ZipHigh:
		r = joinRanges(v.Args[0], v.Args[1])
	case Select:
		r = joinRanges(v.Args[1], v.Args[2])
	default:
		if len(v.Args) == 2 {
			r = binaryRange(v.Op, v.Args[0].Range, v.Args[1].Range, v.Type.Bits())
		}
	}
	if !r.In(full) { // it may wrap
		return full
	}
	return r
}

// RangeOf returns the range of an operation on two integers of a type, given theirs.
func RangeOf(op Op, t Type, x, y Range) Range {
	if r := binaryRange(op, x, y, t.Bits()); r.In(FullRange(t)) {
		return r
	}
	return FullRange(t)
}

// binaryRange returns the range of a result of unbounded width, or that of an int64 if it knows no better.
func binaryRange(op Op, x, y Range, width int) Range {
	natural := x.Lo >= 0 && y.Lo >= 0
	switch {
	case op == Add:
		return corners(x, y, checkedAdd)
	case op == Sub:
		return corners(x, y, checkedSub)
	case op == Mul:
		return corners(x, y, checkedMul)
	case op == Min:
		return Range{min(x.Lo, y.Lo), min(x.Hi, y.Hi)}
	case op == Max:
		return Range{max(x.Lo, y.Lo), max(x.Hi, y.Hi)}
	case (op == Div || op == DivUnsigned) && natural && y.Lo > 0:
		return Range{x.Lo / y.Hi, x.Hi / y.Lo}
	case op == Rem && y.Lo > 0:
		return Range{max(min(x.Lo, 0), 1-y.Hi), min(max(x.Hi, 0), y.Hi-1)}
	case op == RemUnsigned && y.Lo > 0:
		return Range{0, y.Hi - 1}
	case op.IsDivision() && natural:
		return Range{0, x.Hi}
	case op == And && natural:
		return Range{0, min(x.Hi, y.Hi)}
	case op == And && y.Lo >= 0:
		return Range{0, y.Hi}
	case op == And && x.Lo >= 0:
		return Range{0, x.Hi}
	case (op == Or || op == Xor) && natural:
		return Range{0, int64(1<<bits.Len64(uint64(x.Hi|y.Hi)) - uint64(1))}
	case y.In(Range{0, int64(width - 1)}):
		return shiftRange(op, x, y, width)
	}
	return Int64Range
}

func shiftRange(op Op, x, count Range, width int) Range {
	switch {
	case op == ShiftLeft && count.Hi < 63:
		return corners(x, Range{1 << count.Lo, 1 << count.Hi}, checkedMul)
	case op == ShiftRightSigned, op == ShiftRight && x.Lo >= 0:
		return corners(x, count, func(a, n int64) (int64, bool) { return a >> n, true })
	case op == ShiftRight && count.Lo > 0:
		return Range{0, int64(uint64(math.MaxUint64) >> (64 - width) >> count.Lo)}
	}
	return Int64Range
}

// corners bounds an operation that is monotonic in each operand.
func corners(x, y Range, apply func(a, b int64) (result int64, exact bool)) Range {
	r := Range{math.MaxInt64, math.MinInt64}
	for _, a := range [...]int64{x.Lo, x.Hi} {
		for _, b := range [...]int64{y.Lo, y.Hi} {
			result, exact := apply(a, b)
			if !exact {
				return Int64Range
			}
			r = Range{min(r.Lo, result), max(r.Hi, result)}
		}
	}
	return r
}

func checkedAdd(a, b int64) (int64, bool) { return a + b, a+b > a == (b > 0) }
func checkedSub(a, b int64) (int64, bool) { return a - b, a-b < a == (b > 0) }

func checkedMul(a, b int64) (int64, bool) {
	return a * b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64)
}
