package fit

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// isSure reports whether a condition is proved to have a value.
func (p *prover) isSure(c *ssa.Value, value bool) bool {
	if c.IsConst() || c.Op == ssa.Input {
		known, ok := p.forms[c]
		return c.IsConst() && c.Is(1) == value || ok && known.Constant == 1 == value
	}
	isSure, ok := p.sure[claim{c, value}]
	if !ok {
		isSure = p.step() && p.decide(c, value)
		p.sure[claim{c, value}] = isSure
	}
	return isSure
}

func (p *prover) decide(c *ssa.Value, value bool) bool {
	switch parts := p.kernel.choiceOf(c); {
	case parts != nil:
		return (p.isSure(parts[0], false) || p.isSure(parts[1], value)) && (p.isSure(parts[0], true) || p.isSure(parts[2], value))
	case c.Op == ssa.Not:
		return p.isSure(c.Args[0], !value)
	case c.Op == ssa.And && value, c.Op == ssa.Or && !value:
		return p.isSure(c.Args[0], value) && p.isSure(c.Args[1], value)
	case c.Op == ssa.And, c.Op == ssa.Or:
		return p.isSure(c.Args[0], value) || p.isSure(c.Args[1], value)
	case c.Op == ssa.Xor:
		x, y := c.Args[0], c.Args[1]
		return p.isSure(x, true) && p.isSure(y, !value) || p.isSure(x, false) && p.isSure(y, value)
	case c.Op.IsComparison() && c.Args[0].Type.IsInteger():
		return p.isSureOfComparison(c, value)
	}
	return false
}

func (p *prover) isSureOfComparison(c *ssa.Value, value bool) bool {
	x, y := p.form(c.Args[0]), p.form(c.Args[1])
	switch {
	case len(x.Terms)+len(y.Terms) == 0:
		result, _ := ssa.Evaluate(c.Op, ssa.Bool, c.Args[0].Type, x.Constant, y.Constant)
		return result == 1 == value
	case c.Op == ssa.Equal && value:
		return p.differsByAtMost(x, y, 0) && p.differsByAtMost(y, x, 0)
	case c.Op == ssa.Equal:
		return p.differsByAtMost(x, y, -1) || p.differsByAtMost(y, x, -1)
	case value:
		return p.differsByAtMost(x, y, -1) && (c.Op == ssa.Less || p.isAtLeast(x, 0))
	}
	return p.differsByAtMost(y, x, 0) && (c.Op == ssa.Less || p.isAtLeast(y, 0))
}

// assume notes what follows from the value of a condition, until the present scope ends.
func (p *prover) assume(c *ssa.Value, value bool) {
	switch parts := p.kernel.choiceOf(c); {
	case !p.step():
	case parts != nil:
		for side, other := range []*ssa.Value{parts[2], parts[1]} {
			if p.isSure(other, !value) {
				p.assume(parts[0], side == 0)
				p.assume(parts[1+side], value)
			}
		}
	case c.Op == ssa.Not:
		p.assume(c.Args[0], !value)
	case c.Op == ssa.And && value, c.Op == ssa.Or && !value:
		p.assume(c.Args[0], value)
		p.assume(c.Args[1], value)
	case c.Op == ssa.And, c.Op == ssa.Or:
		for i, operand := range c.Args {
			if p.isSure(operand, !value) {
				p.assume(c.Args[1-i], value)
			}
		}
	case c.Op.IsComparison() && c.Args[0].Type.IsInteger():
		p.assumeComparison(c, value)
	}
}

// tellOrder notes that x - y is at most n, and so that the same holds of each operand if y is the least of some.
func (p *prover) tellOrder(x ssa.Linear, y *ssa.Value, n int64) {
	p.tell(x, p.form(y), n, nil)
	if y.Op == ssa.Min && p.step() {
		p.tellOrder(x, y.Args[0], n)
		p.tellOrder(x, y.Args[1], n)
	}
}

