package amd64

import (
	"slices"
	"unsafe"

	"github.com/accel/accel/internal/compiler/ssa"
)

// The fields of the state's header.
var (
	resumeField = inState(int(unsafe.Offsetof(Header{}.Resume)))
	budgetField = inState(int(unsafe.Offsetof(Header{}.Budget)))
	faultField  = inState(int(unsafe.Offsetof(Header{}.Fault)))
	indexField  = inState(int(unsafe.Offsetof(Header{}.Index)))
	sizeField   = inState(int(unsafe.Offsetof(Header{}.Size)))
)

// savedRegisters are where each class lies while the code has given way.
var savedRegisters = [...]operand{
	general: inState(int(unsafe.Offsetof(Header{}.general))),
	vector:  inState(int(unsafe.Offsetof(Header{}.vectors))),
	zmm:     inState(int(unsafe.Offsetof(Header{}.vectors))),
	opmask:  inState(int(unsafe.Offsetof(Header{}.masks))),
}

func (s *selector) newLabel() label {
	s.labels++
	return label(s.labels - 1)
}

func (s *selector) place(l label)                 { s.emit(inst{op: placeLabel, imm: int64(l)}) }
func (s *selector) jump(to label)                 { s.emit(inst{op: jmp, imm: int64(to)}) }
func (s *selector) jumpOn(cc condition, to label) { s.emit(inst{op: jcc, cc: cc, imm: int64(to)}) }

// outOfLine adds code that seldom runs. It is entered at a label, and must end with a jump.
func (s *selector) outOfLine(entry label, add func()) {
	frequency := s.frequency
	s.frequency /= 1000
	s.cold++
	s.coldest = max(s.coldest, s.cold)
	s.place(entry)
	add()
	s.cold--
	s.frequency = frequency
}

// function adds the whole: the entry, the body, and the ways out and back in.
func (s *selector) function() {
	s.finish, s.giveWay = s.newLabel(), s.newLabel()
	resume, leave := s.newLabel(), s.newLabel()
	s.emit(inst{op: moveGeneral, r: budget, m: budgetField})
	s.emit(inst{op: cmpImm[1], m: resumeField})
	s.jumpOn(notEqual, resume)
	s.loadAddresses()
	s.stateSize = InputsOffset + 8*len(s.inputs)
	s.block(s.fn.Body)

	s.place(s.finish)
	s.emit(inst{op: moveImm, m: resumeField})
	s.place(leave)
	if s.hasStreamed {
		s.emit(inst{op: sfence, m: direct(rax)})
	}
	s.emit(inst{op: storeGeneral[1], r: budget, m: budgetField})
	s.emit(inst{op: vzeroupper})
	s.emit(inst{op: ret})

	s.outOfLine(s.giveWay, func() { // rax has where to go on
		s.emit(inst{op: storeGeneral[1], r: rax, m: resumeField})
		s.moveAll(storeWhole)
		s.jump(leave)
	})
	s.outOfLine(resume, func() {
		s.moveAll(loadWhole)
		s.emit(inst{op: jmpTo, m: resumeField})
	})
}

// moveAll saves or restores every register that may hold a value.
func (s *selector) moveAll(moves [4]*opcode) {
	for _, c := range [...][]class{AVX2: {general, vector}, AVX512: {general, zmm, opmask}}[s.set] {
		for _, r := range allocatable[c] {
			s.emit(inst{op: moves[c], r: r, m: savedRegisters[c].plus(registerSizes[c] * int(r.number()))})
		}
	}
}

// jumpIf jumps if a scalar condition is as wanted.
func (s *selector) jumpIf(condition *ssa.Value, wanted bool, to label) {
	isJoin := (condition.Op == ssa.And || condition.Op == ssa.Or) && s.uses[condition.ID] == 1
	switch {
	case isConstant(condition):
		if condition.Is(1) == wanted {
			s.jump(to)
		}
	case condition.Op == ssa.Not:
		s.jumpIf(condition.Args[0], !wanted, to)
	case isJoin && (condition.Op == ssa.Or) == wanted: // either one decides
		s.jumpIf(condition.Args[0], wanted, to)
		s.jumpIf(condition.Args[1], wanted, to)
	case isJoin:
		past := s.newLabel()
		s.jumpIf(condition.Args[0], !wanted, past)
		s.jumpIf(condition.Args[1], wanted, to)
		s.place(past)
	case wanted:
		s.jumpOn(s.setFlags(condition), to)
	default:
		s.jumpOn(s.setFlags(condition).not(), to)
	}
}

func (s *selector) check(v *ssa.Value) {
	failed := s.newLabel()
	s.jumpIf(v.Args[0], false, failed)
	s.outOfLine(failed, func() {
		s.emit(inst{op: storeGeneral[1], r: s.reg(v.Args[1], 0), m: indexField})
		s.emit(inst{op: storeGeneral[1], r: s.reg(v.Args[2], 0), m: sizeField})
		s.emit(inst{op: moveImm, m: faultField, imm: int64(v.Aux)})
		s.jump(s.finish)
	})
}

