package c

import (
	"fmt"
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// try reports a fault at once, so that items leave the group only by a bare return. See [grid.Target.EndsAtBarrier].
func (f *function) try(v *ssa.Value) {
	body := v.Blocks[0]
	f.names[v.ID] = "fault"
	if !body.Has(ssa.Check) {
		f.names[v.ID] = "0"
		f.nest("", func() { f.block(body) })
		return
	}
	outer := f.onFault
	f.onFault = f.newLabel("phase_end")
	f.line("fault = fault_index = fault_size = 0;") // as they are, but now they need no registers between phases
	write := func() { f.nest("", func() { f.block(body) }) }
	if f.declaresFirst {
		f.afterDeclarations(write)
	} else {
		write()
	}
	f.label(f.onFault)
	f.line("if (fault) %s", f.report)
	f.onFault = outer
}

// branch writes an If. Its results are variables that each side assigns to.
func (f *function) branch(v *ssa.Value) {
	for _, result := range v.Results {
		if f.names[result.ID] == "" {
			f.names[result.ID] = f.newName("v")
			f.reserve(f.typeName(result.Type) + " " + f.names[result.ID])
		}
	}
	yes := v.Blocks[0]
	switch {
	case len(yes.Values) == 1 && yes.Values[0].Op == ssa.Stop && isEmpty(v.Blocks[1]):
		f.line("if (%s) return;", f.expr(v.Args[0]))
	case f.isDeep():
		f.branchByJumps(v)
	default:
		f.line("if (%s) {", f.expr(v.Args[0]))
		f.sides(v)
		f.line("}")
	}
}

func isEmpty(block *ssa.Block) bool { return len(block.Values)+len(block.Yields) == 0 }

// sides writes what lies between an If's first brace and its last.
func (f *function) sides(v *ssa.Value) {
	f.indented(func() { f.side(v, v.Blocks[0]) })
	no := v.Blocks[1]
	if isEmpty(no) {
		return
	}
	statements := f.statements(no)
	if len(statements) == 1 && statements[0].Op == ssa.If && slices.Equal(statements[0].Results, no.Yields) {
		f.shareResults(v, no)
		f.line("} else if (%s) {", f.expr(statements[0].Args[0]))
		f.sides(statements[0])
		return
	}
	f.line("} else {")
	f.indented(func() { f.side(v, no) })
}

func (f *function) branchByJumps(v *ssa.Value) {
	otherwise, end := f.newLabel("else"), f.newLabel("end")
	f.line("if (%s) goto %s;", f.not(v.Args[0]), otherwise)
	f.side(v, v.Blocks[0])
	f.line("goto %s;", end)
	f.label(otherwise)
	f.side(v, v.Blocks[1])
	f.label(end)
}

func (f *function) side(v *ssa.Value, block *ssa.Block) {
	f.shareResults(v, block)
	f.block(block)
	for i, x := range block.Yields {
		f.assign(v.Results[i], f.plain(x))
	}
}

// shareResults lets each If in one side of another assign straight to the results of that.
func (f *function) shareResults(outer *ssa.Value, side *ssa.Block) {
	for _, v := range side.Values {
		for _, result := range v.Results {
			if i := slices.Index(side.Yields, result); i >= 0 && v.Op == ssa.If {
				f.names[result.ID] = f.names[outer.Results[i].ID]
			}
		}
	}
}

func (f *function) assign(to *ssa.Value, value string) {
	if f.names[to.ID] != value {
		f.line("%s = %s;", f.names[to.ID], value)
	}
}

// loop writes a For or a Loop. Each value that it carries is one variable, which is also the result.
func (f *function) loop(v *ssa.Value) {
	initial, params, next := v.Carried()
	for i, param := range params {
		f.names[param.ID] = f.declare("", param.Type, f.plain(initial[i]))
		f.names[v.Results[i].ID] = f.names[param.ID]
	}
	head, body := v.Blocks[0], v.Blocks[len(v.Blocks)-1]
	round := func() {
		f.block(body)
		f.advance(params, next)
	}
	switch {
	case v.Op == ssa.For:
		f.nest(f.counted(v), round)
	case len(f.statements(head)) == 0:
		f.nest(fmt.Sprintf("while (%s)", f.expr(head.Yields[0])), round)
	default:
		f.nest("for (;;)", func() {
			f.block(head)
			f.line("if (%s) break;", f.not(head.Yields[0]))
			round()
		})
	}
}

// counted returns the heading of a For.
func (f *function) counted(v *ssa.Value) string {
	if ssa.ForKind(v.Aux) == ssa.Elements && f.independent {
		f.line("#pragma GCC ivdep")
	}
	rounds, counter := ssa.CounterOf(v), v.Blocks[0].Params[0]
	name := f.newName("k")
	f.names[counter.ID] = name
	step := name + "++"
	if !rounds.Step.Is(1) {
		step = name + " += " + f.plain(rounds.Step)
	}
	condition := f.signedPair(counter, "<", rounds.Limit, comparison)
	first := f.typeName(counter.Type) + " " + name
	if f.declarations != nil {
		f.reserve(first)
		first = name
	}
	return fmt.Sprintf("for (%s = %s; %s; %s)", first, f.plain(rounds.Start), condition, step)
}

// advance gives a loop's variables their next values all at once.
func (f *function) advance(params, next []*ssa.Value) {
	values := make([]string, len(next))
	for i, x := range next {
		values[i] = f.plain(x)
		if f.reads(x, params[:i]) {
			values[i] = f.declare("const ", x.Type, values[i])
		}
	}
	for i, param := range params {
		f.assign(param, values[i])
	}
}

// reads reports whether the expression for x names any of some values.
func (f *function) reads(x *ssa.Value, values []*ssa.Value) bool {
	if !f.inline[x.ID] {
		return slices.Contains(values, x)
	}
	return slices.ContainsFunc(x.Args, func(arg *ssa.Value) bool { return f.reads(arg, values) })
}
