package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// half returns four lanes of a vector of 32-bit elements, in the low half of an operand.
func (s *selector) half(v *ssa.Value, part int) operand {
	whole := s.operand(v, 0)
	switch {
	case part == 0:
		return whole
	case whole.reg == none:
		return whole.plus(s.set.vectorSize() / 2)
	}
	return direct(s.extract(vector, vextracti128, whole.reg, 1))
}

// joinHalves undoes half.
func (s *selector) joinHalves(low, high reg) reg {
	return s.applyImm(vinserti128, low, direct(high), 1)
}

// lowHalves returns the low 32 bits of each of eight 64-bit elements.
func (s *selector) lowHalves(first reg, second operand) reg {
	const evenWords, middlesSwapped = 0b10_00_10_00, 0b11_01_10_00
	return s.applyImm(vpermq, none, direct(s.applyImm(vshufps, first, second, evenWords)), middlesSwapped)
}

// packed returns a vector of I32 that fit 16 bits, as that.
func (s *selector) packed(v *ssa.Value, pack *opcode) reg {
	if r := s.places[v.ID].packed; r != none {
		return r
	}
	return s.apply(pack, s.reg(v, 0), s.half(v, 1))
}

// conversion is an operation that changes a type, or goes between scalars and vectors.
func (s *selector) conversion(v *ssa.Value) {
	x := v.Args[0]
	switch {
	case v.Op == ssa.Splat:
		all := s.splat(x)
		s.Define(v, func(int) reg { return all })
	case v.Op == ssa.Reduce:
		s.places[v.ID].parts[0] = s.reduce(v)
	case v.Op == ssa.LaneBits:
		s.places[v.ID].parts[0] = s.toGeneral(vmovmskps, direct(s.reg(x, 0)))
	case v.Vector:
		s.Define(v, func(part int) reg { return s.convertVector(v, x, part) })
	default:
		s.places[v.ID].parts[0] = s.convertScalar(v, x)
	}
}

func (s *selector) splat(x *ssa.Value) reg {
	switch {
	case s.places[x.ID].broadcast != none:
		return s.places[x.ID].broadcast
	case x.Type == ssa.Bool:
		return s.apply(vpbroadcast[0], none, direct(s.maskFor(x, ssa.I32, 0)))
	case x.Type.IsFloat():
		return s.apply(vpbroadcast.of(x.Type), none, s.operand(x, 0))
	}
	return s.apply(vpbroadcast.of(x.Type), none, direct(s.apply(fromGeneral.of(x.Type), none, s.operand(x, 0))))
}

// The orders in which vpshufd turns each 128 bits.
const pairsSwapped, neighboursSwapped = 0b01_00_11_10, 0b10_11_00_01

// reduce combines halves until one lane is left.
func (s *selector) reduce(v *ssa.Value) reg {
	op, x, r := ssa.Op(v.Aux), v.Args[0], s.reduced(v, vectorOps)
	if machine.PartsOf(x) == 2 {
		r = s.combine(op, x, r, s.operand(x, 1))
	}
	r = s.combine(op, x, r, direct(s.extract(vector, vextracti128, r, 1)))
	r = s.combine(op, x, r, direct(s.applyImm(vpshufd, none, direct(r), pairsSwapped)))
	if machine.PartsOf(x) == 1 {
		r = s.combine(op, x, r, direct(s.applyImm(vpshufd, none, direct(r), neighboursSwapped)))
	}
	if x.Type.IsFloat() {
		return r
	}
	s.places[v.ID].lane = r
	return s.extract(general, toGeneral.of(x.Type), r, 0)
}

func (s *selector) convertVector(v, x *ssa.Value, part int) reg {
	widen := func(op *opcode) reg { return s.apply(op, none, s.half(x, part)) }
	narrow := func(op *opcode) reg {
		return s.joinHalves(s.apply(op, none, s.operand(x, 0)), s.apply(op, none, s.operand(x, 1)))
	}
	switch {
	case v.Op == ssa.Bitcast:
		return s.reg(x, part)
	case v.Op == ssa.Extend:
		return widen(vpmovsxdq)
	case v.Op == ssa.ExtendUnsigned:
		return widen(vpmovzxdq)
	case v.Op == ssa.Truncate:
		return s.lowHalves(s.reg(x, 0), s.operand(x, 1))
	case v.Op == ssa.FromHalf:
		return s.apply(vcvtph2ps, none, direct(s.packed(x, vpackusdw)))
	case v.Op == ssa.ToHalf:
		s.places[v.ID].packed = s.extract(vector, vcvtps2ph, s.reg(x, 0), 0)
		return s.apply(vpmovzxwd, none, direct(s.places[v.ID].packed))
	case v.Op == ssa.ToFloat && v.Type == ssa.F32:
		return s.apply(vcvtdq2ps, none, s.operand(x, 0))
	case v.Op == ssa.ToFloat:
		return widen(vcvtdq2pd)
	case v.Op == ssa.ToInteger && x.Type == ssa.F32:
		return s.apply(vcvttps2dq, none, s.operand(x, 0))
	case v.Op == ssa.ToInteger:
		return narrow(vcvttpd2dq)
	case v.Type == ssa.F64:
		return widen(vcvtps2pd)
	}
	return narrow(vcvtpd2ps)
}

func (s *selector) convertScalar(v, x *ssa.Value) reg {
	switch v.Op {
	case ssa.Truncate:
		return s.reg(x, 0)
	case ssa.Extend:
		return s.toGeneral(movsxd, s.operand(x, 0))
	case ssa.ExtendUnsigned:
		return s.toGeneral(move32, s.operand(x, 0))
	case ssa.TrailingZeros:
		return s.toGeneral(tzcnt, s.operand(x, 0))
	case ssa.ToFloat:
		if lane := s.places[x.ID].lane; lane != none && x.Type == ssa.I32 && v.Type == ssa.F32 {
			return s.apply(laneToFloat, none, direct(lane))
		}
		// The instruction keeps the other lanes of a register, which had better be ready.
		return s.apply(scalarToFloat[v.Type.Bits()/64].of(x.Type), s.inReg(s.repeated(ssa.I64, 0)), s.operand(x, 0))
	case ssa.ToInteger:
		return s.toGeneral(scalarToInteger[x.Type.Bits()/64].of(v.Type), s.operand(x, 0))
	case ssa.Resize:
		return s.unary(scalarResize.of(x.Type), v, 0, 0)
	case ssa.FromHalf:
		return s.apply(scalarFromHalf, none, direct(s.halfInLane(x, v.Block)))
	case ssa.ToHalf:
		word := s.extract(general, toGeneral[0], s.extract(vector, scalarToHalf, s.reg(x, 0), 0), 0)
		return s.toGeneral(movzx16, direct(word))
	}
	if v.Type.IsFloat() {
		return s.apply(fromGeneral.of(v.Type), none, s.operand(x, 0))
	}
	return s.extract(general, toGeneral.of(v.Type), s.reg(x, 0), 0)
}
