package vector

import (
	"math"
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// branch copies an If. Where lanes differ, each side runs under its own mask and the results are blended.
func (l *lanewise) branch(from *ssa.Value) {
	yes, no := from.Blocks[0], from.Blocks[1]
	if !l.diverges(from) {
		side := func(block *ssa.Block) func() []*ssa.Value {
			return func() []*ssa.Value {
				if block.Cold {
					l.MarkCold()
				}
				l.under(l.mask, block)
				return l.shapedAs(block.Yields, from.Results)
			}
		}
		l.SetAll(from.Results, l.If(l.Get(from.Args[0]), side(yes), side(no)))
		return
	}

	condition := l.vector(from.Args[0])
	masks := [2]*ssa.Value{l.Op(ssa.And, l.mask, condition), l.failing(condition)}
	first := 0
	if isBrief(no) && !isBrief(yes) {
		first = 1
	}
	// The blend is part of the second side, so that it too is skipped when no lane goes that way.
	results := l.ifAnyLane(masks[first], from.Blocks[first], l.undefined(from.Results))
	l.SetAll(from.Results, l.ifAnyLane(masks[1-first], from.Blocks[1-first], results))
}

// ifAnyLane runs a block under a mask, and returns values with those lanes replaced by what it yields.
func (l *lanewise) ifAnyLane(mask *ssa.Value, block *ssa.Block, values []*ssa.Value) []*ssa.Value {
	run := func() []*ssa.Value {
		if block.Cold {
			l.MarkCold()
		}
		l.under(mask, block)
		return l.blend(mask, l.vectors(block.Yields), values)
	}
	if isBrief(block) {
		return run()
	}
	return l.If(l.any(mask), run, func() []*ssa.Value { return values })
}

func (l *lanewise) blend(mask *ssa.Value, chosen, others []*ssa.Value) []*ssa.Value {
	blended := make([]*ssa.Value, len(chosen))
	for i := range blended {
		blended[i] = l.Op(ssa.Select, mask, chosen[i], others[i])
	}
	return blended
}

// isBrief reports whether a block may run with no active lane, and costs less than a branch that is often mispredicted.
func isBrief(block *ssa.Block) bool {
	const most = 16
	return len(block.Values) <= most && !block.Cold && !slices.ContainsFunc(block.Values, func(v *ssa.Value) bool {
		return !v.Op.IsPure() || v.Op.IsDivision() && v.Type.IsInteger()
	})
}

// innerLoop copies a For or a Loop within the body.
func (l *lanewise) innerLoop(from *ssa.Value) {
	initial, params, _ := from.Carried()
	values := l.shapedAs(initial, params)
	switch {
	case from.Op == ssa.Loop && l.diverges(from):
		l.divergentLoop(from, values)
	case from.Op == ssa.Loop:
		l.uniformLoop(from, values)
	case l.diverges(from):
		l.divergentFor(from, values)
	default:
		bounds := l.GetAll(from.Args[:3])
		rounds := ssa.Counter{Start: bounds[0], Limit: bounds[1], Step: bounds[2]}
		if loads := l.rowLoads(from); len(loads) > 0 {
			l.SetAll(from.Results, l.forAlongRows(from, rounds, values, loads))
			return
		}
		l.SetAll(from.Results, l.uniformFor(from, rounds, values, false).Results)
	}
}

// uniformFor copies rounds that every active lane takes. If asked, its last result is the counter after them.
func (l *lanewise) uniformFor(from *ssa.Value, rounds ssa.Counter, initial []*ssa.Value, givesCounter bool) *ssa.Value {
	body := from.Blocks[0]
	_, params, next := from.Carried()
	if givesCounter {
		initial = append(slices.Clip(initial), rounds.Start)
	}
	return l.For(ssa.Sequence, rounds, initial, func(counter *ssa.Value, values []*ssa.Value) []*ssa.Value {
		if l.of(body.Params[0]) == uniform || l.isUnmasked() {
			ssa.Within(counter, body.Params[0].Range)
		}
		l.Set(body.Params[0], counter)
		l.SetAll(params, values)
		l.under(l.mask, body)
		if givesCounter {
			return append(l.shapedAs(next, params), l.Op(ssa.Add, counter, rounds.Step))
		}
		return l.shapedAs(next, params)
	})
}

func (l *lanewise) uniformLoop(from *ssa.Value, initial []*ssa.Value) {
	head, body := from.Blocks[0], from.Blocks[1]
	l.SetAll(from.Results, l.Loop(initial, func(values []*ssa.Value) *ssa.Value {
		l.SetAll(head.Params, values)
		l.under(l.mask, head)
		return l.Get(head.Yields[0])
	}, func() []*ssa.Value {
		l.under(l.mask, body)
		return l.shapedAs(body.Yields, head.Params)
	}).Results)
}

// untilNoLane builds a loop that lanes leave one by one, and sets its results. Head returns which of the active lanes
// go on, and body the next values. Those of lanes that have left run on as garbage, and their results are kept apart.
func (l *lanewise) untilNoLane(from *ssa.Value, initial []*ssa.Value, head func(active *ssa.Value, values []*ssa.Value) *ssa.Value, body func(active *ssa.Value) []*ssa.Value) *ssa.Value {
	_, params, next := from.Carried()
	count := len(initial)
	var active *ssa.Value
	var kept []*ssa.Value
	atEntry := make([]*ssa.Value, len(params))
	for i, p := range params {
		atEntry[i] = l.spread(initial[i], l.of(p))
	}
	loop := l.Loop(slices.Concat(initial, []*ssa.Value{l.mask}, atEntry), func(values []*ssa.Value) *ssa.Value {
		l.SetAll(params, values)
		active, kept = head(values[count], values[:count]), values[count+1:]
		return l.any(active)
	}, func() []*ssa.Value {
		values := body(active)
		return slices.Concat(values, []*ssa.Value{active}, l.blend(active, l.vectors(next), kept))
	})
	loop.Rounds = 1.5 * usualRounds // it goes on until its slowest lane ends
	l.SetAll(from.Results, loop.Results[count+1:])
	return loop
}

func (l *lanewise) divergentLoop(from *ssa.Value, initial []*ssa.Value) {
	head, body := from.Blocks[0], from.Blocks[1]
	l.untilNoLane(from, initial, func(active *ssa.Value, _ []*ssa.Value) *ssa.Value {
		l.under(active, head)
		return l.Op(ssa.And, active, l.vector(head.Yields[0]))
	}, func(active *ssa.Value) []*ssa.Value {
		l.under(active, body)
		return l.shapedAs(body.Yields, head.Params)
	})
}

// divergentFor copies a For whose bounds differ among the lanes. In the usual one, where each item starts at its own
// number, the rounds that all lanes take come first and need no mask of their own.
func (l *lanewise) divergentFor(from *ssa.Value, initial []*ssa.Value) {
	rounds, body := ssa.CounterOf(from), from.Blocks[0]
	_, params, next := from.Carried()
	counter := body.Params[0]
	start := l.shapedAs(from.Args[:1], body.Params[:1])[0]
	peeled := l.of(counter) == consecutive && l.of(rounds.Limit) == uniform && isInnermost(body)
	if peeled {
		lowest := l.Like(start, math.MinInt64>>(64-start.Type.Bits())+l.lanes)
		limit := l.Op(ssa.Sub, l.Op(ssa.Max, l.Get(rounds.Limit), lowest), l.Like(start, l.lanes-1))
		results := l.uniformFor(from, ssa.Counter{Start: start, Limit: limit, Step: l.Get(rounds.Step)}, initial, true).Results
		initial, start = results[:len(params)], results[len(params)]
	}

	rest := l.untilNoLane(from, append(slices.Clip(initial), start), func(active *ssa.Value, values []*ssa.Value) *ssa.Value {
		current := values[len(params)]
		l.Set(counter, current)
		return l.Op(ssa.And, active, l.Op(ssa.Less, l.spread(current, l.of(counter)), l.vector(rounds.Limit)))
	}, func(active *ssa.Value) []*ssa.Value {
		l.under(active, body)
		step := l.shapedAs(from.Args[2:3], body.Params[:1])[0]
		return append(l.shapedAs(next, params), l.Op(ssa.Add, l.Get(counter), step))
	})
	if peeled {
		brief(rest, 0.5)
	}
}

// check faults for the first active lane that fails. Consecutive indices are tested at their ends alone.
func (l *lanewise) check(from *ssa.Value) {
	condition, index, size := from.Args[0], from.Args[1], from.Args[2]
	if l.areUniform(from.Args) {
		l.Copy(from)
		return
	}
	each := func(holds *ssa.Value) {
		failed := l.failing(holds)
		l.rarely(l.any(failed), func() {
			lane := l.To(ssa.I64, ssa.Extend, l.Op(ssa.TrailingZeros, l.To(ssa.I32, ssa.LaneBits, failed)))
			l.Check(ssa.Fault(from.Aux), l.Bool(false), l.lanesOf(l.Get(index), l.of(index))(lane), l.lanesOf(l.Get(size), l.of(size))(lane))
		})
	}
	tested := testedIndex(from)
	if tested == nil || l.of(tested).varies || l.of(size) != uniform {
		each(l.vector(condition))
		return
	}
	s, first, length := l.of(tested), l.Get(tested), l.Get(size)
	lowest, span := l.cover(address{shape: s})
	room := l.Op(ssa.Max, l.Op(ssa.Sub, length, l.Like(length, span-1)), l.Like(length, 0))
	l.rarely(l.Op(ssa.Not, l.Op(ssa.LessUnsigned, l.Op(ssa.Add, first, l.Like(first, lowest)), room)), func() {
		each(l.Op(ssa.LessUnsigned, l.spread(first, s), l.spread(length, uniform)))
	})
}
