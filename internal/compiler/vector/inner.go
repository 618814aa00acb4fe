package vector

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// This file decides whether an item's own loop gives the same result with its rounds as lanes.

func isInnermost(body *ssa.Block) bool {
	innermost := true
	body.Walk(func(v *ssa.Value) { innermost = innermost && v.Op != ssa.For && v.Op != ssa.Loop })
	return innermost
}

// reductionsOf returns the operation of each carried value, if all are only accumulated, by operations whose order
// does not matter. That of a sum of floats does, unless the target reassociates.
func (v *vectoriser) reductionsOf(loop *ssa.Value) (reducers []ssa.Op, ok bool) {
	_, params, next := loop.Carried()
	for i, param := range params {
		op := reducerOf(next[i])
		isExact := op == ssa.Min || op == ssa.Max || param.Type.IsInteger() && (op == ssa.Add || op == ssa.And || op == ssa.Or || op == ssa.Xor)
		anyOrder := isExact || v.reassociates && (op == ssa.Add || op == ssa.Mul)
		if !anyOrder || !accumulates(next[i], param, v.uses) {
			return nil, false
		}
		reducers = append(reducers, op)
	}
	return reducers, true
}

// accumulates reports whether v is param with terms combined into it by one operation, and nothing else sees those.
func accumulates(v, param *ssa.Value, uses []int) bool {
	operands := v.Args
	if v.Op == ssa.FMA {
		operands = v.Args[2:]
	}
	return uses[v.ID] == 1 && slices.ContainsFunc(operands, func(arg *ssa.Value) bool {
		return arg == param && uses[param.ID] == 1 || reducerOf(arg) == reducerOf(v) && accumulates(arg, param, uses)
	})
}

func reducerOf(v *ssa.Value) ssa.Op {
	if v.Op == ssa.FMA {
		return ssa.Add
	}
	return v.Op
}

// hasIndependentRounds reports whether no round can touch what another writes: each array that is written is reached
// only at one index, which is the next element in each round.
func hasIndependentRounds(body *ssa.Block, s shapes) bool {
	written := map[*ssa.Array]*ssa.Value{}
	independent := true
	body.Walk(func(v *ssa.Value) {
		switch v.Op {
		case ssa.Atomic, ssa.Clear:
			independent = false
		case ssa.Store:
			written[v.Array] = v.Args[0]
		}
	})
	body.Walk(func(v *ssa.Value) {
		if index := written[v.Array]; index != nil && independent {
			independent = v.Args[0] == index && s.of(index) == consecutive
		}
	})
	return independent
}
