package vector

import "github.com/accel/accel/internal/compiler/ssa"

// clipGuards takes the test out of each loop over items that does nothing unless the item's number is in some range:
//
//	for item := range g.Size {
//		if first+item < n {
//
// It shortens the loop instead, so that the rounds which are left need no mask.
func clipGuards(fn *ssa.Func) *ssa.Func {
	needed := false
	fn.Body.Walk(func(v *ssa.Value) { needed = needed || len(guardsOf(v)) > 0 })
	if !needed {
		return fn
	}
	c, holding := ssa.NewCopier(fn, 0), map[*ssa.Value]bool{}
	c.Rewrite = func(from *ssa.Value) bool {
		if holds, ok := holding[from]; ok {
			c.Assume(c.Op(from.Op, c.GetAll(from.Args)...), holds)
			c.Set(from, c.Bool(holds))
			return true
		}
		guards := guardsOf(from)
		if len(guards) == 0 {
			return false
		}
		bounds := c.GetAll(from.Args)
		rounds := ssa.Counter{Start: bounds[0], Limit: bounds[1], Step: bounds[2]}
		for _, g := range guards {
			g.clip(c, &rounds)
			holding[g.test] = g.holds
		}
		c.CopyFor(from, rounds, nil)
		return true
	}
	c.Block(fn.Body)
	return c.Finish()
}

// guard is a comparison of the item's number, plus some offsets, with a bound that stays the same.
type guard struct {
	test    *ssa.Value
	holds   bool // in the rounds that do anything
	offsets []*ssa.Value
	bound   *ssa.Value
}

func guardsOf(loop *ssa.Value) []guard {
	if kind := ssa.ForKind(loop.Aux); loop.Op != ssa.For || kind != ssa.Elements && kind != ssa.Phase {
		return nil
	}
	body := loop.Blocks[0]
	var branch *ssa.Value
	for _, v := range body.Values {
		switch {
		case v.Op.IsPure():
		case v.Op == ssa.If && branch == nil && len(v.Blocks[1].Values) == 0:
			branch = v
		default:
			return nil
		}
	}
	if branch == nil {
		return nil
	}
	return guardsIn(branch.Args[0], true, body)
}

// guardsIn returns those that follow from a condition being as it holds.
func guardsIn(condition *ssa.Value, holds bool, body *ssa.Block) []guard {
	switch op := condition.Op; {
	case op == ssa.Not:
		return guardsIn(condition.Args[0], !holds, body)
	case op == ssa.And && holds, op == ssa.Or && !holds:
		return append(guardsIn(condition.Args[0], holds, body), guardsIn(condition.Args[1], holds, body)...)
	case op != ssa.Less && (op != ssa.Equal || !holds):
		return nil
	}
	tame := ssa.Range{Lo: -1 << 60, Hi: 1 << 60} // so that nothing overflows
	for side, number := range condition.Args {
		offsets, ok := offsetsOf(number, body)
		bound := condition.Args[1-side]
		if ok && body.Outside(bound) && number.Type == ssa.I64 && number.Range.In(tame) && bound.Range.In(tame) {
			return []guard{{condition, holds, offsets, bound}}
		}
	}
	return nil
}

func (g guard) clip(c *ssa.Copier, rounds *ssa.Counter) {
	at := c.Get(g.bound) // the counter at which the two sides are equal
	for _, offset := range g.offsets {
		at = c.Op(ssa.Sub, at, c.Get(offset))
	}
	after := c.Op(ssa.Add, at, c.Like(at, 1))
	start, limit := rounds.Start, rounds.Limit
	switch isBelow := g.test.Args[1] == g.bound; {
	case g.test.Op == ssa.Equal:
		start, limit = at, after
	case isBelow && g.holds:
		limit = at
	case isBelow:
		start = at
	case g.holds:
		start = after
	default:
		limit = after
	}
	rounds.Start, rounds.Limit = c.Op(ssa.Max, rounds.Start, start), c.Op(ssa.Min, rounds.Limit, limit)
}
