package ssa

import (
	"math"
	"math/bits"
	"slices"
)

// simplify returns a cheaper value that equals the operation, or nil. No rule changes a float's rounding.
func (b *Builder) simplify(op Op, t Type, args []*Value) *Value {
	x := args[0]
	if !slices.ContainsFunc(args, func(v *Value) bool { return !v.IsConst() }) {
		if folded := b.fold(op, t, args); folded != nil {
			return folded
		}
	}
	switch {
	case op == Permute, op == ZipLow, op == ZipHigh:
		return nil
	case op == Select:
		return b.simplifySelect(b.resolve(x), args[1], args[2])
	case len(args) == 1:
		return b.simplifyUnary(op, t, x)
	case x.Type == Bool:
		return b.simplifyLogic(op, x, args[1])
	case x.Type.IsFloat():
		return nil
	case op.IsComparison():
		return b.simplifyComparison(op, x, args[1])
	case op.IsDivision():
		return b.simplifyDivision(op, x, args[1])
	}
	return b.simplifyInteger(op, x, args[1])
}

// fold computes an operation on constants, or returns nil. Go's compiler has done so for floats.
func (b *Builder) fold(op Op, t Type, args []*Value) *Value {
	x, y := args[0], args[len(args)-1]
	signed := x.Int()
	var result uint64
	switch {
	case op == Splat:
		return b.Const(t, true, x.Aux)
	case op == Bitcast:
		result = x.Aux << (64 - t.Bits()) >> (64 - t.Bits())
	case op == Equal && x.Type.IsFloat():
		return b.boolean(x.Float() == y.Float(), x.Vector)
	case op == Neg:
		result = x.Aux ^ 1<<(t.Bits()-1)
	case op == Resize && !x.Vector:
		return b.Float(t, x.Float())
	case op == ToFloat && t == F32:
		result = uint64(math.Float32bits(float32(signed)))
	case op == ToFloat:
		result = math.Float64bits(float64(signed))
	default:
		n, ok := Evaluate(op, t, x.Type, signed, y.Int())
		if !ok || !t.IsInteger() {
			return nil
		}
		result = uint64(n)
	}
	return b.Const(t, x.Vector, result)
}

func (b *Builder) simplifySelect(condition, x, y *Value) *Value {
	switch {
	case condition.Is(1), x == y, y.Op == Undef:
		return x
	case condition.IsConst(), x.Op == Undef:
		return y
	case condition.Op == Not:
		return b.Op(Select, condition.Args[0], y, x)
	case x.Op == Select && x.Args[0] == condition:
		return b.Op(Select, condition, x.Args[1], y)
	case y.Op == Select && y.Args[0] == condition:
		return b.Op(Select, condition, x, y.Args[2])
	case x.Type != Bool:
		return nil
	}
	return b.Op(Or, b.Op(And, condition, x), b.Op(And, b.Op(Not, condition), y))
}

func (b *Builder) simplifyUnary(op Op, t Type, x *Value) *Value {
	switch {
	case op == Not && x.IsConst():
		return b.Like(x, 1-x.Int())
	case op == Splat && x.Op == Undef:
		return b.Undef(t, true)
	case (op == Not || op == Neg || op == Bitcast) && x.Op == op:
		return x.Args[0]
	case op == ExtendUnsigned && x.Range.Lo >= 0:
		return b.To(t, Extend, x)
	case op == Extend && x.Op == Truncate && x.Args[0].Range.In(Int32Range):
		return x.Args[0]
	case op == ToFloat && x.Op == Extend:
		return b.To(t, ToFloat, x.Args[0])
	case op == LaneBits && x.IsConst():
		return b.Int(I32, x.Int()*(1<<b.fn.Lanes-1))
	case op == Truncate:
		return b.simplifyTruncate(x)
	}
	return nil
}

// simplifyTruncate computes just the low half of a vector, which has twice the lanes to a register.
func (b *Builder) simplifyTruncate(x *Value) *Value {
	switch x.Op {
	case Extend, ExtendUnsigned:
		return x.Args[0]
	case Iota:
		return b.Iota(I32)
	case Splat:
		return b.Op(Splat, b.To(I32, Truncate, x.Args[0]))
	case Add, Sub, Mul, And, Or, Xor:
		if x.Vector && truncatesFreely(x, 4) {
			return b.Op(x.Op, b.To(I32, Truncate, x.Args[0]), b.To(I32, Truncate, x.Args[1]))
		}
	}
	return nil
}

// truncatesFreely reports whether x is made, within so many steps, of values whose low halves are at hand.
func truncatesFreely(x *Value, steps int) bool {
	switch x.Op {
	case Const, Extend, ExtendUnsigned, Iota, Splat:
		return true
	case Add, Sub, Mul, And, Or, Xor:
		return steps > 0 && truncatesFreely(x.Args[0], steps-1) && truncatesFreely(x.Args[1], steps-1)
	}
	return false
}

func (b *Builder) simplifyLogic(op Op, x, y *Value) *Value {
	opposed := x.Op == Not && x.Args[0] == y || y.Op == Not && y.Args[0] == x
	switch {
	case op == Xor && y.Is(1):
		return b.Op(Not, x)
	case op == Xor && !y.IsConst():
		return nil
	case op == And && y.Is(1), op != And && y.Is(0), x == y:
		return x
	case y.IsConst():
		return y
	case opposed:
		return b.boolean(op == Or, x.Vector)
	case op == Or && y.Op == And && y.Args[1].Op == Not && y.Args[1].Args[0] == x:
		return b.Op(Or, x, y.Args[0])
	case op == Or && y.Op == And && y.Args[0].Op == Not && y.Args[0].Args[0] == x:
		return b.Op(Or, x, y.Args[1])
	}
	return nil
}

