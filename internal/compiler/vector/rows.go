package vector

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// This file is for a loop in which each item reads along a row of its own, as in a matrix times a vector. Lanes would
// gather in every round. So the loop takes four rounds at a time, loads four neighbours for each lane, and turns them.

const quad = 4

// rowLoads returns the loads that can be made so, of a For whose rounds are the same for every lane.
func (l *lanewise) rowLoads(loop *ssa.Value) (loads []*ssa.Value) {
	body := loop.Blocks[0]
	if !l.isUnmasked() || !loop.Args[2].Is(1) || loop.Args[0].Type != ssa.I64 || !isInnermost(body) {
		return nil
	}
	var checked []*ssa.Value // indices, whose later elements may be out of range
	for _, v := range body.Values {
		if v.Op == ssa.Check {
			checked = append(checked, v.Args[0].Args...)
		}
		if v.Op != ssa.Load || !v.Array.Constant || v.Array.Storage.Size() != 4 || slices.Contains(checked, v.Args[0]) {
			continue
		}
		if v.Array.Sliced && body.Has(ssa.Check) {
			continue
		}
		_, isAlongRow := offsetsOf(v.Args[0], body)
		if a := (address{array: v.Array, shape: l.of(v.Args[0])}); isAlongRow && !l.isClose(a) {
			loads = append(loads, v)
		}
	}
	return loads
}

// forAlongRows is [lanewise.uniformFor] for a loop with such loads.
func (l *lanewise) forAlongRows(from *ssa.Value, rounds ssa.Counter, initial, loads []*ssa.Value) []*ssa.Value {
	body, end := from.Blocks[0], l.endOfRuns(rounds, quad)
	_, params, next := from.Carried()
	quads := l.For(ssa.Sequence, ssa.Counter{Start: rounds.Start, Limit: end, Step: l.Like(end, quad)}, initial, func(first *ssa.Value, values []*ssa.Value) []*ssa.Value {
		turned := make([][quad]*ssa.Value, len(loads))
		for i, load := range loads {
			turned[i] = l.loadQuads(load, body, first)
		}
		for round := range quad {
			l.Set(body.Params[0], ssa.Within(l.Op(ssa.Add, first, l.Like(first, int64(round))), body.Params[0].Range))
			l.SetAll(params, values)
			for _, v := range body.Values {
				if i := slices.Index(loads, v); i >= 0 {
					l.Set(v, turned[i][round])
				} else {
					l.operation(v)
				}
			}
			values = l.shapedAs(next, params)
		}
		return values
	})
	quads.Rounds = usualRounds / quad
	rounds.Start = end
	return brief(l.uniformFor(from, rounds, quads.Results, false), quad/2).Results
}

// loadQuads returns what a load gives in the four rounds from first.
func (l *lanewise) loadQuads(load *ssa.Value, body *ssa.Block, first *ssa.Value) (rounds [quad]*ssa.Value) {
	offsets, _ := offsetsOf(load.Args[0], body)
	rows := l.Const(ssa.I64, true, 0)
	for _, offset := range offsets {
		rows = l.Op(ssa.Add, rows, l.vector(offset))
	}
	for i := range rounds {
		rounds[i] = l.Access(ssa.GatherQuads, load.Array, true, rows, first)
		rounds[i].Aux = uint64(i)
	}
	for range 2 {
		a, b, c, d := rounds[0], rounds[1], rounds[2], rounds[3]
		rounds = [...]*ssa.Value{l.Op(ssa.ZipLow, a, c), l.Op(ssa.ZipHigh, a, c), l.Op(ssa.ZipLow, b, d), l.Op(ssa.ZipHigh, b, d)}
	}
	return rounds
}
