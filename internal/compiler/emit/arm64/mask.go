package arm64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// mask computes a vector of Bool. One that comes from 64-bit elements is computed for those too.
func (s *selector) mask(v *ssa.Value) {
	at, x, y := &s.places[v.ID], v.Args[0], v.Args[len(v.Args)-1]
	if v.Op.IsComparison() {
		compare := func(part int) reg { return s.combine(v.Op, x.Type, s.reg(y, part), s.reg(x, part)) }
		if x.Type.Bits() == 32 {
			at.parts[0] = compare(0)
			return
		}
		at.wide = [2]reg{compare(0), compare(1)}
		at.parts[0] = s.binary(evenWords, at.wide[0], at.wide[1])
		return
	}

	op := vectorOps[v.Op][0]
	switch {
	case v.Op == ssa.And && y.Op == ssa.Not:
		op, y = andNot, y.Args[0]
	case v.Op == ssa.And && x.Op == ssa.Not:
		op, x, y = andNot, y, x.Args[0]
	}
	apply := func(first, second reg) reg {
		if v.Op == ssa.Not {
			return s.unary(not, first)
		}
		return s.binary(op, first, second)
	}
	first, second := s.places[x.ID].wide, s.places[y.ID].wide
	if first[0] == none || second[0] == none {
		at.parts[0] = apply(s.reg(x, 0), s.reg(y, 0))
		return
	}
	at.wide = [2]reg{apply(first[0], second[0]), apply(first[1], second[1])}
	at.parts[0] = s.binary(evenWords, at.wide[0], at.wide[1])
}

// maskFor returns a vector of Bool as all ones or all zeros in each element of one part of a type.
func (s *selector) maskFor(condition *ssa.Value, t ssa.Type, part int) reg {
	switch wide := s.places[condition.ID].wide[part]; {
	case t.Bits() == 32:
		return s.reg(condition, 0)
	case wide != none:
		return wide
	}
	narrow := s.reg(condition, 0)
	return s.binary(vectorOps[ssa.ZipLow+ssa.Op(part)][0], narrow, narrow)
}

// blend is a Select of vectors. It overwrites an operand that nothing else needs, if there is one.
func (s *selector) blend(v *ssa.Value, part int) reg {
	condition, x, y := v.Args[0], v.Args[1], v.Args[2]
	mask := s.maskFor(condition, v.Type, part)
	into := func(op *opcode, overwritten, inserted *ssa.Value) reg {
		from := s.reg(inserted, part)
		return s.update(op, s.CopyOf(overwritten, part), from, mask)
	}
	switch {
	case machine.IsConstant(y) && y.Aux == 0:
		return s.binary(and, s.reg(x, part), mask)
	case machine.IsConstant(x) && x.Aux == 0:
		return s.binary(andNot, s.reg(y, part), mask)
	case s.isSpent(y, v):
		return into(bit, y, x)
	case s.isSpent(x, v):
		return into(bif, x, y)
	}
	n, m, chosen := s.reg(x, part), s.reg(y, part), s.NewReg(vector)
	s.Copy(vector, chosen, mask)
	return s.update(bsl, chosen, n, m)
}

// testsLanes reports whether v compares the bits of a mask's lanes, where they are taken, with those.
func testsLanes(v *ssa.Value, bits int64) bool {
	return v.Op == ssa.Equal && v.Args[0].Op == ssa.LaneBits && v.Args[0].Block == v.Block && v.Args[1].Is(bits)
}

// maskAsLong returns a general register with 16 bits for each lane, which is quicker to get than one with a bit.
func (s *selector) maskAsLong(mask *ssa.Value) reg {
	return s.unary(toGeneral[1], s.unary(lowerShorts, s.reg(mask, 0)))
}

// testAll sets the flags, and returns the condition under which a mask has every lane.
func (s *selector) testAll(mask *ssa.Value) condition {
	s.Emit(inst{op: cmnImm[1], n: s.maskAsLong(mask), imm: 1, tied: true})
	return equal
}

func (s *selector) laneBits(mask *ssa.Value) reg {
	weighted := s.binary(and, s.reg(mask, 0), s.words([...]uint32{1, 2, 4, 8}))
	return s.unary(toGeneral[0], s.unary(sumOfLanes, weighted))
}
