package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// The methods of this file give one part of a float, which may be a scalar or a vector.

// floatForm returns the form of an instruction for a value like v.
func (s *selector) floatForm(op floatOp, v *ssa.Value) *opcode {
	switch {
	case !v.Vector:
		return op.scalar.of(v.Type)
	case s.set == AVX512:
		return op.zmm.of(v.Type)
	}
	return op.ymm.of(v.Type)
}

// pair returns the two operands of v as an instruction takes them.
func (s *selector) pair(v *ssa.Value, part int) (reg, operand) {
	x, y := v.Args[0], v.Args[1]
	if v.Op.Commutes() && machine.IsConstant(x) {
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
		return s.apply(vandps, s.reg(x, part), s.allButSignBits(v.Type))
	case ssa.Sqrt:
		return s.unary(s.floatForm(vsqrt, v), v, part, 0)
	case ssa.Round, ssa.Floor, ssa.Ceil:
		const quietly = 8
		return s.unary(s.floatForm(vround, v), v, part, quietly|[...]int64{ssa.Round: 0, ssa.Floor: 1, ssa.Ceil: 2}[v.Op])
	case ssa.FMA:
		return s.fma(v, part)
	}
	a, b := s.pair(v, part)
	if v.Op == ssa.Min || v.Op == ssa.Max {
		return s.extremeFloat(v.Op, v, a, s.inReg(b))
	}
	return s.apply(s.floatForm(floatOps[v.Op], v), a, b)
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
	pick := s.floatForm(vmin, like)
	if op == ssa.Max {
		pick = s.floatForm(vmax, like)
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
	isSpent := func(v *ssa.Value) bool { return !machine.IsConstant(v) && s.Uses[v.ID] == 1 }
	if machine.IsConstant(x) || isSpent(y) && !isSpent(x) {
		x, y = y, x
	}
	op, overwritten, kept, last := vfmadd132, x, addend, y
	switch {
	case isSpent(addend), machine.IsConstant(addend) && machine.IsConstant(y):
		op, overwritten, kept, last = vfmadd231, addend, x, y
	case machine.IsConstant(addend):
		op, kept, last = vfmadd213, y, addend
	}
	r := s.CopyOf(overwritten, part)
	s.Emit(inst{op: s.floatForm(op, v), r: r, v: s.reg(kept, part), m: s.operand(last, part)})
	return r
}

// blendAsExtreme is a Select of the lesser or the greater of two floats. For any other it returns none.
func (s *selector) blendAsExtreme(v *ssa.Value, part int) reg {
	condition, x, y := v.Args[0], v.Args[1], v.Args[2]
	isLess := condition.Op == ssa.Less && v.Type.IsFloat()
	switch {
	case isLess && condition.Args[0] == x && condition.Args[1] == y:
		return s.apply(s.floatForm(vmin, v), s.reg(x, part), s.operand(y, part))
	case isLess && condition.Args[0] == y && condition.Args[1] == x:
		return s.apply(s.floatForm(vmax, v), s.reg(x, part), s.operand(y, part))
	}
	return none
}

// floatPredicate returns a comparison as an instruction takes it, with any constant second.
func floatPredicate(v *ssa.Value) (x, y *ssa.Value, predicate int64) {
	const equalTo, lessThan, atMost, atLeast, greaterThan = 0, 1, 2, 13, 14
	x, y = v.Args[0], v.Args[1]
	if machine.IsConstant(x) {
		return y, x, [ssa.LessUnsigned + 1]int64{ssa.Equal: equalTo, ssa.Less: greaterThan, ssa.LessEqual: atLeast}[v.Op]
	}
	return x, y, [ssa.LessUnsigned + 1]int64{ssa.Equal: equalTo, ssa.Less: lessThan, ssa.LessEqual: atMost}[v.Op]
}
