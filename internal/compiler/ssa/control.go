package ssa

import (
	"math"
	"slices"
)

// within builds a block inside the current one.
func (b *Builder) within(block *Block, build func()) {
	block.depth, block.open = len(b.stack), true
	b.stack = append(b.stack, block)
	facts := len(b.facts)
	build()
	b.facts = b.facts[:facts]
	b.stack = b.stack[:len(b.stack)-1]
	block.open = false
}

// MarkCold says that the branch being built is seldom taken. It is for the first function of [Builder.If].
func (b *Builder) MarkCold() { b.current().Cold = true }

// If builds the two branches of a scalar condition, and returns what the one that is taken gives. The second may be nil
// if the first gives nothing.
func (b *Builder) If(condition *Value, then, otherwise func() []*Value) []*Value {
	if otherwise == nil {
		otherwise = func() []*Value { return nil }
	}
	switch condition = b.resolve(condition); {
	case condition.Is(1):
		return b.unconditionally(then)
	case condition.IsConst():
		return b.unconditionally(otherwise)
	}
	yes, no := b.branch(condition, true, then), b.branch(condition, false, otherwise)
	given := [2][]*Value{yes.Yields, no.Yields}
	results := slices.Clone(given[0])
	if isTrivial(yes) && isTrivial(no) {
		for _, v := range slices.Concat(yes.Values, no.Values) {
			b.Append(v)
		}
		for i, x := range results {
			if x != given[1][i] {
				results[i] = b.Op(Select, b.widen(condition, x.Vector), x, given[1][i])
			}
		}
		return results
	}

	v := b.Append(b.newValue(If, Void, false, []*Value{condition}))
	v.Blocks = []*Block{yes, no}
	yes.Yields, no.Yields = nil, nil
	for i, x := range given[0] {
		switch y := given[1][i]; {
		case x == y, y.Op == Undef && yes.Outside(x):
		case x.Op == Undef && no.Outside(y):
			results[i] = y
		case x.Type == Bool && !x.Vector && yes.Outside(x) && no.Outside(y):
			results[i] = b.Op(Select, condition, x, y)
		default:
			yes.Yields, no.Yields = append(yes.Yields, x), append(no.Yields, y)
			results[i] = b.result(v, x)
			results[i].Range = joinRanges(x, y)
		}
	}
	return results
}

// unconditionally builds a branch in the current block, which it must not mark as cold.
func (b *Builder) unconditionally(build func() []*Value) []*Value {
	block := b.current()
	defer func(cold bool) { block.Cold = cold }(block.Cold)
	return build()
}

func (b *Builder) branch(condition *Value, holds bool, build func() []*Value) *Block {
	block := &Block{}
	b.within(block, func() {
		b.Assume(condition, holds)
		block.Yields = build()
	})
	return block
}

// isTrivial reports whether a branch costs less to compute in any case than to jump over.
func isTrivial(block *Block) bool {
	const most = 3
	return len(block.Values) <= most && !block.Cold && !slices.ContainsFunc(block.Values, func(v *Value) bool {
		return !v.Op.IsPure() || v.Op.IsDivision() || v.Op == Sqrt || v.Op == Call
	})
}

func (b *Builder) widen(v *Value, vector bool) *Value {
	if vector {
		return b.Op(Splat, v)
	}
	return v
}

// result gives owner one more, of another value's type.
func (b *Builder) result(owner, like *Value) *Value {
	r := b.newValue(Result, like.Type, like.Vector, nil)
	r.Block = b.current()
	owner.Results = append(owner.Results, r)
	return r
}

func (b *Builder) params(block *Block, like []*Value) {
	for _, v := range like {
		p := b.newValue(Param, v.Type, v.Vector, nil)
		p.Block = block
		block.Params = append(block.Params, p)
	}
}

// Counter is the rounds of a [For].
type Counter struct{ Start, Limit, Step *Value }

// For appends one, whose body is given the counter and the values, and returns their next ones. The operation's
// Results are the last.
func (b *Builder) For(kind ForKind, c Counter, initial []*Value, body func(counter *Value, values []*Value) []*Value) *Value {
	block := &Block{repeats: true}
	b.params(block, []*Value{c.Start})
	b.params(block, initial)
	counter := block.Params[0]
	counter.Range = c.bounds()
	b.within(block, func() {
		b.Assume(b.intern(Less, Bool, false, 0, counter, c.Limit), true)
		block.Yields = body(counter, block.Params[1:])
	})
	v := b.newValue(For, Void, false, slices.Concat([]*Value{c.Start, c.Limit, c.Step}, initial))
	v.Aux, v.Blocks = uint64(kind), []*Block{block}
	for _, x := range initial {
		b.result(v, x)
	}
	return b.Append(v)
}

// bounds returns the range of the counter within a round.
func (c Counter) bounds() Range {
	r := FullRange(c.Start.Type)
	// A counter of 64 bits that starts far from the top and takes small steps cannot reach it in a lifetime.
	farFromTop := c.Start.Type == I64 && c.Start.Range.Hi < math.MaxInt64/4*3 && c.Step.Range.Hi <= 1<<10
	if farFromTop || c.Limit.Range.Hi <= r.Hi-(c.Step.Range.Hi-1) {
		r.Lo = c.Start.Range.Lo
	}
	r.Hi = max(c.Limit.Range.Hi, math.MinInt64+1) - 1
	r.Hi = max(r.Hi, r.Lo)
	return r
}

// CounterOf returns the rounds of a [For].
func CounterOf(v *Value) Counter { return Counter{v.Args[0], v.Args[1], v.Args[2]} }

// Trips returns how many rounds there are, if that is constant.
func (c Counter) Trips() (trips int64, known bool) {
	const sane = 1 << 40
	for _, v := range []*Value{c.Start, c.Limit, c.Step} {
		if !v.IsConst() || v.Int() > sane || v.Int() < -sane {
			return 0, false
		}
	}
	return max((c.Limit.Int()-c.Start.Int()+c.Step.Int()-1)/c.Step.Int(), 0), true
}

// Loop appends one. Head is given the values, and returns the condition. Body returns their
// next ones.
func (b *Builder) Loop(initial []*Value, head func(values []*Value) *Value, body func() []*Value) *Value {
	first, second := &Block{repeats: true}, &Block{}
	b.params(first, initial)
	b.within(first, func() {
		condition := head(first.Params)
		first.Yields = []*Value{condition}
		b.within(second, func() {
			if !condition.IsConst() {
				b.Assume(condition, true)
			}
			second.Yields = body()
		})
	})
	v := b.Append(b.newValue(Loop, Void, false, initial))
	v.Blocks = []*Block{first, second}
	for _, x := range initial {
		b.result(v, x)
	}
	return v
}

// Carried returns the values that a [For] or a [Loop] passes from round to round: as they start, as the parameters of
// a round, and as it leaves them.
func (v *Value) Carried() (initial, params, next []*Value) {
	if v.Op == For {
		return v.Args[3:], v.Blocks[0].Params[1:], v.Blocks[0].Yields
	}
	return v.Args, v.Blocks[0].Params, v.Blocks[1].Yields
}
