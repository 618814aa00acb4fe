package arm64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// The methods of this file compute each lane from the same lanes of its operands, and give one part of a value.

// float serves scalars too.
func (s *selector) float(v *ssa.Value, part int) reg {
	if v.Op == ssa.FMA {
		return s.fma(v, part)
	}
	in := inst{op: floatOps[v.Op].of(v.Type), n: s.reg(v.Args[0], part)}
	if v.Vector {
		in.op = floatVectorOps[v.Op].of(v.Type)
	}
	if len(v.Args) > 1 {
		in.m = s.reg(v.Args[1], part)
	}
	return s.result(in)
}

func (s *selector) fma(v *ssa.Value, part int) reg {
	x, y, addend := v.Args[0], v.Args[1], v.Args[2]
	if y.Op == ssa.Neg {
		x, y = y, x
	}
	scalar, accumulating := fmadd, fmla
	if x.Op == ssa.Neg {
		x, scalar, accumulating = x.Args[0], fmsub, fmls
	}
	n, m := s.reg(x, part), s.reg(y, part)
	if !v.Vector {
		return s.result(inst{op: scalar.of(v.Type), n: n, m: m, a: s.reg(addend, 0)})
	}
	sum := s.CopyOf(addend, part)
	s.Emit(inst{op: accumulating.of(v.Type), d: sum, n: n, m: m})
	return sum
}

func (s *selector) integers(v *ssa.Value, part int) reg {
	x, y := v.Args[0], v.Args[1]
	switch {
	case v.Op >= ssa.ShiftLeft:
		return s.shift(v, part)
	case v.Op == ssa.Mul && exponentOf(y) > 0:
		return s.withImm(vectorShifts[ssa.ShiftLeft].of(v.Type), s.reg(x, part), exponentOf(y))
	case v.Op == ssa.Mul && v.Type == ssa.I64 && x.Range.In(ssa.Int32Range) && y.Range.In(ssa.Int32Range):
		return s.multiplyWords(smull, x, y, part)
	case v.Op == ssa.Mul && v.Type == ssa.I64 && x.Range.In(ssa.Uint32Range) && y.Range.In(ssa.Uint32Range):
		return s.multiplyWords(umull, x, y, part)
	}
	return s.combine(v.Op, v.Type, s.reg(x, part), s.reg(y, part))
}

// shift also offers the forms that a bfloat16 takes between memory and an F32.
func (s *selector) shift(v *ssa.Value, part int) reg {
	x, y := v.Args[0], v.Args[1]
	byShort := v.Type == ssa.I32 && y.Is(16)
	if byShort && v.Op == ssa.ShiftLeft && s.places[x.ID].shorts != none {
		return s.unary(toUpperShorts, s.places[x.ID].shorts)
	}
	if byShort && v.Op != ssa.ShiftLeft {
		s.places[v.ID].shorts = s.unary(upperShorts, s.reg(x, 0))
	}
	if op := vectorShifts[v.Op].of(v.Type); y.IsConst() && op.takes(y.Int()) {
		return s.withImm(op, s.reg(x, part), y.Int())
	}
	counts := s.reg(y, part)
	if v.Op != ssa.ShiftLeft {
		counts = s.unary(negateLanes.of(v.Type), counts)
	}
	return s.binary(vectorOps[v.Op].of(v.Type), s.reg(x, part), counts)
}

// combine is an operation that has one instruction, or one by which a vector may be reduced.
func (s *selector) combine(op ssa.Op, t ssa.Type, x, y reg) reg {
	if t.IsFloat() {
		return s.binary(floatVectorOps[op].of(t), x, y)
	}
	if own := vectorOps[op].of(t); own != nil {
		return s.binary(own, x, y)
	}
	if op == ssa.Mul {
		return s.multiplyLongs(x, y)
	}
	if op == ssa.Min {
		return s.update(bsl, s.binary(vectorOps[ssa.Less][1], y, x), x, y)
	}
	return s.update(bsl, s.binary(vectorOps[ssa.Less][1], x, y), x, y)
}

