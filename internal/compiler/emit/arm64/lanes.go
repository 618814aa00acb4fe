package arm64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// acrossLanes is an operation that moves lanes, or goes between scalars and vectors.
func (s *selector) acrossLanes(v *ssa.Value) {
	at, x := &s.places[v.ID], v.Args[0]
	switch v.Op {
	case ssa.Splat:
		all := s.splat(x)
		s.Define(v, func(int) reg { return all })
	case ssa.Permute:
		at.parts[0] = s.binary(lookUpBytes, s.reg(x, 0), s.bytesOfLanes(v.Args[1]))
	case ssa.ZipLow, ssa.ZipHigh:
		at.parts[0] = s.binary(vectorOps[v.Op][0], s.reg(x, 0), s.reg(v.Args[1], 0))
	case ssa.LaneBits:
		at.parts[0] = s.laneBits(x)
	case ssa.Reduce:
		at.parts[0] = s.reduce(ssa.Op(v.Aux), x)
	case ssa.TrailingZeros:
		at.parts[0] = s.unary(leading, s.unary(reverse, s.reg(x, 0)))
	}
}

func (s *selector) splat(x *ssa.Value) reg {
	switch {
	case s.places[x.ID].broadcast != none:
		return s.places[x.ID].broadcast
	case x.Type == ssa.Bool:
		return s.unary(splatGeneral[0], s.result(inst{op: negate, m: s.reg(x, 0)}))
	case x.Type.IsFloat():
		return s.unary(splatFloat.of(x.Type), s.reg(x, 0))
	}
	return s.unary(splatGeneral.of(x.Type), s.reg(x, 0))
}

// bytesOfLanes returns the numbers of the bytes in the lanes that a vector of I32 names.
func (s *selector) bytesOfLanes(chosen *ssa.Value) reg {
	const first, step = 0x03020100, 0x04040404
	if each, known := knownWords(chosen, 0); known {
		for i, lane := range each {
			each[i] = first + lane%lanes*step
		}
		return s.words(each)
	}
	all := func(word uint64) reg { return s.constant(s.repeated(ssa.I32, word)) }
	inRange := s.binary(and, s.reg(chosen, 0), all(lanes-1))
	return s.combine(ssa.Add, ssa.I32, s.combine(ssa.Mul, ssa.I32, inRange, all(step)), all(first))
}

// reduce combines halves until one lane is left.
func (s *selector) reduce(op ssa.Op, x *ssa.Value) reg {
	t, r := x.Type, s.reg(x, 0)
	if t.Bits() == 64 {
		r = s.combine(op, t, r, s.reg(x, 1))
	}
	r = s.combine(op, t, r, s.binary(swapHalves, r, r))
	if t.Bits() == 32 {
		r = s.combine(op, t, r, s.unary(swapWords, r))
	}
	if t.IsFloat() {
		return r
	}
	return s.unary(toGeneral.of(t), r)
}

// partWith returns the part of a vector that has a lane, and the lane's number within that.
func partWith(v *ssa.Value, lane int) (part int, within int64) {
	each := lanes / machine.PartsOf(v)
	return lane / each, int64(lane % each)
}

// laneAsLong returns one of a vector of integers, extended by its sign.
func (s *selector) laneAsLong(x *ssa.Value, lane int) reg {
	if x.Op == ssa.Extend {
		x = x.Args[0]
	}
	part, within := partWith(x, lane)
	return s.withImm(extractLong.of(x.Type), s.reg(x, part), within)
}
