package machine

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// Block adds the operations of one.
func (s *Selector[I]) Block(block *ssa.Block) {
	for _, v := range block.Values {
		switch v.Op {
		case ssa.If:
			s.branch(v)
		case ssa.For:
			s.countedLoop(v)
		case ssa.Loop:
			s.conditionalLoop(v)
		case ssa.Check:
			s.check(v)
		default:
			s.isa.Operation(v)
		}
	}
}

// jumpIf jumps if a scalar condition is as wanted.
func (s *Selector[I]) jumpIf(condition *ssa.Value, wanted bool, to Label) {
	isJoin := (condition.Op == ssa.And || condition.Op == ssa.Or) && s.Uses[condition.ID] == 1
	switch {
	case IsConstant(condition):
		if condition.Is(1) == wanted {
			s.isa.Jump(to)
		}
	case condition.Op == ssa.Not:
		s.jumpIf(condition.Args[0], !wanted, to)
	case isJoin && (condition.Op == ssa.Or) == wanted: // either one decides
		s.jumpIf(condition.Args[0], wanted, to)
		s.jumpIf(condition.Args[1], wanted, to)
	case isJoin:
		past := s.NewLabel()
		s.jumpIf(condition.Args[0], !wanted, past)
		s.jumpIf(condition.Args[1], wanted, to)
		s.Place(past)
	default:
		s.isa.JumpOn(condition, wanted, to)
	}
}

func (s *Selector[I]) check(v *ssa.Value) {
	failed := s.NewLabel()
	s.jumpIf(v.Args[0], false, failed)
	s.OutOfLine(failed, func() { s.isa.Fail(v) })
}

// declare gives each value registers of its own, for moves to fill.
func (s *Selector[I]) declare(values []*ssa.Value) {
	for _, v := range values {
		s.Define(v, func(int) Reg { return s.NewReg(s.isa.ClassOf(v)) })
	}
}

// assignAll moves values to those that have been declared, all at once.
func (s *Selector[I]) assignAll(targets, values []*ssa.Value) {
	var overwritten []Reg
	for _, target := range targets {
		overwritten = append(overwritten, s.isa.Parts(target)...)
	}
	saved := make([][2]Reg, len(values))
	for i, v := range values {
		for part, from := range s.isa.Parts(v) {
			if from != s.isa.Parts(targets[i])[part] && slices.Contains(overwritten, from) {
				saved[i][part] = s.CopyOf(v, part)
			}
		}
	}
	for i, v := range values {
		for part, to := range s.isa.Parts(targets[i]) {
			if saved[i][part] != None {
				s.isa.Copy(s.isa.ClassOf(v), to, saved[i][part])
			} else {
				s.isa.Move(to, v, part)
			}
		}
	}
}

func (s *Selector[I]) branch(v *ssa.Value) {
	yes, no := v.Blocks[0], v.Blocks[1]
	other, end := s.NewLabel(), s.NewLabel()
	s.declare(v.Results)
	side := func(block *ssa.Block) {
		s.Block(block)
		s.assignAll(v.Results, block.Yields)
	}
	if yes.Cold {
		s.jumpIf(v.Args[0], true, other)
		side(no)
		s.OutOfLine(other, func() {
			side(yes)
			s.isa.Jump(end)
		})
		s.Place(end)
		return
	}
	s.jumpIf(v.Args[0], false, other)
	s.frequency /= 2
	side(yes)
	if len(no.Values)+len(no.Yields) > 0 {
		s.isa.Jump(end)
	}
	s.Place(other)
	side(no)
	s.frequency *= 2
	s.Place(end)
}

// startLoop sets a loop's carried values, in the registers that will also be its results.
func (s *Selector[I]) startLoop(v *ssa.Value) (params, next []*ssa.Value) {
	initial, params, next := v.Carried()
	s.declare(params)
	s.assignAll(params, initial)
	for i, result := range v.Results {
		copy(s.isa.Parts(result), s.isa.Parts(params[i]))
	}
	return params, next
}

// repeat adds the code of a round, which jumps back to the label that it is given.
func (s *Selector[I]) repeat(v *ssa.Value, round func(top Label)) {
	top, outer, start := s.NewLabel(), s.loop, len(s.steps)
	s.loop = &openLoop[I]{frequency: s.frequency, cold: s.cold}
	s.frequency *= min(v.Rounds, 32)
	s.addMark(beginLoop, top)
	s.Place(top)
	round(top)
	s.addMark(endLoop, top)
	s.steps = slices.Insert(s.steps, start, s.loop.before...)
	s.lastLabel += len(s.loop.before)
	s.frequency, s.loop = s.loop.frequency, outer
}

// charge takes a round's cycles from the budget, and gives way if that is spent.
func (s *Selector[I]) charge(loop *ssa.Value) {
	if loop.Cycles == 0 {
		return
	}
	spent, back := s.NewLabel(), s.NewLabel()
	s.isa.Spend(loop.Cycles, spent)
	s.OutOfLine(spent, func() { s.isa.GiveWay(back) })
	s.Place(back)
}

func (s *Selector[I]) countedLoop(v *ssa.Value) {
	rounds, body, end := ssa.CounterOf(v), v.Blocks[0], s.NewLabel()
	counter := body.Params[0]
	params, next := s.startLoop(v)
	s.isa.Parts(counter)[0] = s.CopyOf(rounds.Start, 0)
	if rounds.Start.Range.Hi >= rounds.Limit.Range.Lo {
		s.isa.JumpOnLess(counter, rounds.Limit, false, end)
	}
	s.repeat(v, func(top Label) {
		s.Block(body)
		s.assignAll(params, next)
		s.isa.Advance(s.isa.Parts(counter)[0], rounds.Step)
		s.charge(v)
		s.isa.JumpOnLess(counter, rounds.Limit, true, top)
	})
	s.Place(end)
}

func (s *Selector[I]) conditionalLoop(v *ssa.Value) {
	head, body, end := v.Blocks[0], v.Blocks[1], s.NewLabel()
	params, next := s.startLoop(v)
	s.repeat(v, func(top Label) {
		s.Block(head)
		s.jumpIf(head.Yields[0], false, end)
		for _, result := range v.Results {
			for _, r := range s.isa.Parts(result) {
				if s.Uses[result.ID] > 0 {
					s.addMark(keep, 0).Name(r, Read)
				}
			}
		}
		s.Block(body)
		s.assignAll(params, next)
		s.charge(v)
		s.isa.Jump(top)
	})
	s.Place(end)
}
