package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// zmmSelector chooses the instructions of AVX-512 for the operations that take or give a vector. A vector of Bool is
// a mask register.
type zmmSelector struct{ *selector }

func touchesVectors(v *ssa.Value) bool {
	return v.Vector || v.Op == ssa.Reduce || v.Op == ssa.LaneBits
}

func (s zmmSelector) value(v *ssa.Value) {
	switch {
	case v.Array != nil:
		s.access(v)
	case v.Op == ssa.Permute:
		s.Define(v, func(part int) reg { return s.permute(v.Args[0], s.reg(v.Args[1], part)) })
	case v.Op >= ssa.Extend:
		s.conversion(v)
	case v.Type == ssa.Bool:
		s.mask(v)
	case v.Op == ssa.Select:
		s.Define(v, func(part int) reg { return s.blend(v, part) })
	case v.Type.IsFloat():
		s.Define(v, func(part int) reg { return s.float(v, part) })
	default:
		s.Define(v, func(part int) reg { return s.integers(v, part) })
	}
}

// under adds an instruction that gives a new register, and touches only the lanes of a mask, unless that is none. The
// others become zero.
func (s zmmSelector) under(mask reg, in inst) reg {
	in.r, in.k = s.NewReg(in.op.gives), mask
	in.zeroes = mask != none && in.op.gives != opmask
	s.Emit(in)
	return in.r
}

func (s zmmSelector) float(v *ssa.Value, part int) reg {
	switch v.Op {
	case ssa.Neg:
		return s.apply(zmmOps[ssa.Xor][0], s.reg(v.Args[0], part), s.signBits(v.Type))
	case ssa.Abs:
		return s.apply(zmmOps[ssa.And][0], s.reg(v.Args[0], part), s.allButSignBits(v.Type))
	case ssa.Min, ssa.Max:
		return s.combine(v.Op, v, s.reg(v.Args[0], part), s.reg(v.Args[1], part))
	}
	return s.selector.float(v, part)
}

// combine is an operation by which a vector may be reduced. For the extremes of floats it takes the steps of [selector.extremeFloat].
func (s zmmSelector) combine(op ssa.Op, like *ssa.Value, x, y reg) reg {
	if !like.Type.IsFloat() {
		return s.apply(zmmOps[op].of(like.Type), x, direct(y))
	}
	if arithmetic, ok := floatOps[op]; ok {
		return s.apply(s.floatForm(arithmetic, like), x, direct(y))
	}
	pick := s.floatForm(vmin, like)
	if op == ssa.Max {
		pick = s.floatForm(vmax, like)
	}
	one, other := s.apply(pick, x, direct(y)), s.apply(pick, y, direct(x))
	if op == ssa.Min {
		return s.apply(zmmOps[ssa.Or][0], one, direct(other))
	}
	const bothOrEitherUnlessThird = 0b1101_0100
	result := s.apply(moveZMM, none, direct(one))
	s.Emit(inst{op: vpternlogd, r: result, v: other, m: s.signBits(like.Type), imm: bothOrEitherUnlessThird})
	return result
}

func (s zmmSelector) integers(v *ssa.Value, part int) reg {
	x, y := v.Args[0], v.Args[1]
	if shift := zmmShifts[v.Op].of(v.Type); shift != nil && machine.IsConstant(y) {
		return s.shift(shift, s.reg(x, part), y.Int())
	}
	op, isLongProduct := zmmOps[v.Op].of(v.Type), v.Op == ssa.Mul && v.Type == ssa.I64
	switch {
	case isLongProduct && x.Range.In(ssa.Int32Range) && y.Range.In(ssa.Int32Range):
		op = zpmuldq
	case isLongProduct && x.Range.In(ssa.Uint32Range) && y.Range.In(ssa.Uint32Range):
		op = zpmuludq
	}
	a, b := s.pair(v, part)
	return s.apply(op, a, b)
}

func (s zmmSelector) permute(x *ssa.Value, lanes reg) reg {
	if machine.PartsOf(x) == 1 {
		return s.apply(zpermd, lanes, s.operand(x, 0))
	}
	r := s.CopyOf(x, 0)
	s.Emit(inst{op: vpermt2[1], r: r, v: lanes, m: s.operand(x, 1)})
	return r
}

