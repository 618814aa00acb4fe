package arm64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// constant returns the register that an instruction without operands sets. It must only be read.
func (s *selector) constant(load inst) reg {
	r := s.Constant(load.op.gives, func(to reg) inst {
		load.d = to
		return load
	})
	s.constants[r] = load
	return r
}

// loadOf returns the instruction that gives one part of a value, if that is a constant.
func (s *selector) loadOf(v *ssa.Value, part int) (load inst, isConstant bool) {
	switch {
	case v.Op == ssa.Iota:
		return s.vectorOf(v.Type, func(lane int) uint64 { return uint64(part*lanes/2 + lane) }), true
	case !machine.IsConstant(v):
		return inst{}, false
	case s.ClassOf(v) == general:
		return s.integerOf(v.Int()), true
	case v.Type == ssa.Bool:
		return s.repeated(ssa.I32, -v.Aux), true
	}
	return s.repeated(v.Type, v.Aux), true
}

func (s *selector) integerOf(n int64) inst {
	switch {
	case movz.takes(n):
		return inst{op: movz, imm: n}
	case movn.takes(^n):
		return inst{op: movn, imm: ^n}
	}
	return inst{op: literals[general], imm: s.repeated(ssa.I64, uint64(n)).imm}
}

func (s *selector) repeated(t ssa.Type, bits uint64) inst {
	if bits == 0 {
		return inst{op: zeros}
	}
	return s.vectorOf(t, func(int) uint64 { return bits })
}

func (s *selector) vectorOf(t ssa.Type, bits func(lane int) uint64) inst {
	return inst{op: literals[vector], imm: int64(s.pool.Vector(t, bits))}
}

// words returns a register with those as its lanes.
func (s *selector) words(each [lanes]uint32) reg {
	return s.constant(s.vectorOf(ssa.I32, func(lane int) uint64 { return uint64(each[lane%lanes]) }))
}

// knownWords returns the lanes of a vector of I32, if they follow from constants and the lanes' numbers.
func knownWords(v *ssa.Value, depth int) (each [lanes]uint32, known bool) {
	const deepest = 4
	switch {
	case v.Op == ssa.Iota:
		return [...]uint32{0, 1, 2, 3}, true
	case machine.IsConstant(v):
		word := uint32(v.Aux)
		return [...]uint32{word, word, word, word}, true
	case depth == deepest || v.Op != ssa.Add && v.Op != ssa.Sub && v.Op != ssa.Mul:
		return each, false
	}
	x, xKnown := knownWords(v.Args[0], depth+1)
	y, yKnown := knownWords(v.Args[1], depth+1)
	for lane := range each {
		switch v.Op {
		case ssa.Add:
			each[lane] = x[lane] + y[lane]
		case ssa.Sub:
			each[lane] = x[lane] - y[lane]
		default:
			each[lane] = x[lane] * y[lane]
		}
	}
	return each, xKnown && yKnown
}
