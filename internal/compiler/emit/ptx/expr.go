package ptx

import (
	"fmt"

	"github.com/accel/accel/internal/compiler/ssa"
)

// The operations that are one instruction, by the type that it ends with. A float's own rounding keeps the assembler from
// fusing it with another.
var (
	onFloats = map[ssa.Op]string{
		ssa.Add: "add.rn", ssa.Sub: "sub.rn", ssa.Mul: "mul.rn", ssa.Div: "div.rn", ssa.Sqrt: "sqrt.rn", ssa.FMA: "fma.rn",
		ssa.Neg: "neg", ssa.Abs: "abs", ssa.Equal: "setp.eq", ssa.Less: "setp.lt", ssa.LessEqual: "setp.le",
	}
	onIntegers = map[ssa.Op]string{
		ssa.Add: "add", ssa.Sub: "sub", ssa.Mul: "mul.lo", ssa.Equal: "setp.eq", ssa.Less: "setp.lt",
	}
	onBits = map[ssa.Op]string{ssa.And: "and", ssa.Or: "or", ssa.Xor: "xor", ssa.Not: "not", ssa.Bitcast: "mov"}

	roundings = map[ssa.Op]string{ssa.Floor: "rmi", ssa.Ceil: "rpi", ssa.Round: "rni"}
)

// operation spells one that has no effect, and returns its register.
func (p *printer) operation(v *ssa.Value) string {
	t, args := v.Args[0].Type, p.operands(v.Args)
	switch op := v.Op; {
	case onFloats[op] != "" && t.IsFloat():
		return p.op(v.Type, onFloats[op]+"."+signed(t), args...)
	case onIntegers[op] != "" && t.IsInteger():
		return p.op(v.Type, onIntegers[op]+"."+signed(t), args...)
	case onBits[op] != "":
		return p.op(v.Type, onBits[op]+"."+bits(t), args...)
	case op == ssa.LessUnsigned:
		return p.op(v.Type, "setp.lt."+unsigned(t), args...)
	case op == ssa.Select:
		return p.choose(v.Type, args[0], args[1], args[2])
	case op == ssa.ToBFloat: // which converts a pair, whose upper half is to be 0
		p.oldestCard = ampere
		return p.op(v.Type, "cvt.rn.bf16x2.f32", p.op(ssa.F32, "mov.b32", "0"), args[0])
	case op.IsDivision():
		return p.division(v, args[0], args[1])
	case op == ssa.Min || op == ssa.Max:
		return p.extreme(op, t, args[0], args[1])
	case op >= ssa.ShiftLeft && op <= ssa.ShiftRightSigned:
		return p.shift(v, args[0], args[1])
	}
	return p.op(v.Type, conversion(v), args...)
}

func (p *printer) choose(t ssa.Type, predicate, x, y string) string {
	return p.op(t, "selp."+bits(t), x, y, predicate)
}

// division keeps from the instruction the divisors for which it defines no result.
func (p *printer) division(v *ssa.Value, x, y string) string {
	t := v.Type
	isQuotient, isSigned := v.Op == ssa.Div || v.Op == ssa.DivUnsigned, v.Op == ssa.Div || v.Op == ssa.Rem
	instruction, as := "rem.", unsigned(t)
	if isQuotient {
		instruction = "div."
	}
	if isSigned {
		as = signed(t)
	}
	if v.Args[1].Range.Lo > 0 {
		return p.op(t, instruction+as, x, y)
	}

	// Over 0 or -1, the quotient is the same as the product.
	isSpecial := p.op(ssa.Bool, "setp.eq."+as, y, "0")
	if isSigned {
		isSpecial = p.op(ssa.Bool, "or.pred", isSpecial, p.op(ssa.Bool, "setp.eq."+as, y, "-1"))
	}
	usual := p.op(t, instruction+as, x, p.choose(t, isSpecial, "1", y))
	if isQuotient {
		return p.choose(t, isSpecial, p.op(t, "mul.lo."+as, x, y), usual)
	}
	return p.choose(t, p.op(ssa.Bool, "setp.eq."+as, y, "0"), x, usual)
}

// extreme spells out that of floats, for which the instructions let a NaN lose.
func (p *printer) extreme(op ssa.Op, t ssa.Type, x, y string) string {
	if t.IsInteger() {
		return p.op(t, op.String()+"."+signed(t), x, y)
	}
	wins, mergeSigns := "setp.lt.", "or."
	if op == ssa.Max {
		wins, mergeSigns = "setp.gt.", "and."
	}
	isNaN := p.op(ssa.Bool, "setp.neu."+signed(t), x, x)
	winner := p.choose(t, p.op(ssa.Bool, "or.pred", p.op(ssa.Bool, wins+signed(t), x, y), isNaN), x, y)
	tie := p.op(t, mergeSigns+bits(t), x, y)
	return p.choose(t, p.op(ssa.Bool, "setp.eq."+signed(t), x, y), tie, winner)
}

func (p *printer) shift(v *ssa.Value, x, count string) string {
	t := v.Type
	if t == ssa.I64 {
		count = p.op(ssa.I32, "cvt.u32.u64", count)
	}
	switch v.Op {
	case ssa.ShiftLeft:
		return p.op(t, "shl."+bits(t), x, count)
	case ssa.ShiftRight:
		return p.op(t, "shr."+unsigned(t), x, count)
	}
	return p.op(t, "shr."+signed(t), x, count)
}

// conversion returns the instruction for one.
func conversion(v *ssa.Value) string {
	to, from := v.Type, v.Args[0].Type
	types := signed(to) + "." + signed(from)
	switch op := v.Op; {
	case op == ssa.ExtendUnsigned, op == ssa.Truncate, op == ssa.Extend && v.Args[0].Range.Lo >= 0:
		return fmt.Sprintf("cvt.%s.%s", unsigned(to), unsigned(from))
	case op == ssa.Extend, op == ssa.Resize && to == ssa.F64:
		return "cvt." + types
	case op == ssa.ToFloat || op == ssa.Resize:
		return "cvt.rn." + types
	case op == ssa.ToInteger:
		return "cvt.rzi." + types
	case op == ssa.FromHalf:
		return "cvt.f32.f16"
	case op == ssa.ToHalf:
		return "cvt.rn.f16.f32"
	}
	return "cvt." + roundings[v.Op] + "." + types
}