// blend is a Select.
func (s zmmSelector) blend(v *ssa.Value, part int) reg {
	if r := s.blendAsExtreme(v, part); r != none {
		return r
	}
	mask, x, y := s.maskFor(v.Args[0], v.Type, part), v.Args[1], v.Args[2]
	if machine.IsConstant(y) && y.Aux == 0 {
		return s.under(mask, inst{op: zmmLoads[v.Type.Bits()/8], m: s.operand(x, part)})
	}
	r := s.NewReg(zmm)
	s.Emit(inst{op: vpblendm.of(v.Type), r: r, k: mask, v: s.reg(y, part), m: s.operand(x, part)})
	return r
}

// maskFor returns the bits of a vector of Bool for one part of a vector of a type.
func (s zmmSelector) maskFor(condition *ssa.Value, t ssa.Type, part int) reg {
	switch {
	case t.Bits() == 64 && s.places[condition.ID].wide[part] != none:
		return s.places[condition.ID].wide[part]
	case part == 0:
		return s.reg(condition, 0)
	}
	return s.applyImm(kshiftrw, none, direct(s.reg(condition, 0)), 8)
}

// mask computes a vector of Bool. A comparison takes in a negation, and a mask that it is joined to, for nothing.
func (s zmmSelector) mask(v *ssa.Value) {
	at, x, y := &s.places[v.ID], v.Args[0], v.Args[len(v.Args)-1]
	switch {
	case v.Op.IsComparison():
		s.compare(at, v, false, none)
	case v.Op == ssa.Not && s.isOnlyFor(x, v) && x.Op.IsComparison():
		s.compare(at, x, true, none)
	case v.Op == ssa.Not:
		at.parts[0] = s.apply(knotw, none, direct(s.reg(x, 0)))
	case v.Op == ssa.And && (s.compareUnder(v, x, y) || s.compareUnder(v, y, x)):
	case v.Op == ssa.And && y.Op == ssa.Not:
		at.parts[0] = s.apply(kandnw, s.reg(y.Args[0], 0), direct(s.reg(x, 0)))
	case v.Op == ssa.And && x.Op == ssa.Not:
		at.parts[0] = s.apply(kandnw, s.reg(x.Args[0], 0), direct(s.reg(y, 0)))
	default:
		at.parts[0] = s.apply(maskOps[v.Op], s.reg(x, 0), direct(s.reg(y, 0)))
	}
}

// isOnlyFor reports whether computing x as part of its user saves computing it by itself.
func (s zmmSelector) isOnlyFor(x, user *ssa.Value) bool {
	return s.Uses[x.ID] == 1 && x.Block == user.Block
}

// compareUnder computes v, which is mask & test, if one instruction can.
func (s zmmSelector) compareUnder(v, mask, test *ssa.Value) bool {
	negated := test.Op == ssa.Not && s.isOnlyFor(test, v)
	if negated {
		test = test.Args[0]
	}
	if !test.Op.IsComparison() || !s.isOnlyFor(test, v) || test.Args[0].Type.Bits() == 64 {
		return false
	}
	s.compare(&s.places[v.ID], test, negated, s.reg(mask, 0))
	return true
}

func (s zmmSelector) compare(at *place, v *ssa.Value, negated bool, mask reg) {
	const negation = 4 // of a predicate, for integers and floats alike
	x, y, predicate := floatPredicate(v)
	op := s.floatForm(vcmp, x)
	if x.Type.IsInteger() {
		x, y, predicate = integerPredicate(v)
		op = vpcmp.of(x.Type)
	}
	if v.Op == ssa.LessUnsigned {
		op = vpcmpu.of(x.Type)
	}
	if negated {
		predicate ^= negation
	}
	one := func(part int) reg {
		return s.under(mask, inst{op: op, v: s.reg(x, part), m: s.operand(y, part), imm: predicate})
	}
	if x.Type.Bits() == 32 {
		at.parts[0] = one(0)
		return
	}
	at.wide = [2]reg{one(0), one(1)}
	at.parts[0] = s.apply(kunpckbw, at.wide[1], direct(at.wide[0]))
}

// integerPredicate is [floatPredicate] for integers.
func integerPredicate(v *ssa.Value) (x, y *ssa.Value, predicate int64) {
	const equalTo, lessThan, greaterThan = 0, 1, 6
	switch x, y = v.Args[0], v.Args[1]; {
	case v.Op == ssa.Equal:
		return x, y, equalTo
	case machine.IsConstant(x):
		return y, x, greaterThan
	}
	return x, y, lessThan
}
