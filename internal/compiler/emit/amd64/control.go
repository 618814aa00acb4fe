package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// The fields of the state's header.
var (
	resumeField = inState(machine.ResumeOffset)
	budgetField = inState(machine.BudgetOffset)
	faultField  = inState(machine.FaultOffset)
	indexField  = inState(machine.IndexOffset)
	sizeField   = inState(machine.SizeOffset)
)

// savedRegisters are where each class lies while the code has given way.
var savedRegisters = [...]operand{
	general: inState(machine.SavedOffset),
	opmask:  inState(machine.SavedOffset + 16*8),
	vector:  inState(machine.SavedOffset + 24*8),
	zmm:     inState(machine.SavedOffset + 24*8),
}

func (s *selector) Jump(to label)                 { s.Emit(inst{op: jmp, imm: int64(to)}) }
func (s *selector) jumpOn(cc condition, to label) { s.Emit(inst{op: jcc, cc: cc, imm: int64(to)}) }

// function adds the whole: the entry, the body, and the ways out and back in.
func (s *selector) function() {
	s.finish, s.giveWay = s.NewLabel(), s.NewLabel()
	resume, leave := s.NewLabel(), s.NewLabel()
	s.Emit(inst{op: moveGeneral, r: budget, m: budgetField})
	s.Emit(inst{op: cmpImm[1], m: resumeField})
	s.jumpOn(notEqual, resume)
	s.LoadAddresses(s.loadAddress)
	s.Block(s.Func.Body)

	s.Place(s.finish)
	s.Emit(inst{op: moveImm, m: resumeField})
	s.Place(leave)
	if s.hasStreamed {
		s.Emit(inst{op: sfence, m: direct(rax)})
	}
	s.Emit(inst{op: storeGeneral[1], r: budget, m: budgetField})
	s.Emit(inst{op: vzeroupper})
	s.Emit(inst{op: ret})

	s.OutOfLine(s.giveWay, func() { // rax has where to go on
		s.Emit(inst{op: storeGeneral[1], r: rax, m: resumeField})
		s.moveAll(storeWhole)
		s.Jump(leave)
	})
	s.OutOfLine(resume, func() {
		s.moveAll(loadWhole)
		s.Emit(inst{op: jmpTo, m: resumeField})
	})
}

// moveAll saves or restores every register that may hold a value.
func (s *selector) moveAll(moves [4]*opcode) {
	for _, c := range [...][]class{AVX2: {general, vector}, AVX512: {general, zmm, opmask}}[s.set] {
		for _, r := range banks[c].Allocatable {
			s.Emit(inst{op: moves[c], r: r, m: savedRegisters[c].plus(banks[c].Size * int(number(r)))})
		}
	}
}

func (s *selector) JumpOn(test *ssa.Value, wanted bool, to label) {
	s.jumpOn(s.setFlags(test).is(wanted), to)
}

func (s *selector) JumpOnLess(x, y *ssa.Value, wanted bool, to label) {
	s.compareIntegers(x, y)
	s.jumpOn(less.is(wanted), to)
}

func (s *selector) Advance(counter reg, step *ssa.Value) { s.update(ssa.Add, counter, step) }

func (s *selector) Spend(cycles int32, spent label) {
	s.Emit(inst{op: integerOps[ssa.Sub].constant[1], m: direct(budget), imm: int64(cycles)})
	s.jumpOn(less, spent)
}

func (s *selector) GiveWay(back label) {
	s.Emit(inst{op: leaLabel, r: rax, imm: int64(back)})
	s.Jump(s.giveWay)
}

func (s *selector) Fail(check *ssa.Value) {
	s.Emit(inst{op: storeGeneral[1], r: s.reg(check.Args[1], 0), m: indexField})
	s.Emit(inst{op: storeGeneral[1], r: s.reg(check.Args[2], 0), m: sizeField})
	s.Emit(inst{op: moveImm, m: faultField, imm: int64(check.Aux)})
	s.Jump(s.finish)
}
