package lower

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

func (l *lowerer) loop(s *ir.For) {
	defer l.enter()()
	f := l.frame
	carried := l.assigned([]ir.Stmt{s})
	f.broke = l.pushFlag()
	var exits []slot
	if breaks(s.Body) {
		exits = append(exits, f.broke)
	}
	if returns(s.Body) {
		exits = append(exits, f.flags[0])
		carried = append(carried, f.results...)
	}
	carried = append(carried, exits...)
	f.continued = l.pushFlag()

	inScope := len(l.slots)
	round := func() []*ssa.Value {
		l.clear(exits)
		l.stmts(s.Body)
		if s.Post != nil {
			l.unless(exits, func() { l.assign(s.Post) })
		}
		return l.valuesOf(carried)
	}
	before := slices.Clone(l.slots)
	var results []*ssa.Value
	if counter, rounds, ok := l.counted(s); ok && exits == nil {
		results = l.For(ssa.Sequence, rounds, l.valuesOf(carried), func(i *ssa.Value, values []*ssa.Value) []*ssa.Value {
			l.setSlots(carried, values)
			l.slots[counter] = i
			return round()
		}).Results
	} else {
		results = l.Loop(l.valuesOf(carried), func(values []*ssa.Value) *ssa.Value {
			l.setSlots(carried, values)
			return l.goesOn(s.Cond, exits)
		}, round).Results
	}
	l.slots = before[:inScope]
	l.setSlots(carried, results)
}

// goesOn returns whether a loop has another round. Its condition, which may be nil, is not evaluated after an exit.
func (l *lowerer) goesOn(condition *ir.Expr, exits []slot) *ssa.Value {
	running := l.Op(ssa.Not, l.anyOf(exits))
	if condition == nil {
		return running
	}
	return l.and(running, condition)
}

// assigned returns the variables that are in scope and that some statements may assign to.
func (l *lowerer) assigned(body []ir.Stmt) (slots []slot) {
	declared := map[*ir.Var]bool{}
	ir.Walk(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Declare:
			declared[s.Var] = true
		case *ir.Phase:
			declared[s.Item] = true
		}
		return true
	})
	ir.Writes(body, func(v *ir.Var) {
		if s, ok := l.frame.slots[v]; ok && !declared[v] && !slices.Contains(slots, s) {
			slots = append(slots, s)
		}
	})
	return slots
}

// breaks reports whether a loop's body has a break that leaves that loop.
func breaks(body []ir.Stmt) (found bool) {
	ir.Walk(body, func(s ir.Stmt) bool {
		switch s.(type) {
		case *ir.Break:
			found = true
		case *ir.For, *ir.Switch:
			return false
		}
		return true
	})
	return found
}

func returns(body []ir.Stmt) (found bool) {
	ir.Walk(body, func(s ir.Stmt) bool {
		_, isReturn := s.(*ir.Return)
		found = found || isReturn
		return true
	})
	return found
}

// counted recognises "for ; i < limit; i += step", where the body changes none of the three and the step is positive.
func (l *lowerer) counted(s *ir.For) (counter slot, rounds ssa.Counter, ok bool) {
	if s.Cond == nil || s.Cond.Op != ir.Binary || s.Cond.Name != "<" || s.Post == nil || len(s.Post.Targets) != 1 {
		return 0, rounds, false
	}
	i, limit, target, next := s.Cond.Args[0], s.Cond.Args[1], s.Post.Targets[0], s.Post.Values[0]
	isCounter := func(e *ir.Expr) bool { return e != nil && e.Op == ir.Load && e.Var == i.Var }
	if !isCounter(i) || !i.Type.IsSigned() || i.Type.Size() < 4 || !isCounter(target) ||
		next.Op != ir.Binary || next.Name != "+" || !isCounter(next.Args[0]) {
		return 0, rounds, false
	}
	step, changed := next.Args[1], l.assigned(s.Body)
	counter = l.frame.slots[i.Var]
	if slices.Contains(changed, counter) || step.Op != ir.Const && step.Op != ir.Load || !l.isInvariant(append(changed, counter), limit, step) {
		return 0, rounds, false
	}
	rounds = ssa.Counter{Start: l.slots[counter], Step: l.expr(step)}
	if rounds.Step.Range.Lo < 1 {
		return 0, rounds, false
	}
	rounds.Limit = l.expr(limit)
	return counter, rounds, true
}

// isInvariant reports whether expressions read neither those variables nor memory that the kernel writes.
func (l *lowerer) isInvariant(changed []slot, list ...*ir.Expr) bool {
	invariant := true
	ir.Each(func(e *ir.Expr) {
		if e.Var == nil || e.Op == ir.Len {
			return
		}
		if s, ok := l.frame.slots[e.Var]; ok {
			invariant = invariant && !slices.Contains(changed, s)
			return
		}
		memory := l.frame.arrays[e.Var]
		invariant = invariant && memory.Constant
	}, list...)
	return invariant
}
