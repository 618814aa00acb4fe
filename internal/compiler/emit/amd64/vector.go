package amd64

import (
	"github.com/accel/accel/internal/compiler/ssa"
)

// The methods of this file work in vector registers, on vectors and on scalar floats. Most give one part of a value.

// pair returns the two operands of v as an instruction takes them.
func (s *selector) pair(v *ssa.Value, part int) (reg, operand) {
	x, y := v.Args[0], v.Args[1]
	if v.Op.Commutes() && isConstant(x) {
		x, y = y, x
	}
	return s.reg(x, part), s.operand(y, part)
}

func (s *selector) float(v *ssa.Value, part int) reg {
	x := v.Args[0]
	switch v.Op {
	case ssa.Neg:
		return s.apply(vxorps, s.reg(x, part), s.signBits(v.Type))
	case ssa.Abs:
		return s.apply(vandps, s.reg(x, part), s.repeated(v.Type, 1<<(v.Type.Bits()-1)-1))
	case ssa.Sqrt:
		return s.unary(vsqrt.of(v), v, part, 0)
	case ssa.Round, ssa.Floor, ssa.Ceil:
		const quietly = 8
		return s.unary(vround.of(v), v, part, quietly|[...]int64{ssa.Round: 0, ssa.Floor: 1, ssa.Ceil: 2}[v.Op])
	case ssa.FMA:
		return s.fma(v, part)
	}
	a, b := s.pair(v, part)
	if v.Op == ssa.Min || v.Op == ssa.Max {
		return s.extremeFloat(v.Op, v, a, s.inReg(b))
	}
	return s.apply(floatOps[v.Op].of(v), a, b)
}

// unary gives a scalar instruction the operand again as the register whose other lanes it keeps, so that it waits for
// no other.
func (s *selector) unary(op *opcode, v *ssa.Value, part int, imm int64) reg {
	if v.Vector {
		return s.applyImm(op, none, s.operand(v.Args[0], part), imm)
	}
	x := s.reg(v.Args[0], 0)
	return s.applyImm(op, x, direct(x), imm)
}

// extremeFloat follows Go. The machine gives its second operand for a NaN or for two zeros, so it is asked both ways
// round. Or keeps a NaN and a minus sign. For a maximum, the signs that differ are then flipped.
func (s *selector) extremeFloat(op ssa.Op, like *ssa.Value, x, y reg) reg {
	pick := vmin.of(like)
	if op == ssa.Max {
		pick = vmax.of(like)
	}
	one, other := s.apply(pick, x, direct(y)), s.apply(pick, y, direct(x))
	either := s.apply(vorps, one, direct(other))
	if op == ssa.Min {
		return either
	}
	differing := s.apply(vandps, s.apply(vxorps, one, direct(other)), s.signBits(like.Type))
	return s.apply(vxorps, either, direct(differing))
}

// fma overwrites an operand that nothing else needs, if there is one, and takes a constant from memory.
func (s *selector) fma(v *ssa.Value, part int) reg {
	x, y, addend := v.Args[0], v.Args[1], v.Args[2]
	isSpent := func(v *ssa.Value) bool { return !isConstant(v) && s.uses[v.ID] == 1 }
	if isConstant(x) || isSpent(y) && !isSpent(x) {
		x, y = y, x
	}
	op, overwritten, kept, last := vfmadd132, x, addend, y
	switch {
	case isSpent(addend), isConstant(addend) && isConstant(y):
		op, overwritten, kept, last = vfmadd231, addend, x, y
	case isConstant(addend):
		op, kept, last = vfmadd213, y, addend
	}
	r := s.copyOf(overwritten, part)
	s.emit(inst{op: op.of(v), r: r, v: s.reg(kept, part), m: s.operand(last, part)})
	return r
}

func (s *selector) integers(v *ssa.Value, part int) reg {
	x, y := v.Args[0], v.Args[1]
	if shift := vectorShifts[v.Op].of(v.Type); shift != nil && isConstant(y) {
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

// combine is an operation that has one instruction, or a minimum or a maximum.
func (s *selector) combine(op ssa.Op, like *ssa.Value, a reg, b operand) reg {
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
	r := s.newReg(vector)
	s.emit(inst{op: op, v: r, m: direct(x), imm: count})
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
	r := s.newReg(vector)
	s.emit(inst{op: vblendvps, r: r, v: other, m: chosen, x: mask})
	return r
}

// blend is a Select.
func (s *selector) blend(v *ssa.Value, part int) reg {
	condition, x, y := v.Args[0], v.Args[1], v.Args[2]
	isLess := condition.Op == ssa.Less && v.Type.IsFloat()
	switch {
	case isLess && condition.Args[0] == x && condition.Args[1] == y:
		return s.apply(vmin.of(v), s.reg(x, part), s.operand(y, part))
	case isLess && condition.Args[0] == y && condition.Args[1] == x:
		return s.apply(vmax.of(v), s.reg(x, part), s.operand(y, part))
	}
	mask := s.maskFor(condition, v.Type, part)
	switch {
	case isConstant(y) && y.Aux == 0:
		return s.apply(vandps, mask, s.operand(x, part))
	case isConstant(x) && x.Aux == 0:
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
		word := s.toGeneral(move32, s.operand(condition, 0))
		s.emit(inst{op: neg[1], m: direct(word)})
		return s.apply(fromGeneral[1], none, direct(word))
	case t.Bits() == 32 || isConstant(condition):
		return s.reg(condition, 0)
	case s.places[condition.ID].wide[part] != none:
		return s.places[condition.ID].wide[part]
	}
	return s.apply(vpmovsxdq, none, s.half(condition, part))
}

func (s *selector) compareFloats(v *ssa.Value, part int) reg {
	const equalTo, lessThan, atMost, atLeast, greaterThan = 0, 1, 2, 13, 14
	x, y := v.Args[0], v.Args[1]
	predicate := [...]int64{ssa.Equal: equalTo, ssa.Less: lessThan, ssa.LessEqual: atMost}[v.Op]
	if isConstant(x) {
		x, y = y, x
		predicate = [...]int64{ssa.Equal: equalTo, ssa.Less: greaterThan, ssa.LessEqual: atLeast}[v.Op]
	}
	return s.applyImm(vcmp.of(x), s.reg(x, part), s.operand(y, part), predicate)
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
		if isConstant(v) {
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
