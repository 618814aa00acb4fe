package ssa

import "slices"

// removeDead drops each operation, result and parameter that no effect depends on.
func removeDead(fn *Func) {
	l := liveness{live: make([]bool, fn.Values), owner: make([]*Value, fn.Values)}
	l.findOwners(fn.Body, nil)
	fn.Body.Walk(func(v *Value) {
		if v.Op.HasEffect() {
			l.mark(v)
		}
	})
	l.mark(fn.Body.Yields...)
	l.sweep(fn.Body)
}

type liveness struct {
	live []bool

	// owner is the If, For or Loop that a value is a result or a parameter of, or else whose block it is in.
	owner []*Value
}

func (l *liveness) findOwners(block *Block, owner *Value) {
	for _, p := range block.Params {
		l.owner[p.ID] = owner
	}
	for _, v := range block.Values {
		l.owner[v.ID] = owner
		for _, r := range v.Results {
			l.owner[r.ID] = v
		}
		for _, inner := range v.Blocks {
			l.findOwners(inner, v)
		}
	}
}

func (l *liveness) mark(values ...*Value) {
	for _, v := range values {
		if v == nil || l.live[v.ID] {
			continue
		}
		l.live[v.ID] = true
		owner := l.owner[v.ID]
		l.mark(owner)
		switch v.Op {
		case For:
			l.mark(v.Args[:3]...)
		case Loop:
			l.mark(v.Blocks[0].Yields...)
		case Result:
			l.markResult(owner, slices.Index(owner.Results, v))
		case Param:
			initial, params, next := owner.Carried()
			if i := slices.Index(params, v); i >= 0 {
				l.mark(initial[i], next[i])
			}
		default:
			l.mark(v.Args...)
		}
	}
}

func (l *liveness) markResult(owner *Value, i int) {
	if owner.Op == If {
		l.mark(owner.Blocks[0].Yields[i], owner.Blocks[1].Yields[i])
		return
	}
	_, params, _ := owner.Carried()
	l.mark(params[i])
}

func (l *liveness) sweep(block *Block) {
	block.Values = slices.DeleteFunc(block.Values, func(v *Value) bool { return !l.live[v.ID] })
	for _, v := range block.Values {
		switch v.Op {
		case If:
			yes, no := v.Blocks[0], v.Blocks[1]
			yes.Yields, no.Yields, v.Results = l.kept(yes.Yields, v.Results), l.kept(no.Yields, v.Results), l.kept(v.Results, v.Results)
		case For, Loop:
			l.sweepCarried(v)
		}
		for _, inner := range v.Blocks {
			l.sweep(inner)
		}
	}
}

func (l *liveness) sweepCarried(v *Value) {
	initial, params, next := v.Carried()
	first, last := v.Blocks[0], v.Blocks[len(v.Blocks)-1]
	v.Args = slices.Concat(v.Args[:len(v.Args)-len(initial)], l.kept(initial, params))
	v.Results, last.Yields = l.kept(v.Results, params), l.kept(next, params)
	first.Params = slices.Concat(first.Params[:len(first.Params)-len(params)], l.kept(params, params))
}

// kept returns the values whose counterparts are live.
func (l *liveness) kept(values, counterparts []*Value) (kept []*Value) {
	for i, v := range values {
		if l.live[counterparts[i].ID] {
			kept = append(kept, v)
		}
	}
	return kept
}

// Uses returns how often each value is an operand or is yielded, by ID.
func (fn *Func) Uses() []int {
	uses := make([]int, fn.Values)
	fn.Body.Walk(func(v *Value) {
		for _, arg := range v.Args {
			uses[arg.ID]++
		}
		for _, block := range v.Blocks {
			for _, y := range block.Yields {
				uses[y.ID]++
			}
		}
	})
	return uses
}