func (b *Builder) simplifyComparison(op Op, x, y *Value) *Value {
	switch {
	case x == y:
		return b.boolean(op == Equal, x.Vector)
	case op == LessUnsigned && x.Range.Lo >= 0 && y.Range.Lo >= 0:
		return b.Op(Less, x, y)
	case op == LessUnsigned && x.IsConst() && y.IsConst():
		return b.boolean(x.Aux < y.Aux, x.Vector)
	case op == Equal && (x.Range.Hi < y.Range.Lo || y.Range.Hi < x.Range.Lo):
		return b.boolean(false, x.Vector)
	case op == Less && x.Range.Hi < y.Range.Lo:
		return b.boolean(true, x.Vector)
	case op == Less && x.Range.Lo >= y.Range.Hi:
		return b.boolean(false, x.Vector)
	case op == Less && x.Op == Rem && x.Args[1] == y && y.Range.Lo > 0:
		return b.boolean(true, x.Vector)
	}
	return nil
}

func (b *Builder) simplifyDivision(op Op, x, y *Value) *Value {
	isQuotient, isUnsigned := op == Div || op == DivUnsigned, op == DivUnsigned || op == RemUnsigned
	natural := x.Range.Lo >= 0 && y.Range.Lo >= 0
	powerOfTwo := y.IsConst() && y.Int() > 0 && y.Aux&(y.Aux-1) == 0
	switch {
	case y.Is(1) && isQuotient:
		return x
	case y.Is(1):
		return b.Like(x, 0)
	case natural && x.Range.Hi < y.Range.Lo && isQuotient:
		return b.Like(x, 0)
	case natural && x.Range.Hi < y.Range.Lo:
		return x
	case powerOfTwo && (natural || isUnsigned) && isQuotient:
		return b.Op(ShiftRight, x, b.Like(x, int64(bits.TrailingZeros64(y.Aux))))
	case powerOfTwo && (natural || isUnsigned):
		return b.Op(And, x, b.Like(x, y.Int()-1))
	case powerOfTwo && y.Int() > 1: // a negative dividend is raised first, so that the shift rounds toward zero
		raised := b.Op(Add, x, b.Op(And, b.Op(ShiftRightSigned, x, b.Like(x, int64(x.Type.Bits()-1))), b.Like(x, y.Int()-1)))
		Within(raised, Range{x.Range.Lo, max(x.Range.Hi, y.Int())})
		if isQuotient {
			return b.Op(ShiftRightSigned, raised, b.Like(x, int64(bits.TrailingZeros64(y.Aux))))
		}
		return Within(b.Op(Sub, x, b.Op(And, raised, b.Like(x, -y.Int()))), Range{1 - y.Int(), y.Int() - 1})
	case natural && op == DivUnsigned:
		return b.Op(Div, x, y)
	case natural && op == RemUnsigned:
		return b.Op(Rem, x, y)
	}
	return nil
}

func (b *Builder) simplifyInteger(op Op, x, y *Value) *Value {
	isMask := y.IsConst() && y.Int() > 0 && y.Aux&(y.Aux+1) == 0
	switch {
	case op == Min && x.Range.Hi <= y.Range.Lo, op == Max && x.Range.Lo >= y.Range.Hi:
		return x
	case op == Min && y.Range.Hi <= x.Range.Lo, op == Max && y.Range.Lo >= x.Range.Hi:
		return y
	case op == Min || op == Max:
		return nil
	case y.Is(0) && (op == Mul || op == And):
		return y
	case y.Is(0), op == Mul && y.Is(1), op == And && (y.Is(-1) || x == y || isMask && x.Range.In(Range{0, y.Int()})):
		return x
	case op == Sub && x == y:
		return b.Like(x, 0)
	case op == Sub && y.IsConst():
		return b.Op(Add, x, b.Like(x, -y.Int()))
	case op == Add:
		return b.reassociate(x, y)
	}
	return nil
}

// reassociate regroups x+y so that constants meet, and so do terms that can leave a loop together. Integers wrap, so
// the sum is the same.
func (b *Builder) reassociate(x, y *Value) *Value {
	if x.Op != Add || x.Vector {
		return nil
	}
	varies, stays := x.Args[0], x.Args[1]
	var sum *Value
	switch {
	case stays.IsConst() && !y.IsConst(): // an address takes in a constant that comes last
		sum = b.Op(Add, b.Op(Add, varies, y), stays)
	case stays.IsConst(), !y.IsConst() && b.loopBetween(max(depthOf(stays), depthOf(y)), depthOf(varies)):
		sum = b.Op(Add, varies, b.Op(Add, stays, y))
	default:
		return nil
	}
	r := binaryRange(Add, x.Range, y.Range, x.Type.Bits())
	if r.In(FullRange(x.Type)) {
		Within(sum, r)
	}
	return sum
}

// loopBetween reports whether a loop starts below one depth of the blocks being built, and no deeper than another.
func (b *Builder) loopBetween(outer, inner int) bool {
	return outer < inner && slices.ContainsFunc(b.stack[outer+1:inner+1], func(block *Block) bool { return block.repeats })
}