// update adds an instruction that reads and writes d, and returns that.
func (s *selector) update(op *opcode, d, n, m reg) reg {
	s.Emit(inst{op: op, d: d, n: n, m: m})
	return d
}

// multiplyWords takes vectors of I64 that their low halves stand for.
func (s *selector) multiplyWords(op halves, x, y *ssa.Value, part int) reg {
	return s.binary(op[part], s.lowWords(x), s.lowWords(y))
}

// multiplyLongs adds the product of the low halves to the sum of the two products of a low half and a high one.
func (s *selector) multiplyLongs(x, y reg) reg {
	crossed := s.binary(vectorOps[ssa.Mul][0], x, s.unary(swapWords, y))
	upper := s.withImm(vectorShifts[ssa.ShiftLeft][1], s.unary(sumsOfPairs, crossed), 32)
	return s.update(umlal, upper, s.unary(lowerWords, x), s.unary(lowerWords, y))
}

// lowWords returns the low half of each lane of a vector of I64.
func (s *selector) lowWords(x *ssa.Value) reg {
	switch {
	case x.Op == ssa.Extend || x.Op == ssa.ExtendUnsigned:
		return s.reg(x.Args[0], 0)
	case machine.IsConstant(x):
		return s.constant(s.repeated(ssa.I32, x.Aux))
	}
	return s.binary(evenWords, s.reg(x, 0), s.reg(x, 1))
}

// shorts returns the low 16 bits of each lane of a vector of I32, side by side.
func (s *selector) shorts(x *ssa.Value) reg {
	if r := s.places[x.ID].shorts; r != none {
		return r
	}
	return s.unary(lowerShorts, s.reg(x, 0))
}

func (s *selector) convertVector(v *ssa.Value, part int) reg {
	x := v.Args[0]
	widen := func(op halves) reg { return s.unary(op[part], s.reg(x, 0)) }
	switch isSameWidth := v.Type.Bits() == x.Type.Bits(); {
	case v.Op == ssa.Bitcast:
		return s.reg(x, part)
	case v.Op == ssa.Extend:
		return widen(signExtend)
	case v.Op == ssa.ExtendUnsigned:
		return widen(zeroExtend)
	case v.Op == ssa.Truncate:
		return s.lowWords(x)
	case v.Op == ssa.FromHalf:
		return s.unary(lanesFromHalf, s.shorts(x))
	case v.Op == ssa.ToHalf:
		s.places[v.ID].shorts = s.unary(lanesToHalf, s.reg(x, 0))
		return s.unary(zeroExtendShorts, s.places[v.ID].shorts)
	case v.Op == ssa.ToFloat && isSameWidth:
		return s.unary(lanesToFloat.of(v.Type), s.reg(x, part))
	case v.Op == ssa.ToFloat && v.Type == ssa.F64:
		return s.unary(lanesToFloat[1], widen(signExtend))
	case v.Op == ssa.ToFloat:
		return s.longsToFloats(x)
	case v.Op == ssa.ToInteger && isSameWidth:
		return s.unary(lanesToInteger.of(v.Type), s.reg(x, part))
	case v.Op == ssa.ToInteger && v.Type == ssa.I64:
		return s.unary(lanesToInteger[1], widen(widenFloats))
	case v.Op == ssa.ToInteger:
		return s.binary(evenWords, s.unary(lanesToInteger[1], s.reg(x, 0)), s.unary(lanesToInteger[1], s.reg(x, 1)))
	case v.Type == ssa.F64:
		return widen(widenFloats)
	}
	return s.update(narrowFloats[1], s.unary(narrowFloats[0], s.reg(x, 0)), s.reg(x, 1), none)
}

// longsToFloats goes a lane at a time, since by way of F64 it would round twice.
func (s *selector) longsToFloats(x *ssa.Value) reg {
	one := func(lane int) reg { return s.unary(toFloat[0][1], s.laneAsLong(x, lane)) }
	all := one(0)
	for lane := 1; lane < lanes; lane++ {
		s.Emit(inst{op: insertFloat, d: all, n: one(lane), imm: int64(lane)})
	}
	return all
}
