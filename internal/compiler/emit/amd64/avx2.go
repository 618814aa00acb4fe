package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// The methods of this file work on the integers and masks of AVX2, and blend its vectors and scalar floats. Most give
// one part of a value.

func (s *selector) integers(v *ssa.Value, part int) reg {
	x, y := v.Args[0], v.Args[1]
	if shift := vectorShifts[v.Op].of(v.Type); shift != nil && machine.IsConstant(y) {
		return s.shift(shift, s.reg(x, part), y.Int())
	}
	a, b := s.pair(v, part)
	switch {
	case v.Op == ssa.Mul && v.Type == ssa.I64:
		return s.multiplyLongs(a, b, x.Range, y.Range)
	case v.Op == ssa.ShiftRightSigned && v.Type == ssa.I64: // the sign is shifted as far, and then spread by a borrow
		shift := vectorOps[ssa.ShiftRight][1]
		sign := direct(s.apply(shift, s.inReg(s.signBits(ssa.I64)), b))
		return s.apply(vectorOps[ssa.Sub][1], s.apply(vpxor, s.apply(shift, a, b), sign), sign)
	}
	return s.combine(v.Op, v, a, b)
}

// combine is an operation that has one instruction, or one by which a vector may be reduced.
func (s *selector) combine(op ssa.Op, like *ssa.Value, a reg, b operand) reg {
	if arithmetic, ok := floatOps[op]; ok && like.Type.IsFloat() {
		return s.apply(s.floatForm(arithmetic, like), a, b)
	}
	if op == ssa.Mul && like.Type == ssa.I64 {
		return s.multiplyLongs(a, b, ssa.Int64Range, ssa.Int64Range)
	}
	if like.Type.IsFloat() {
		return s.extremeFloat(op, like, a, s.inReg(b))
	}
	if own := vectorOps[op].of(like.Type); own != nil {
		return s.apply(own, a, b)
	}
	aIsGreater := s.apply(vpcmpgt[1], a, b)
	if op == ssa.Min {
		return s.blendBy(aIsGreater, b, a)
	}
	return s.blendBy(aIsGreater, direct(a), s.inReg(b))
}

func (s *selector) shift(op *opcode, x reg, count int64) reg {
	r := s.NewReg(op.gives)
	s.Emit(inst{op: op, v: r, m: direct(x), imm: count})
	return r
}

// multiplyLongs builds a 64-bit product from those of halves, leaving out the halves that are known to be zero.
func (s *selector) multiplyLongs(a reg, b operand, x, y ssa.Range) reg {
	if x.In(ssa.Int32Range) && y.In(ssa.Int32Range) {
		return s.apply(vpmuldq, a, b)
	}
	product := s.apply(vpmuludq, a, b)
	addCross := func(upperOf reg, other operand) {
		cross := s.apply(vpmuludq, s.shift(vectorShifts[ssa.ShiftRight][1], upperOf, 32), other)
		product = s.apply(vectorOps[ssa.Add][1], product, direct(s.shift(vectorShifts[ssa.ShiftLeft][1], cross, 32)))
	}
	if !x.In(ssa.Uint32Range) {
		addCross(a, b)
	}
	if !y.In(ssa.Uint32Range) {
		addCross(s.inReg(b), direct(a))
	}
	return product
}

func (s *selector) blendBy(mask reg, chosen operand, other reg) reg {
	r := s.NewReg(vector)
	s.Emit(inst{op: vblendvps, r: r, v: other, m: chosen, x: mask})
	return r
}

// blend is a Select.
func (s *selector) blend(v *ssa.Value, part int) reg {
	if r := s.blendAsExtreme(v, part); r != none {
		return r
	}
	condition, x, y := v.Args[0], v.Args[1], v.Args[2]
	mask := s.maskFor(condition, v.Type, part)
	switch {
	case machine.IsConstant(y) && y.Aux == 0:
		return s.apply(vandps, mask, s.operand(x, part))
	case machine.IsConstant(x) && x.Aux == 0:
		return s.apply(vandnps, mask, s.operand(y, part))
	}
	return s.blendBy(mask, s.operand(x, part), s.reg(y, part))
}

// maskFor returns a Bool as all ones or all zeros in each element of a type.
func (s *selector) maskFor(condition *ssa.Value, t ssa.Type, part int) reg {
	switch {
	case !condition.Vector && condition.Op.IsComparison() && condition.Args[0].Type == t && t.IsFloat():
		return s.compareFloats(condition, 0)
	case !condition.Vector:
		return s.apply(fromGeneral[1], none, direct(s.allBitsIf(condition)))
	case t.Bits() == 32 || machine.IsConstant(condition):
		return s.reg(condition, 0)
	case s.places[condition.ID].wide[part] != none:
		return s.places[condition.ID].wide[part]
	}
	return s.apply(vpmovsxdq, none, s.half(condition, part))
}

func (s *selector) compareFloats(v *ssa.Value, part int) reg {
	x, y, predicate := floatPredicate(v)
	return s.applyImm(s.floatForm(vcmp, x), s.reg(x, part), s.operand(y, part), predicate)
}

func (s *selector) compare(v *ssa.Value, part int) reg {
	x, y := v.Args[0], v.Args[1]
	switch {
	case x.Type.IsFloat():
		return s.compareFloats(v, part)
	case v.Op == ssa.Equal:
		return s.apply(vpcmpeq.of(x.Type), s.reg(x, part), s.operand(y, part))
	case v.Op == ssa.Less:
		return s.apply(vpcmpgt.of(x.Type), s.reg(y, part), s.operand(x, part))
	}
	signed := func(v *ssa.Value) operand {
		if machine.IsConstant(v) {
			return s.repeated(v.Type, v.Aux^1<<(v.Type.Bits()-1))
		}
		return direct(s.apply(vpxor, s.reg(v, part), s.signBits(v.Type)))
	}
	return s.apply(vpcmpgt.of(x.Type), s.inReg(signed(y)), signed(x))
}

// mask computes a vector of Bool. One that comes from 64-bit elements is computed for those too.
func (s *selector) mask(v *ssa.Value) {
	at, x, y := &s.places[v.ID], v.Args[0], v.Args[len(v.Args)-1]
	if v.Op.IsComparison() && x.Type.Bits() == 32 {
		at.parts[0] = s.compare(v, 0)
		return
	}
	if v.Op.IsComparison() {
		at.wide = [2]reg{s.compare(v, 0), s.compare(v, 1)}
		at.parts[0] = s.lowHalves(at.wide[0], direct(at.wide[1]))
		return
	}

	op := vectorOps[v.Op][0]
	switch {
	case v.Op == ssa.Not:
		op = vpxor
	case v.Op == ssa.And && y.Op == ssa.Not:
		op, x, y = vpandn, y.Args[0], x
	case v.Op == ssa.And && x.Op == ssa.Not:
		op, x = vpandn, x.Args[0]
	}
	second := func(o operand) operand {
		if v.Op == ssa.Not {
			return s.ones()
		}
		return o
	}
	first, other := s.places[x.ID].wide, s.places[y.ID].wide
	if first[0] == none || other[0] == none {
		at.parts[0] = s.apply(op, s.reg(x, 0), second(s.operand(y, 0)))
		return
	}
	at.wide = [2]reg{s.apply(op, first[0], second(direct(other[0]))), s.apply(op, first[1], second(direct(other[1])))}
	at.parts[0] = s.lowHalves(at.wide[0], direct(at.wide[1]))
}