// declare gives each value registers of its own, for moves to fill.
func (s *selector) declare(values []*ssa.Value) {
	for _, v := range values {
		s.define(v, func(int) reg { return s.newReg(s.classOf(v)) })
	}
}

// assignAll moves values to those that have been declared, all at once.
func (s *selector) assignAll(targets, values []*ssa.Value) {
	var overwritten []reg
	for _, target := range targets {
		overwritten = append(overwritten, s.places[target.ID].parts[:partsOf(target)]...)
	}
	saved := make([][2]reg, len(values))
	for i, v := range values {
		for part, from := range s.places[v.ID].parts[:partsOf(v)] {
			if from != s.places[targets[i].ID].parts[part] && slices.Contains(overwritten, from) {
				saved[i][part] = s.copyOf(v, part)
			}
		}
	}
	for i, v := range values {
		for part, to := range s.places[targets[i].ID].parts[:partsOf(v)] {
			if saved[i][part] != none {
				s.emit(inst{op: loadWhole[s.classOf(v)], r: to, m: direct(saved[i][part])})
			} else {
				s.move(to, v, part)
			}
		}
	}
}

func (s *selector) branch(v *ssa.Value) {
	yes, no := v.Blocks[0], v.Blocks[1]
	other, end := s.newLabel(), s.newLabel()
	s.declare(v.Results)
	side := func(block *ssa.Block) {
		s.block(block)
		s.assignAll(v.Results, block.Yields)
	}
	if yes.Cold {
		s.jumpIf(v.Args[0], true, other)
		side(no)
		s.outOfLine(other, func() {
			side(yes)
			s.jump(end)
		})
		s.place(end)
		return
	}
	s.jumpIf(v.Args[0], false, other)
	s.frequency /= 2
	side(yes)
	if len(no.Values)+len(no.Yields) > 0 {
		s.jump(end)
	}
	s.place(other)
	side(no)
	s.frequency *= 2
	s.place(end)
}

// startLoop sets a loop's carried values, in the registers that will also be its results.
func (s *selector) startLoop(v *ssa.Value) (params, next []*ssa.Value) {
	initial, params, next := v.Carried()
	s.declare(params)
	s.assignAll(params, initial)
	for i, result := range v.Results {
		s.places[result.ID].parts = s.places[params[i].ID].parts
	}
	return params, next
}

// repeat adds the code of a round, which jumps back to the label that it is given.
func (s *selector) repeat(v *ssa.Value, round func(top label)) {
	top, frequency := s.newLabel(), s.frequency
	s.frequency *= min(v.Rounds, 32)
	s.emit(inst{op: beginLoop, imm: int64(top)})
	s.place(top)
	round(top)
	s.emit(inst{op: endLoop, imm: int64(top)})
	s.frequency = frequency
}

// charge takes a round's cycles from the budget, and gives way if that is spent.
func (s *selector) charge(loop *ssa.Value) {
	if loop.Cycles == 0 {
		return
	}
	spent, back := s.newLabel(), s.newLabel()
	s.emit(inst{op: integerOps[ssa.Sub].constant[1], m: direct(budget), imm: int64(loop.Cycles)})
	s.jumpOn(less, spent)
	s.outOfLine(spent, func() {
		s.emit(inst{op: leaLabel, r: rax, imm: int64(back)})
		s.jump(s.giveWay)
	})
	s.place(back)
}

func (s *selector) countedLoop(v *ssa.Value) {
	rounds, body, end := ssa.CounterOf(v), v.Blocks[0], s.newLabel()
	counter := body.Params[0]
	params, next := s.startLoop(v)
	s.places[counter.ID].parts[0] = s.copyOf(rounds.Start, 0)
	if rounds.Start.Range.Hi >= rounds.Limit.Range.Lo {
		s.compareIntegers(counter, rounds.Limit)
		s.jumpOn(notLess, end)
	}
	s.repeat(v, func(top label) {
		s.block(body)
		s.assignAll(params, next)
		s.update(ssa.Add, s.reg(counter, 0), rounds.Step)
		s.charge(v)
		s.compareIntegers(counter, rounds.Limit)
		s.jumpOn(less, top)
	})
	s.place(end)
}

func (s *selector) loop(v *ssa.Value) {
	head, body, end := v.Blocks[0], v.Blocks[1], s.newLabel()
	params, next := s.startLoop(v)
	s.repeat(v, func(top label) {
		s.block(head)
		s.jumpIf(head.Yields[0], false, end)
		for _, result := range v.Results {
			for _, r := range s.places[result.ID].parts[:partsOf(result)] {
				if s.uses[result.ID] > 0 {
					s.emit(inst{op: keep, r: r})
				}
			}
		}
		s.block(body)
		s.assignAll(params, next)
		s.charge(v)
		s.jump(top)
	})
	s.place(end)
}
