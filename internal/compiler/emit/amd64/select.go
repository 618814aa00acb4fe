package amd64

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// selector chooses the instructions for a function, on virtual registers.
type selector struct {
	fn     *ssa.Func
	set    InstructionSet
	uses   []int
	places []place // by value

	insts     []inst
	virtuals  []virtual
	labels    int
	lastLabel int // how many instructions there were when one was placed

	// Of the instructions being added.
	frequency float32
	cold      uint8
	coldest   uint8

	pool      []byte
	constants map[words]int32 // offsets in the pool

	inputs      []ssa.Source
	addresses   map[int]reg            // of the arguments that are arrays
	arrays      map[*ssa.Array]operand // the others
	laneRoom    operand                // through which the indices of a gather pass
	sweptArrays int
	stateSize   int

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
}

func newSelector(fn *ssa.Func, set InstructionSet) *selector {
	return &selector{
		fn: fn, set: set, uses: fn.Uses(), places: make([]place, fn.Values), frequency: 1,
		insts:     make([]inst, 0, fn.Values+128),
		constants: map[words]int32{}, addresses: map[int]reg{}, arrays: map[*ssa.Array]operand{},
		inputs: slices.Clone(fn.Inputs),
	}
}

// reserve returns the offset of that many bytes of the state, aligned to their size or to a cache line.
func (s *selector) reserve(size int) int {
	alignment := min(size, 64)
	offset := (s.stateSize + alignment - 1) / alignment * alignment
	s.stateSize = offset + size
	return offset
}

func (s *selector) newReg(c class) reg {
	s.virtuals = append(s.virtuals, virtual{class: c})
	return firstVirtual + reg(len(s.virtuals)-1)
}

// pin copies an operand to a register that is never spilled.
func (s *selector) pin(c class, from operand) reg {
	r := s.newReg(c)
	s.virtual(r).pinned = true
	s.emit(inst{op: loadWhole[c], r: r, m: from})
	return r
}

func (s *selector) emit(in inst) {
	in.frequency, in.cold = s.frequency, s.cold
	s.insts = append(s.insts, in)
	if in.op == placeLabel {
		s.lastLabel = len(s.insts)
	}
}

func (s *selector) classOf(v *ssa.Value) class {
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

// partsOf returns how many registers a value takes.
func partsOf(v *ssa.Value) int {
	if v.Vector {
		return v.Type.Bits() / 32
	}
	return 1
}

func isConstant(v *ssa.Value) bool { return v.Op == ssa.Const || v.Op == ssa.Undef }

// immediate returns a scalar integer as one, if it can be.
func immediate(v *ssa.Value) (int64, bool) {
	return v.Int(), isConstant(v) && v.Int() == int64(int32(v.Aux))
}

// operand returns one part of a value, in a register or in the pool.
func (s *selector) operand(v *ssa.Value, part int) operand {
	switch {
	case v.Op == ssa.Iota:
		return s.sequence(v.Type, part*s.fn.Lanes/2, 1)
	case !isConstant(v):
		return direct(s.places[v.ID].parts[part])
	case v.Type == ssa.Bool && v.Vector:
		return s.repeated(ssa.I32, -v.Aux)
	case v.Vector && s.set == AVX512 && s.uses[v.ID] >= 4:
		return direct(s.shared(v))
	}
	return s.repeated(v.Type, v.Aux)
}

// shared returns a constant in a register that nearby instructions also use, as those of interleaved vectors do. They
// would otherwise be held back by their loads.
func (s *selector) shared(constant *ssa.Value) reg {
	const reach = 16 // instructions
	at := &s.places[constant.ID]
	if at.loadedAt <= s.lastLabel || len(s.insts)-at.loadedAt > reach {
		at.parts[0] = s.apply(moveZMM, none, s.repeated(constant.Type, constant.Aux))
		at.loadedAt = len(s.insts)
	}
	return at.parts[0]
}

// reg returns one part of a value in a register.
func (s *selector) reg(v *ssa.Value, part int) reg {
	if !isConstant(v) && v.Op != ssa.Iota {
		return s.places[v.ID].parts[part]
	}
	r := s.newReg(s.classOf(v))
	s.move(r, v, part)
	return r
}

// move sets a register to one part of a value. It changes no flag.
func (s *selector) move(to reg, v *ssa.Value, part int) {
	switch imm, fits := immediate(v); {
	case s.classOf(v) != general || !isConstant(v):
		s.emit(inst{op: loadWhole[s.classOf(v)], r: to, m: s.operand(v, part)})
	case fits:
		s.emit(inst{op: moveImm, m: direct(to), imm: imm})
	default:
		s.emit(inst{op: moveImm64, r: to, imm: imm})
	}
}

// copyOf returns a new register with one part of a value, for an instruction that overwrites its operand.
func (s *selector) copyOf(v *ssa.Value, part int) reg {
	r := s.newReg(s.classOf(v))
	s.move(r, v, part)
	return r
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
	r := s.newReg(op.gives)
	s.emit(inst{op: op, r: r, v: v, m: m, imm: imm})
	return r
}

// extract is applyImm for an instruction whose result is its m.
func (s *selector) extract(c class, op *opcode, from reg, imm int64) reg {
	r := s.newReg(c)
	s.emit(inst{op: op, r: from, m: direct(r), imm: imm})
	return r
}

// toGeneral adds an instruction that gives a new general register.
func (s *selector) toGeneral(op *opcode, m operand) reg {
	r := s.newReg(general)
	s.emit(inst{op: op, r: r, m: m})
	return r
}

// define sets each part of a value.
func (s *selector) define(v *ssa.Value, compute func(part int) reg) {
	for part := range partsOf(v) {
		s.places[v.ID].parts[part] = compute(part)
	}
}

func (s *selector) block(block *ssa.Block) {
	for _, v := range block.Values {
		s.value(v)
	}
}

func (s *selector) value(v *ssa.Value) {
	switch {
	case v.Op == ssa.Iota:
	case v.Op == ssa.Input:
		s.input(v)
	case v.Op == ssa.If:
		s.branch(v)
	case v.Op == ssa.For:
		s.countedLoop(v)
	case v.Op == ssa.Loop:
		s.loop(v)
	case v.Op == ssa.Check:
		s.check(v)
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
	case v.Op == ssa.Select && s.classOf(v) == vector:
		s.define(v, func(part int) reg { return s.blend(v, part) })
	case v.Type.IsFloat():
		s.define(v, func(part int) reg { return s.float(v, part) })
	case v.Vector:
		s.define(v, func(part int) reg { return s.integers(v, part) })
	default:
		s.places[v.ID].parts[0] = s.integer(v)
	}
}

func (s *selector) input(v *ssa.Value) {
	word := inState(InputsOffset + 8*int(v.Aux))
	if v.Type.IsFloat() {
		s.places[v.ID].parts[0] = s.apply(loadFloat.of(v.Type), none, word)
		return
	}
	s.places[v.ID].parts[0] = s.toGeneral(moveGeneral, word)
}
