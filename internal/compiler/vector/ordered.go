package vector

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// splitOrdered cuts in two a loop whose rounds do heavy work and then add its result to a float, which must be done in
// order:
//
//	for j := range n {
//		sum += kernel.Exp(x[j])
//
// For each strip of rounds, one loop leaves the terms in an array and may become vectors. Another then adds them.
func (m machine) splitOrdered(fn *ssa.Func) *ssa.Func {
	ordered := m.orderedLoops(fn)
	if len(ordered) == 0 {
		return fn
	}
	c, skipped := ssa.NewCopier(fn, 0), map[*ssa.Value]bool{}
	c.Rewrite = func(from *ssa.Value) bool {
		if !slices.Contains(ordered, from) {
			return skipped[from]
		}
		for _, step := range from.Blocks[0].Yields {
			skipped[step] = true
		}
		args := c.GetAll(from.Args)
		strips := ssa.Counter{Start: args[0], Limit: args[1], Step: c.Like(args[0], stripRounds)}
		loop := c.For(ssa.Sequence, strips, args[3:], func(first *ssa.Value, totals []*ssa.Value) []*ssa.Value {
			return orderedStrip(c, from, first, c.Op(ssa.Min, c.Op(ssa.Sub, strips.Limit, first), strips.Step), totals)
		})
		c.SetAll(from.Results, loop.Results)
		return true
	}
	c.Block(fn.Body)
	return c.Finish()
}

const stripRounds = 64

// orderedLoops leaves out those in which items can be lanes without gathering.
func (m machine) orderedLoops(fn *ssa.Func) (loops []*ssa.Value) {
	uses := fn.Uses()
	var visit func(block *ssa.Block, items *ssa.Value)
	visit = func(block *ssa.Block, items *ssa.Value) {
		for _, v := range block.Values {
			around := items
			if kind := ssa.ForKind(v.Aux); v.Op == ssa.For && (kind == ssa.Elements || kind == ssa.Phase) {
				around = v
			}
			if m.isOrdered(v, uses) && (items == nil || wouldGather(v, shapesOf(items, fn.Values)) && !wouldGather(v, shapesOf(v, fn.Values))) {
				loops = append(loops, v)
			}
			for _, inner := range v.Blocks {
				visit(inner, around)
			}
		}
	}
	visit(fn.Body, nil)
	return loops
}

// wouldGather reports whether some access of a loop is to elements that are not neighbours.
func wouldGather(loop *ssa.Value, s shapes) (found bool) {
	loop.Blocks[0].Walk(func(v *ssa.Value) {
		if v.Op == ssa.Load || v.Op == ssa.Store {
			found = found || s.of(v.Args[0]) != uniform && s.of(v.Args[0]) != consecutive
		}
	})
	return found
}

// isOrdered reports whether each value that a heavy loop carries is a float which takes in one term a round.
func (m machine) isOrdered(loop *ssa.Value, uses []int) bool {
	const lightCycles = 5 // adding in order takes about half as long
	if loop.Op != ssa.For || len(loop.Results) == 0 || m.reassociates || !loop.Args[2].Is(1) || loop.Args[0].Type != ssa.I64 {
		return false
	}
	_, params, next := loop.Carried()
	for i, param := range params {
		isStep := next[i].Op == ssa.Add || next[i].Op == ssa.Mul
		if !isStep || !param.Type.IsFloat() || uses[param.ID] != 1 || uses[next[i].ID] != 1 || !slices.Contains(next[i].Args, param) {
			return false
		}
	}
	body := loop.Blocks[0]
	if loop.Args[0].Range.Lo < 0 || !isInnermost(body) || m.costOfRound(loop) <= lightCycles {
		return false
	}
	return hasIndependentRounds(body, shapesOf(loop, len(uses)))
}

// orderedStrip builds the two loops for so many rounds from first, and returns the totals after them.
func orderedStrip(c *ssa.Copier, loop, first, count *ssa.Value, totals []*ssa.Value) []*ssa.Value {
	body, rounds := loop.Blocks[0], ssa.Counter{Start: c.Like(first, 0), Limit: count, Step: c.Like(first, 1)}
	_, params, next := loop.Carried()
	terms := make([]*ssa.Array, len(params))
	for i, param := range params {
		terms[i] = &ssa.Array{Name: "terms", Storage: ssa.StorageOf(param.Type), Space: ssa.Lanes, Len: stripRounds, Small: true}
	}
	c.For(ssa.Sequence, rounds, nil, func(round *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		c.Set(body.Params[0], ssa.Within(c.Op(ssa.Add, round, first), body.Params[0].Range))
		c.Block(&ssa.Block{Values: body.Values})
		for i, step := range next {
			c.Store(terms[i], round, c.Get(step.Args[1-slices.Index(step.Args, params[i])]))
		}
		return nil
	})
	return c.For(ssa.Sequence, rounds, totals, func(round *ssa.Value, totals []*ssa.Value) (sums []*ssa.Value) {
		for i, step := range next {
			sums = append(sums, c.Op(step.Op, totals[i], c.Load(terms[i], round)))
		}
		return sums
	}).Results
}

// passesTerms reports whether a loop has one inside it that has been split, whose array its rounds would share.
func passesTerms(loop *ssa.Value) (found bool) {
	loop.Blocks[0].Walk(func(v *ssa.Value) { found = found || v.Array != nil && v.Array.Space == ssa.Lanes })
	return found
}
