package fit

import (
	"math"
	"math/bits"
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// A GPU's registers have 32 bits. The low half of a sum or a product follows from the low halves of its operands, and is
// all of an index. A comparison, a quotient or a loop needs its operands to fit, which each launch must prove.

// narrowing is the operations on I64 that a narrow fit does on I32.
type narrowing struct {
	kernel     *Kernel
	staysWide  bool // but for its divisions
	operations map[*ssa.Value]bool
	fitting    []*ssa.Value // that must fit an I32
	loops      []*ssa.Value // whose counters must not overflow one
	divisors   []*ssa.Value // that are the same throughout a launch

	wanted, bounded, uniform map[*ssa.Value]bool
}

func planNarrowing(k *Kernel, staysWide bool) *narrowing {
	n := &narrowing{
		kernel: k, staysWide: staysWide, operations: map[*ssa.Value]bool{},
		wanted: map[*ssa.Value]bool{}, bounded: map[*ssa.Value]bool{}, uniform: map[*ssa.Value]bool{},
	}
	k.fn.Body.Walk(func(v *ssa.Value) {
		switch {
		case v.Op.IsDivision():
			n.want(v)
		case staysWide:
		case v.Array != nil && v.Op != ssa.Clear:
			n.want(v.Args[0])
		case v.Op.IsComparison() && n.areBounded(v.Args...):
			n.needFitting(v, v.Args...)
		case v.Op == ssa.For && ssa.ForKind(v.Aux) != ssa.Phase && n.areBounded(v.Args[:3]...):
			n.needFitting(v, v.Args[:3]...)
			n.loops = append(n.loops, v)
		}
	})
	return n
}

// keepsLowHalf reports whether that of a result follows from those of the operands.
func keepsLowHalf(v *ssa.Value) bool {
	switch v.Op {
	case ssa.Add, ssa.Sub, ssa.Mul, ssa.And, ssa.Or, ssa.Xor, ssa.Select:
		return true
	}
	return v.Op == ssa.ShiftLeft && isShortCount(v.Args[1])
}

// narrowsIfFitting reports whether an operation gives the same on I32, if its operands fit one.
func narrowsIfFitting(v *ssa.Value) bool {
	switch v.Op {
	case ssa.Div, ssa.Rem, ssa.Min, ssa.Max:
		return true
	case ssa.ShiftRight:
		return v.Args[0].Range.Lo >= 0 && isShortCount(v.Args[1])
	}
	return v.Op == ssa.ShiftRightSigned && (isShortCount(v.Args[1]) || v.Args[1].Is(63))
}

func isShortCount(count *ssa.Value) bool { return count.Range.In(ssa.Range{Hi: 31}) }

// want notes that the low half of a value is needed.
func (n *narrowing) want(v *ssa.Value) {
	if v.Type != ssa.I64 || n.wanted[v] {
		return
	}
	n.wanted[v] = true
	switch {
	case narrowsIfFitting(v) && n.areBounded(v.Args...):
		n.needFitting(v, v.Args...)
		if divisor := v.Args[1]; v.Op.IsDivision() && !divisor.IsConst() && n.isUniform(divisor) && !slices.Contains(n.divisors, divisor) {
			n.divisors = append(n.divisors, divisor)
		}
	case keepsLowHalf(v) || n.kernel.choiceOf(v) != nil:
		n.operations[v] = true
		for _, source := range n.kernel.sourcesOf(v) {
			n.want(source)
		}
	}
}

func (n *narrowing) needFitting(operation *ssa.Value, operands ...*ssa.Value) {
	n.operations[operation] = true
	for _, v := range operands {
		if !v.IsConst() && !slices.Contains(n.fitting, v) {
			n.fitting = append(n.fitting, v)
		}
		if !n.staysWide {
			n.want(v)
		}
	}
}

// areBounded reports whether some values are I64 that are small whenever the launch's numbers are.
func (n *narrowing) areBounded(values ...*ssa.Value) bool {
	return !slices.ContainsFunc(values, func(v *ssa.Value) bool { return v.Type != ssa.I64 || !remember(n.bounded, v, n.isBounded) })
}

func (n *narrowing) isBounded(v *ssa.Value) bool {
	k := n.kernel
	switch {
	case v.Op == ssa.Input || v.Range.In(fits):
		return true
	case v.Op == ssa.Min && v.Args[0].Range.Lo >= fits.Lo && n.areBounded(v.Args[1]),
		v.Op == ssa.Min && v.Args[1].Range.Lo >= fits.Lo && n.areBounded(v.Args[0]):
		return true
	case k.choiceOf(v) != nil:
		return n.areBounded(k.choiceOf(v)[1:]...)
	case k.isCounter(v) || keepsLowHalf(v) || narrowsIfFitting(v):
		return n.areBounded(k.sourcesOf(v)...)
	}
	return false
}

// isUniform reports whether an integer follows from the launch's numbers alone.
func (n *narrowing) isUniform(v *ssa.Value) bool {
	return remember(n.uniform, v, func(v *ssa.Value) bool {
		switch {
		case v.Type.IsFloat():
			return false
		case v.Op == ssa.Input:
			return n.kernel.fn.Inputs[v.Aux].Kind != ssa.Item
		}
		isComputed := v.IsConst() || v.Op >= ssa.Add && v.Op.IsPure()
		return isComputed && !slices.ContainsFunc(v.Args, func(arg *ssa.Value) bool { return !n.isUniform(arg) })
	})
}

func remember(known map[*ssa.Value]bool, v *ssa.Value, find func(*ssa.Value) bool) bool {
	result, ok := known[v]
	if !ok {
		result = find(v)
		known[v] = result
	}
	return result
}

// fits is the range of an I32 whose negation is one too.
var fits = ssa.Range{Lo: -math.MaxInt32, Hi: math.MaxInt32}

// prove reports whether a launch fits, and returns the reciprocals of its divisors.
func (n *narrowing) prove(p *prover) (reciprocals []uint64, ok bool) {
	for _, v := range n.fitting {
		if !p.isWithin(p.form(v), fits) {
			return nil, false
		}
	}
	for _, loop := range n.loops {
		rounds := ssa.CounterOf(loop)
		beyond := p.bounds(p.form(rounds.Step)).Hi
		if ssa.ForKind(loop.Aux) != ssa.Sequence {
			beyond = 1 << 25 // a grid may have spare items
		}
		if !p.isAtMost(p.form(rounds.Limit), fits.Hi-beyond) {
			return nil, false
		}
	}
	for _, v := range n.divisors {
		divisor := p.form(v)
		if len(divisor.Terms) > 0 || divisor.Constant < 0 {
			return nil, false
		}
		reciprocals = append(reciprocals, reciprocalOf(uint64(divisor.Constant)))
	}
	return reciprocals, true
}

// reciprocalOf returns a multiplier below a shift, which together divide any number below 2^31 exactly. That of 0 gives 0.
func reciprocalOf(divisor uint64) uint64 {
	if divisor == 0 {
		return 0
	}
	shift := uint64(31 + bits.Len64(divisor-1))
	return shift<<32 | (1<<shift+divisor-1)/divisor
}

// low returns the low half of the copy of a value, or the copy itself if that is no I64.
func (c *fitter) low(v *ssa.Value) *ssa.Value {
	switch {
	case v.Type != ssa.I64:
		return c.Get(v)
	case c.lows[v] != nil:
		return c.lows[v]
	}
	return c.To(ssa.I32, ssa.Truncate, c.Get(v))
}

// copyNarrowed reports whether it has built an operation. Where it builds both widths, the one that is not used goes away.
func (c *fitter) copyNarrowed(v *ssa.Value) bool {
	if v.Op == ssa.If {
		return c.copyIf(v)
	}
	if !c.kernel.narrow.operations[v] {
		return false
	}
	args := make([]*ssa.Value, len(v.Args))
	for i, arg := range v.Args {
		args[i] = c.low(arg)
	}
	switch {
	case v.Op == ssa.For:
		c.copyFor(v, ssa.Counter{Start: args[0], Limit: args[1], Step: args[2]})
	case v.Op.IsComparison():
		c.Set(v, c.Op(v.Op, args...))
	case keepsLowHalf(v):
		c.Copy(v)
		c.lows[v] = c.Op(v.Op, args...)
		c.noteFitting(v)
	case v.Op.IsDivision():
		c.setFitting(v, c.divide(v, args[0], args[1]))
	case v.Op == ssa.ShiftRightSigned && v.Args[1].Is(63):
		c.setFitting(v, c.Op(v.Op, args[0], c.Like(args[0], 31)))
	default:
		c.setFitting(v, c.Op(v.Op, args...))
	}
	return true
}

// setFitting gives the copy of a value that is known to fit.
func (c *fitter) setFitting(v, low *ssa.Value) {
	c.lows[v] = ssa.Within(low, v.Range)
	c.Set(v, c.To(ssa.I64, ssa.Extend, low))
}

// noteFitting passes a value's range on to its low half, if that is all of it.
func (c *fitter) noteFitting(v *ssa.Value) {
	if slices.Contains(c.kernel.narrow.fitting, v) {
		c.setFitting(v, c.low(v))
	}
}

func (c *fitter) copyFor(v *ssa.Value, rounds ssa.Counter) {
	body := v.Blocks[0]
	loop := c.For(ssa.ForKind(v.Aux), rounds, c.GetAll(v.Args[3:]), func(counter *ssa.Value, values []*ssa.Value) []*ssa.Value {
		c.setFitting(body.Params[0], counter)
		c.SetAll(body.Params[1:], values)
		return c.Block(body)
	})
	c.SetAll(v.Results, loop.Results)
}

// copyIf has each side yield the low halves of its results too.
func (c *fitter) copyIf(v *ssa.Value) bool {
	if !slices.ContainsFunc(v.Results, func(result *ssa.Value) bool { return c.kernel.narrow.operations[result] }) {
		return false
	}
	side := func(block *ssa.Block) func() []*ssa.Value {
		return func() []*ssa.Value {
			yields := c.Block(block)
			for _, y := range block.Yields {
				yields = append(yields, c.low(y))
			}
			return yields
		}
	}
	results := c.If(c.Get(v.Args[0]), side(v.Blocks[0]), side(v.Blocks[1]))
	for i, result := range v.Results {
		c.Set(result, results[i])
		c.lows[result] = results[len(v.Results)+i]
	}
	return true
}

// divide builds a quotient or a remainder on I32, by a multiplication if the launch gives the divisor's reciprocal.
func (c *fitter) divide(v, x, y *ssa.Value) *ssa.Value {
	number := slices.Index(c.kernel.narrow.divisors, v.Args[1])
	if number < 0 {
		return c.Op(v.Op, x, y)
	}
	word := c.Input(ssa.Source{Kind: ssa.Reciprocal, Arg: number}, ssa.I64, ssa.Range{Hi: 63<<32 - 1})
	multiplier := c.To(ssa.I64, ssa.ExtendUnsigned, c.To(ssa.I32, ssa.Truncate, word))
	shift := c.Op(ssa.ShiftRight, word, c.Like(word, 32))

	isNegative := c.Bool(false)
	if v.Args[0].Range.Lo < 0 {
		isNegative = c.Op(ssa.Less, x, c.Like(x, 0))
	}
	withSign := func(n *ssa.Value) *ssa.Value { return c.Op(ssa.Select, isNegative, c.Op(ssa.Sub, c.Like(n, 0), n), n) }
	product := c.Op(ssa.Mul, c.To(ssa.I64, ssa.ExtendUnsigned, withSign(x)), multiplier)
	quotient := withSign(c.To(ssa.I32, ssa.Truncate, c.Op(ssa.ShiftRight, product, shift)))
	if v.Op == ssa.Div {
		return quotient
	}
	return c.Op(ssa.Sub, x, c.Op(ssa.Mul, quotient, y))
}