func (p *prover) assumeComparison(c *ssa.Value, value bool) {
	op, x, y := c.Op, p.form(c.Args[0]), p.form(c.Args[1])
	switch {
	case op == ssa.Equal && value:
		p.tell(x, y, 0, nil)
		p.tell(y, x, 0, nil)
	case op == ssa.Equal:
		if p.differsByAtMost(x, y, 0) {
			p.tell(x, y, -1, nil)
		} else if p.differsByAtMost(y, x, 0) {
			p.tell(y, x, -1, nil)
		}
	case op == ssa.Less && value:
		p.tellOrder(x, c.Args[1], -1)
	case op == ssa.Less:
		p.tellOrder(y, c.Args[0], 0)
	case value && p.isAtLeast(y, 0):
		p.tell(x, y, -1, nil)
		p.tell(constant(0), x, 0, nil)
	}
}

// walker takes a prover through a kernel, and has it assume at each point what has led there.
type walker struct {
	*prover
	addresses [kernel.MaxArgs]int64

	passed  []byte
	aligned bool
}

func (w *walker) block(block *ssa.Block) {
	for _, v := range block.Values {
		switch {
		case !w.kernel.matters[v]:
		case v.Op == ssa.Check:
			if !w.isSure(v.Args[0], true) {
				number := w.kernel.checks[v]
				w.passed[number/8] &^= 1 << (number % 8)
				w.assume(v.Args[0], true)
			}
		case v.Op == ssa.If:
			w.side(v, true)
			w.side(v, false)
		case v.Op == ssa.For:
			w.scope(func() { w.counted(v) })
		case v.Op == ssa.Loop:
			w.scope(func() { w.loop(v) })
		default:
			w.aligned = w.aligned && w.isAligned(w.kernel.packs[v])
		}
	}
}

func (w *walker) side(v *ssa.Value, taken bool) {
	block := v.Blocks[1]
	if taken {
		block = v.Blocks[0]
	}
	if !slices.ContainsFunc(block.Values, func(inner *ssa.Value) bool { return w.kernel.matters[inner] }) || w.isSure(v.Args[0], !taken) {
		return
	}
	w.scope(func() {
		w.assume(v.Args[0], taken)
		w.block(block)
	})
}

func (w *walker) counted(v *ssa.Value) {
	rounds := ssa.CounterOf(v)
	start, limit := w.form(rounds.Start), w.form(rounds.Limit)
	if !w.differsByAtMost(limit, start, 0) {
		w.tellOrder(start, rounds.Limit, -1)
		w.block(v.Blocks[0])
	}
}

// loop finds the variables that never pass where they start, such as a counter whose step is not a constant, or one that is halved.
func (w *walker) loop(v *ssa.Value) {
	head := v.Blocks[0]
	w.block(head)
	w.assume(head.Yields[0], true)
	initial, params, next := v.Carried()
	for i, param := range params {
		if param.Type.IsInteger() && w.kernel.steers[param] {
			w.induce(1, initial[i], param, next[i])
			w.induce(-1, initial[i], param, next[i])
		}
	}
	w.block(v.Blocks[1])
}

// induce notes that sign times a variable has the bound that it starts with, if a round that starts within that ends so.
func (w *walker) induce(sign int64, initial, param, next *ssa.Value) {
	bound := w.upper(sign, w.form(initial), -huge)
	signed, ok := sum(ssa.Linear{}, sign, w.form(param))
	if bound == huge || !ok {
		return
	}
	suppose := func() { w.tell(signed, constant(0), bound, param) }
	w.scope(func() {
		suppose()
		ok = w.upper(sign, w.form(next), bound) <= bound
	})
	if ok {
		suppose()
	}
}

func (w *walker) isAligned(p *pack) bool {
	array, count := p.place.Array, int64(len(p.members))
	index := w.form(p.lowest().Args[0])
	return commonFactor(count, index) == count && (w.addresses[array.Arg]+index.Constant*int64(array.Storage.Size()))%p.bytes() == 0
}
