package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// half returns eight lanes of a vector of 32-bit elements, in the low half of an operand.
func (s zmmSelector) half(v *ssa.Value, part int) operand {
	whole := s.operand(v, 0)
	switch {
	case part == 0:
		return whole
	case whole.reg == none:
		return whole.plus(s.set.vectorSize() / 2)
	}
	return direct(s.extract(zmm, vextracti64x4, whole.reg, 1))
}

// joinHalves undoes half.
func (s zmmSelector) joinHalves(low, high reg) reg {
	return s.applyImm(vinserti64x4, low, direct(high), 1)
}

// packed returns the low 16 bits of each lane of a vector of I32, side by side.
func (s zmmSelector) packed(v *ssa.Value) reg {
	if r := s.places[v.ID].packed; r != none {
		return r
	}
	if v.Op == ssa.ShiftRight && v.Args[1].Is(16) { // as a bfloat16 is made
		oddWords := s.elements(ssa.I32, func(lane int) uint64 { return uint64(4*lane+3)<<16 | uint64(4*lane+1) })
		return s.apply(vpermw, s.apply(moveZMM, none, oddWords), s.operand(v.Args[0], 0))
	}
	return s.extract(zmm, vpmovdw, s.reg(v, 0), 0)
}

// conversion is an operation that changes a type, or goes between scalars and vectors.
func (s zmmSelector) conversion(v *ssa.Value) {
	x := v.Args[0]
	switch v.Op {
	case ssa.Splat:
		all := s.splat(x)
		s.Define(v, func(int) reg { return all })
	case ssa.Reduce:
		s.places[v.ID].parts[0] = s.reduce(v)
	case ssa.LaneBits:
		s.places[v.ID].parts[0] = s.toGeneral(maskToGeneral, direct(s.reg(x, 0)))
	default:
		s.Define(v, func(part int) reg { return s.convert(v, x, part) })
	}
}

func (s zmmSelector) splat(x *ssa.Value) reg {
	switch {
	case s.places[x.ID].broadcast != none:
		return s.places[x.ID].broadcast
	case x.Type == ssa.Bool:
		return s.apply(maskFromGeneral, none, direct(s.allBitsIf(x)))
	case x.Type.IsFloat():
		return s.apply(zmmBroadcast.of(x.Type), none, s.operand(x, 0))
	}
	return s.apply(zmmBroadcastGeneral.of(x.Type), none, direct(s.reg(x, 0)))
}

// reduce combines a vector with itself, turned by half as far each time, until every lane has the whole.
func (s zmmSelector) reduce(v *ssa.Value) reg {
	op, x, r := ssa.Op(v.Aux), v.Args[0], s.reduced(v, zmmOps)
	if machine.PartsOf(x) == 2 {
		r = s.combine(op, x, r, s.reg(x, 1))
	}
	for _, words := range []int64{8, 4} {
		r = s.combine(op, x, r, s.applyImm(valignd, r, direct(r), words))
	}
	r = s.combine(op, x, r, s.applyImm(zpshufd, none, direct(r), pairsSwapped))
	if machine.PartsOf(x) == 1 {
		r = s.combine(op, x, r, s.applyImm(zpshufd, none, direct(r), neighboursSwapped))
	}
	first := s.apply(zmmToFloat, none, direct(r))
	if x.Type.IsFloat() {
		return first
	}
	s.places[v.ID].lane = first
	return s.extract(general, zmmToGeneral.of(x.Type), r, 0)
}

func (s zmmSelector) convert(v, x *ssa.Value, part int) reg {
	op := zmmConversions[[2]ssa.Type{x.Type, v.Type}]
	switch v.Op {
	case ssa.Bitcast:
		return s.reg(x, part)
	case ssa.Truncate:
		evenWords := s.apply(moveZMM, none, s.sequence(ssa.I32, 0, 2))
		r := s.CopyOf(x, 0)
		s.Emit(inst{op: vpermt2[0], r: r, v: evenWords, m: s.operand(x, 1)})
		return r
	case ssa.FromHalf:
		return s.apply(zcvtph2ps, none, direct(s.packed(x)))
	case ssa.ToHalf:
		s.places[v.ID].packed = s.extract(zmm, zcvtps2ph, s.reg(x, 0), 0)
		return s.apply(zmmWidenings[ssa.StoredU16], none, direct(s.places[v.ID].packed))
	case ssa.Extend:
		op = zpmovsxdq
	case ssa.ExtendUnsigned:
		op = zpmovzxdq
	}
	switch {
	case machine.PartsOf(v) > machine.PartsOf(x):
		return s.apply(op, none, s.half(x, part))
	case machine.PartsOf(v) < machine.PartsOf(x):
		return s.joinHalves(s.apply(op, none, s.operand(x, 0)), s.apply(op, none, s.operand(x, 1)))
	}
	return s.apply(op, none, s.operand(x, part))
}
