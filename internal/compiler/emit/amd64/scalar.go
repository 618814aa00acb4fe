package amd64

import "github.com/accel/accel/internal/compiler/ssa"

// integer computes a scalar integer or Bool. The upper half of a register that holds an I32 or a Bool has any contents.
func (s *selector) integer(v *ssa.Value) reg {
	x, y := v.Args[0], v.Args[len(v.Args)-1]
	imm, isImm := immediate(y)
	switch {
	case v.Op.IsComparison():
		return s.materialise(v)
	case v.Op == ssa.Not:
		r := s.CopyOf(x, 0)
		s.Emit(inst{op: integerOps[ssa.Xor].constant[0], m: direct(r), imm: 1})
		return r
	case v.Op == ssa.Select:
		return s.choose(v.Args[1], y, func() condition { return s.setFlags(x) })
	case v.Op == ssa.Min || v.Op == ssa.Max:
		return s.extreme(v.Op, x, y)
	case v.Op.IsDivision():
		return s.divide(v, x, y)
	case v.Op == ssa.Add && isImm:
		return s.toGeneral(lea.of(v.Type), operand{base: s.reg(x, 0), disp: int32(imm)})
	case v.Op == ssa.Add:
		return s.toGeneral(lea.of(v.Type), operand{base: s.reg(x, 0), index: s.reg(y, 0), scale: 1})
	case v.Op == ssa.Mul:
		return s.multiply(x, y)
	case v.Op >= ssa.ShiftLeft && !isImm:
		r := s.NewReg(general)
		s.Emit(inst{op: integerOps[v.Op].register.of(v.Type), r: r, m: s.operand(x, 0), v: s.reg(y, 0)})
		return r
	}
	r := s.CopyOf(x, 0)
	s.update(v.Op, r, y)
	return r
}

// update combines a value into a register.
func (s *selector) update(op ssa.Op, r reg, y *ssa.Value) {
	if imm, ok := immediate(y); ok {
		s.Emit(inst{op: integerOps[op].constant.of(y.Type), m: direct(r), imm: imm})
		return
	}
	s.Emit(inst{op: integerOps[op].register.of(y.Type), r: r, m: s.operand(y, 0)})
}

func (s *selector) multiply(x, y *ssa.Value) reg {
	if imm, ok := immediate(y); ok {
		r := s.NewReg(general)
		s.Emit(inst{op: imulImm.of(x.Type), r: r, m: s.operand(x, 0), imm: imm})
		return r
	}
	r := s.CopyOf(x, 0)
	s.Emit(inst{op: imul.of(x.Type), r: r, m: s.operand(y, 0)})
	return r
}

// choose returns x if the flags that test sets meet its condition, and otherwise y.
func (s *selector) choose(x, y *ssa.Value, test func() condition) reg {
	r, chosen := s.CopyOf(y, 0), s.operand(x, 0)
	cc := test()
	s.Emit(inst{op: cmovcc.of(x.Type), cc: cc, r: r, m: chosen})
	return r
}

func (s *selector) extreme(op ssa.Op, x, y *ssa.Value) reg {
	return s.choose(x, y, func() condition {
		s.compareIntegers(x, y)
		if op == ssa.Min {
			return less
		}
		return greater
	})
}

// divide gives a quotient. The machine would trap on a divisor of 0, and may on -1; for both, the product is right.
func (s *selector) divide(v, x, y *ssa.Value) reg {
	t, result, end := v.Type, s.NewReg(general), s.NewLabel()
	signed := v.Op == ssa.Div && (x.Range.Lo < 0 || y.Range.Lo < 0)
	divisor := s.reg(y, 0)
	if y.Range.Lo <= 0 && y.Range.Hi >= -1 {
		special, probe, specials := s.NewLabel(), divisor, int64(1)
		if signed {
			probe, specials = s.toGeneral(lea.of(t), operand{base: divisor, disp: 1}), 2
		}
		s.Emit(inst{op: cmpImm.of(t), m: direct(probe), imm: specials})
		s.jumpOn(below, special)
		s.OutOfLine(special, func() {
			s.Emit(inst{op: moveGeneral, r: result, m: direct(s.multiply(x, y))})
			s.Jump(end)
		})
	}
	if x.Range.In(ssa.Uint32Range) && y.Range.In(ssa.Uint32Range) { // some CPUs are several times quicker with 32 bits
		t = ssa.I32
	}
	s.Move(rax, x, 0)
	if signed {
		s.Emit(inst{op: cdq.of(t)})
		s.Emit(inst{op: idiv.of(t), m: direct(divisor)})
	} else {
		s.Emit(inst{op: moveImm, m: direct(rdx)})
		s.Emit(inst{op: div.of(t), m: direct(divisor)})
	}
	s.Emit(inst{op: moveGeneral, r: result, m: direct(rax)})
	s.Place(end)
	return result
}

func (s *selector) compareIntegers(x, y *ssa.Value) {
	if imm, ok := immediate(y); ok {
		s.Emit(inst{op: cmpImm.of(x.Type), m: s.operand(x, 0), imm: imm, tied: true})
		return
	}
	s.Emit(inst{op: cmp.of(x.Type), r: s.reg(x, 0), m: s.operand(y, 0), tied: true})
}

// setFlags tests a scalar Bool, and returns the condition under which it is true. A comparison is made afresh, so that
// one which only decides a branch never needs a register.
func (s *selector) setFlags(v *ssa.Value) condition {
	switch {
	case v.Op == ssa.Not:
		return s.setFlags(v.Args[0]).not()
	case !v.Op.IsComparison():
		s.Emit(inst{op: cmpImm[0], m: s.operand(v, 0), tied: true})
		return notEqual
	}
	x, y := v.Args[0], v.Args[1]
	if v.Op == ssa.Equal && x.Op == ssa.LaneBits && y.Is(0) && s.set == AVX512 && x.Block == v.Block {
		mask := s.reg(x.Args[0], 0)
		s.Emit(inst{op: kortestw, r: mask, m: direct(mask), tied: true})
		return equal
	}
	if !x.Type.IsFloat() {
		s.compareIntegers(x, y)
		return [...]condition{ssa.Equal: equal, ssa.Less: less, ssa.LessUnsigned: below}[v.Op]
	}
	if v.Op == ssa.Equal && x != y { // the flags would need two tests
		mask := s.extract(general, toGeneral[0], s.compareFloats(v, 0), 0)
		s.Emit(inst{op: cmpImm[0], m: direct(mask), tied: true})
		return notEqual
	}
	// A NaN sets the carry, the zero and the parity flags.
	s.Emit(inst{op: vucomis.of(x.Type), r: s.reg(y, 0), m: s.operand(x, 0), tied: true})
	return [...]condition{ssa.Equal: noParity, ssa.Less: above, ssa.LessEqual: aboveOrEqual}[v.Op]
}

// materialise returns a comparison as 0 or 1.
func (s *selector) materialise(v *ssa.Value) reg {
	cc := s.setFlags(v)
	s.Emit(inst{op: setcc, cc: cc, m: direct(rax), tied: true})
	return s.toGeneral(movzx8, direct(rax))
}

// allBitsIf returns a general register whose every bit is a scalar Bool.
func (s *selector) allBitsIf(condition *ssa.Value) reg {
	word := s.toGeneral(move32, s.operand(condition, 0))
	s.Emit(inst{op: neg[1], m: direct(word)})
	return word
}
