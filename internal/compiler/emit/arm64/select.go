package arm64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// selector chooses the instructions for a function, on virtual registers. It is a [machine.ISA].
type selector struct {
	*machine.Selector[inst]
	set    NEON
	places []place // by value

	pool      machine.Pool
	constants map[reg]inst // that set them

	arrays     map[*ssa.Array]int // the offsets of those that are not global, from the first
	arraysSize int
	sink       *ssa.Array // what the lanes that a mask leaves out touch instead
	elements   map[element]address

	finish, giveWay label
}

// place is where a value is. All of its forms are computed, and those that nothing reads are then dropped.
type place struct {
	parts [2]reg

	wide      [2]reg // of a vector of Bool: the mask for 64-bit elements, if that is at hand
	shorts    reg    // of a vector of I32: the low 16 bits of its lanes side by side, likewise
	broadcast reg    // of a scalar: it in every lane, likewise
}

func newSelector(fn *ssa.Func, set NEON) *selector {
	s := &selector{
		set: set, places: make([]place, fn.Values), pool: machine.Pool{VectorSize: vectorSize},
		constants: map[reg]inst{}, arrays: map[*ssa.Array]int{}, elements: map[element]address{},
		sink: &ssa.Array{Storage: ssa.StoredI64, Space: ssa.Lanes, Len: 1},
	}
	s.Selector = machine.NewSelector[inst](fn, s, banks)
	return s
}

// ClassOf gives a vector of Bool a register of 32-bit lanes, each all ones or all zeros. A scalar one is 0 or 1. The
// upper half of a general register that holds an I32 or a Bool has any contents.
func (s *selector) ClassOf(v *ssa.Value) class {
	if v.Vector || v.Type.IsFloat() {
		return vector
	}
	return general
}

func (s *selector) Parts(v *ssa.Value) []reg { return s.places[v.ID].parts[:machine.PartsOf(v)] }

// reg returns one part of a value in a register, which must only be read.
func (s *selector) reg(v *ssa.Value, part int) reg {
	if load, ok := s.loadOf(v, part); ok {
		return s.constant(load)
	}
	return s.places[v.ID].parts[part]
}

// Move loads a constant afresh. A copy of one that is in a register would take a turn of the vector units.
func (s *selector) Move(to reg, v *ssa.Value, part int) {
	if load, ok := s.loadOf(v, part); ok {
		load.d = to
		s.Emit(load)
		return
	}
	s.Copy(s.ClassOf(v), to, s.reg(v, part))
}

func (s *selector) Copy(c class, to, from reg) { s.Emit(inst{op: moves[c], d: to, m: from}) }

// result adds an instruction that gives a new register.
func (s *selector) result(in inst) reg {
	in.d = s.NewReg(in.op.gives)
	s.Emit(in)
	return in.d
}

func (s *selector) unary(op *opcode, n reg) reg     { return s.result(inst{op: op, n: n}) }
func (s *selector) binary(op *opcode, n, m reg) reg { return s.result(inst{op: op, n: n, m: m}) }

func (s *selector) withImm(op *opcode, n reg, imm int64) reg {
	return s.result(inst{op: op, n: n, imm: imm})
}

// isSpent reports whether nothing but its user needs x, which may then overwrite it or take in its operation.
func (s *selector) isSpent(x, user *ssa.Value) bool {
	return s.Uses[x.ID] == 1 && x.Block == user.Block
}

func (s *selector) Operation(v *ssa.Value) {
	at := &s.places[v.ID]
	switch {
	case v.Op == ssa.Iota:
	case v.Op == ssa.Input:
		word := loadWhole[general]
		if v.Type.IsFloat() {
			word = loads[ssa.StorageOf(v.Type)]
		}
		at.parts[0] = s.load(word, inState(machine.InputsOffset+8*int(v.Aux)))
	case v.Array != nil:
		s.access(v)
	case v.Op >= ssa.Splat:
		s.acrossLanes(v)
	case v.Op >= ssa.Extend && v.Vector:
		s.Define(v, func(part int) reg { return s.convertVector(v, part) })
	case v.Op >= ssa.Extend:
		at.parts[0] = s.convertScalar(v)
	case v.Op == ssa.Select && v.Vector:
		s.Define(v, func(part int) reg { return s.blend(v, part) })
	case v.Op == ssa.Select:
		at.parts[0] = s.choose(v.Args[1], v.Args[2], func() condition { return s.setFlags(v.Args[0]) })
	case v.Type.IsFloat():
		s.Define(v, func(part int) reg { return s.float(v, part) })
	case v.Type == ssa.Bool && v.Vector:
		s.mask(v)
	case v.Vector:
		s.Define(v, func(part int) reg { return s.integers(v, part) })
	default:
		at.parts[0] = s.integer(v)
	}
}
