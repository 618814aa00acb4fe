package vector

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// unrollShortLoops writes out each loop that has a few rounds, known in number, and little in them. It is too short
// to fill a vector, and the loop around it may then be vectorised.
func (m machine) unrollShortLoops(fn *ssa.Func) *ssa.Func {
	const mostCycles = 64
	roundsOf := func(v *ssa.Value) int64 {
		rounds, known := constantRounds(v)
		kind := ssa.ForKind(v.Aux)
		isShort := kind == ssa.Sequence && (rounds < m.lanes || rounds <= 16 && carriesFloats(v) && !m.reassociates) || rounds < fewestRounds
		if !known || kind == ssa.Groups || !isShort || rounds > 1 && float64(rounds)*m.costOfRound(v) > mostCycles {
			return 0
		}
		if len(ownArrays(v.Blocks[0])) > 0 || m.reassociates && rounds >= fewestRounds && m.predicated {
			return 0
		}
		return rounds
	}
	needed := false
	fn.Body.Walk(func(v *ssa.Value) { needed = needed || roundsOf(v) > 0 })
	if !needed {
		return fn
	}
	c := ssa.NewCopier(fn, 0)
	c.Rewrite = func(from *ssa.Value) bool {
		rounds := roundsOf(from)
		if rounds == 0 {
			return false
		}
		counter, body := ssa.CounterOf(from), from.Blocks[0]
		values := c.GetAll(from.Args[3:])
		for round := range rounds {
			c.Set(body.Params[0], c.Like(counter.Start, counter.Start.Int()+round*counter.Step.Int()))
			c.SetAll(body.Params[1:], values)
			values = c.Block(body)
		}
		c.SetAll(from.Results, values)
		return true
	}
	c.Block(fn.Body)
	return c.Finish()
}

func carriesFloats(loop *ssa.Value) bool {
	return slices.ContainsFunc(loop.Results, func(v *ssa.Value) bool { return v.Type.IsFloat() })
}
