package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// selector chooses the instructions for a function, on virtual registers. It is a [machine.ISA].
type selector struct {
	*machine.Selector[inst]
	set    InstructionSet
	places []place // by value
	pool   machine.Pool

	arrays      map[*ssa.Array]operand // that are not global
	laneRoom    operand                // through which the indices of a gather pass
	sweptArrays int

	finish, giveWay label
	hasStreamed     bool // so other cores may not see its stores until a fence
}

// place is where a value is. All of its forms are computed, and those that nothing reads are then dropped.
type place struct {
	// parts has one register, or for a vector of 64-bit elements the first half of its lanes and then the others.
	parts [2]reg

	wide      [2]reg // of a vector of Bool: the mask for 64-bit elements, if that is at hand
	packed    reg    // of a vector of I32: the lanes as 16 bits each, likewise
	bytes     reg    // of a vector that was loaded from bytes: those
	loadedAt  int    // of a constant: how many instructions there were when it was last put in parts
	broadcast reg    // of a scalar: it in every lane, likewise
	lane      reg    // of a scalar integer: a vector register that has it first, likewise
}

func newSelector(fn *ssa.Func, set InstructionSet) *selector {
	s := &selector{set: set, places: make([]place, fn.Values), pool: machine.Pool{VectorSize: set.vectorSize()}, arrays: map[*ssa.Array]operand{}}
	s.Selector = machine.NewSelector[inst](fn, s, banks)
	return s
}

// pin copies an operand to a register that is never spilled.
func (s *selector) pin(c class, from operand) reg {
	r := s.NewPinned(c)
	s.Emit(inst{op: loadWhole[c], r: r, m: from})
	return r
}

func (s *selector) ClassOf(v *ssa.Value) class {
	switch {
	case v.Vector && v.Type == ssa.Bool && s.set == AVX512:
		return opmask
	case v.Vector:
		return s.set.vectorClass()
	case v.Type.IsFloat():
		return vector
	}
	return general
}

func (s *selector) Parts(v *ssa.Value) []reg { return s.places[v.ID].parts[:machine.PartsOf(v)] }

// immediate returns a scalar integer as one, if it can be.
func immediate(v *ssa.Value) (int64, bool) {
	return v.Int(), machine.IsConstant(v) && v.Int() == int64(int32(v.Aux))
}

// operand returns one part of a value, in a register or in the pool.
func (s *selector) operand(v *ssa.Value, part int) operand {
	switch {
	case v.Op == ssa.Iota:
		return s.sequence(v.Type, part*s.Func.Lanes/2, 1)
	case !machine.IsConstant(v):
		return direct(s.places[v.ID].parts[part])
	case v.Type == ssa.Bool && v.Vector:
		return s.repeated(ssa.I32, -v.Aux)
	case v.Vector && s.set == AVX512 && s.Uses[v.ID] >= 4:
		return direct(s.shared(v))
	}
	return s.repeated(v.Type, v.Aux)
}

// shared returns a constant in a register that nearby instructions also use, as those of interleaved vectors do. They
// would otherwise be held back by their loads.
func (s *selector) shared(constant *ssa.Value) reg {
	const reach = 16 // instructions
	at := &s.places[constant.ID]
	if !s.IsStraightFrom(at.loadedAt) || s.Position()-at.loadedAt > reach {
		at.parts[0] = s.apply(moveZMM, none, s.repeated(constant.Type, constant.Aux))
		at.loadedAt = s.Position()
	}
	return at.parts[0]
}

// reg returns one part of a value in a register.
func (s *selector) reg(v *ssa.Value, part int) reg {
	if !machine.IsConstant(v) && v.Op != ssa.Iota {
		return s.places[v.ID].parts[part]
	}
	r := s.NewReg(s.ClassOf(v))
	s.Move(r, v, part)
	return r
}

// Move changes no flag.
func (s *selector) Move(to reg, v *ssa.Value, part int) {
	switch imm, fits := immediate(v); {
	case s.ClassOf(v) != general || !machine.IsConstant(v):
		s.Emit(inst{op: loadWhole[s.ClassOf(v)], r: to, m: s.operand(v, part)})
	case fits:
		s.Emit(inst{op: moveImm, m: direct(to), imm: imm})
	default:
		s.Emit(inst{op: moveImm64, r: to, imm: imm})
	}
}

func (s *selector) Copy(c class, to, from reg) {
	s.Emit(inst{op: loadWhole[c], r: to, m: direct(from)})
}

// inReg returns an operand of the vector class in a register.
func (s *selector) inReg(o operand) reg {
	if o.reg != none {
		return o.reg
	}
	return s.apply(moveVector, none, o)
}

// apply adds an instruction that gives a new vector or mask register.
func (s *selector) apply(op *opcode, v reg, m operand) reg { return s.applyImm(op, v, m, 0) }

func (s *selector) applyImm(op *opcode, v reg, m operand, imm int64) reg {
	r := s.NewReg(op.gives)
	s.Emit(inst{op: op, r: r, v: v, m: m, imm: imm})
	return r
}

// extract is applyImm for an instruction whose result is its m.
func (s *selector) extract(c class, op *opcode, from reg, imm int64) reg {
	r := s.NewReg(c)
	s.Emit(inst{op: op, r: from, m: direct(r), imm: imm})
	return r
}

// toGeneral adds an instruction that gives a new general register.
func (s *selector) toGeneral(op *opcode, m operand) reg {
	r := s.NewReg(general)
	s.Emit(inst{op: op, r: r, m: m})
	return r
}

func (s *selector) Operation(v *ssa.Value) {
	switch {
	case v.Op == ssa.Iota:
	case v.Op == ssa.Input:
		s.input(v)
	case v.Op == ssa.Gather:
		s.gather(v)
	case v.Op == ssa.GatherQuads:
		s.places[v.ID].parts[0] = s.gatherQuads(v)
	case v.Op == ssa.ZipLow || v.Op == ssa.ZipHigh:
		op := [...]map[ssa.Op]sized{AVX2: vectorOps, AVX512: zmmOps}[s.set][v.Op][0]
		s.places[v.ID].parts[0] = s.apply(op, s.reg(v.Args[0], 0), s.operand(v.Args[1], 0))
	case s.set == AVX512 && touchesVectors(v):
		zmmSelector{s}.value(v)
	case v.Array != nil:
		s.access(v)
	case v.Op == ssa.Permute:
		s.places[v.ID].parts[0] = s.apply(vpermd, s.reg(v.Args[1], 0), s.operand(v.Args[0], 0))
	case v.Op >= ssa.Extend:
		s.conversion(v)
	case v.Type == ssa.Bool && v.Vector:
		s.mask(v)
	case v.Op == ssa.Select && s.ClassOf(v) == vector:
		s.Define(v, func(part int) reg { return s.blend(v, part) })
	case v.Type.IsFloat():
		s.Define(v, func(part int) reg { return s.float(v, part) })
	case v.Vector:
		s.Define(v, func(part int) reg { return s.integers(v, part) })
	default:
		s.places[v.ID].parts[0] = s.integer(v)
	}
}

func (s *selector) input(v *ssa.Value) {
	word := inState(machine.InputsOffset + 8*int(v.Aux))
	if v.Type.IsFloat() {
		s.places[v.ID].parts[0] = s.apply(loadFloat.of(v.Type), none, word)
		return
	}
	s.places[v.ID].parts[0] = s.toGeneral(moveGeneral, word)
}
