package arm64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// function adds the whole: the entry, the body, and the ways out and back in.
func (s *selector) function() {
	s.finish, s.giveWay = s.NewLabel(), s.NewLabel()
	resume, leave := s.NewLabel(), s.NewLabel()
	s.transfer(loadWhole[general], budget, inState(machine.BudgetOffset))
	s.transfer(loadWhole[general], temp0, inState(machine.ResumeOffset))
	s.Emit(inst{op: jumpIfNotZero[1], d: temp0, imm: int64(resume)})
	s.LoadAddresses(func(_ *ssa.Array, offset int) reg { return s.load(loadWhole[general], inState(offset)) })
	s.Block(s.Func.Body)

	s.Place(s.finish)
	s.Emit(inst{op: movz, d: temp0})
	s.Place(leave) // temp0 has where to go on
	s.transfer(saveWhole[general], temp0, inState(machine.ResumeOffset))
	s.transfer(saveWhole[general], budget, inState(machine.BudgetOffset))
	s.Emit(inst{op: ret})

	s.OutOfLine(s.giveWay, func() {
		s.transferAll(saveWhole)
		s.Jump(leave)
	})
	s.OutOfLine(resume, func() {
		s.transferAll(loadWhole)
		s.Emit(inst{op: jumpTo, n: temp0})
	})
}

// transferAll saves or restores every register that may hold a value.
func (s *selector) transferAll(transfers [2]*transfer) {
	for c, bank := range banks {
		for _, r := range bank.Allocatable {
			s.transfer(transfers[c], r, inState(machine.SavedOffset+vectorSize*int(r-x0)))
		}
	}
}

func (s *selector) Jump(to label)                { s.Emit(inst{op: jump, imm: int64(to)}) }
func (s *selector) jumpIf(c condition, to label) { s.Emit(inst{op: jumpsOn[c], imm: int64(to)}) }

func (s *selector) JumpOn(test *ssa.Value, wanted bool, to label) {
	onZero := func(t ssa.Type, r reg, isZero bool) {
		op := jumpIfNotZero
		if isZero {
			op = jumpIfZero
		}
		s.Emit(inst{op: op.of(t), d: r, imm: int64(to)})
	}
	switch {
	case !test.Op.IsComparison():
		onZero(ssa.Bool, s.reg(test, 0), !wanted)
	case testsLanes(test, 0):
		onZero(ssa.I64, s.maskAsLong(test.Args[0].Args[0]), wanted)
	case test.Op == ssa.Equal && test.Args[1].Is(0):
		onZero(test.Args[0].Type, s.reg(test.Args[0], 0), wanted)
	default:
		s.jumpIf(s.setFlags(test).is(wanted), to)
	}
}

func (s *selector) JumpOnLess(x, y *ssa.Value, wanted bool, to label) {
	s.compareIntegers(x, y)
	s.jumpIf(less.is(wanted), to)
}

func (s *selector) Advance(counter reg, step *ssa.Value) {
	in := s.combining(ssa.Add, counter, step)
	in.d = counter
	s.Emit(in)
}

func (s *selector) Spend(cycles int32, spent label) {
	if subsImm.takes(int64(cycles)) {
		s.Emit(inst{op: subsImm, d: budget, n: budget, imm: int64(cycles)})
	} else {
		s.Emit(inst{op: subs, d: budget, n: budget, m: s.result(s.integerOf(int64(cycles)))})
	}
	s.jumpIf(less, spent)
}

func (s *selector) GiveWay(back label) {
	s.Emit(inst{op: addressOf, d: temp0, imm: int64(back)})
	s.Jump(s.giveWay)
}

func (s *selector) Fail(check *ssa.Value) {
	s.transfer(saveWhole[general], s.reg(check.Args[1], 0), inState(machine.IndexOffset))
	s.transfer(saveWhole[general], s.reg(check.Args[2], 0), inState(machine.SizeOffset))
	s.transfer(saveWhole[general], s.result(s.integerOf(check.Int())), inState(machine.FaultOffset))
	s.Jump(s.finish)
}
