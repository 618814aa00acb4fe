package fit

import (
	"math/bits"

	"github.com/accel/accel/internal/compiler/ssa"
)

// form returns an integer as a linear form that equals it wherever the present facts hold.
func (p *prover) form(v *ssa.Value) ssa.Linear {
	if v.IsConst() {
		return constant(v.Int())
	}
	x, ok := p.forms[v]
	if !ok {
		x = p.newForm(v)
		p.forms[v] = x
		p.formed = append(p.formed, v)
	}
	return x
}

// unknown returns the form of a value of which no more is known than a range, and that it is a multiple of a factor.
func (p *prover) unknown(v *ssa.Value, r ssa.Range, factor int64) ssa.Linear {
	r = ssa.Range{Lo: max(r.Lo, v.Range.Lo), Hi: min(r.Hi, v.Range.Hi)}
	if factor > 1 && r.In(ssa.Range{Lo: -huge, Hi: huge}) {
		r = ssa.Range{Lo: -floorDiv(-r.Lo, factor), Hi: floorDiv(r.Hi, factor)}
	} else {
		factor = 1
	}
	if r.Lo >= r.Hi {
		return constant(r.Lo * factor)
	}
	p.ranges[v] = r
	return ssa.Multiple(factor, v)
}

func (p *prover) newForm(v *ssa.Value) ssa.Linear {
	switch k := p.kernel; {
	case k.choiceOf(v) != nil:
		return p.choice(v, k.choiceOf(v))
	case k.isCounter(v):
		return p.counter(v, ssa.CounterOf(k.owners[v]))
	case v.Op < ssa.Add || !v.Op.IsPure() || !v.Args[0].Type.IsInteger():
		return p.unknown(v, v.Range, 1)
	}
	x, y := p.form(v.Args[0]), p.form(v.Args[len(v.Args)-1])
	if len(x.Terms)+len(y.Terms) == 0 {
		if n, ok := ssa.Evaluate(v.Op, v.Type, v.Args[0].Type, x.Constant, y.Constant); ok {
			return constant(n)
		}
	}
	if result, ok := p.linear(v, x, y); ok && (v.Op == ssa.Extend || p.isWithin(result, ssa.FullRange(v.Type))) {
		return result
	}
	if divisor, isQuotient := p.divisorOf(v, x, y); divisor > 0 {
		return p.division(v, x, divisor, isQuotient)
	}
	switch {
	case v.Op == ssa.Min || v.Op == ssa.Max:
		return p.extreme(v, x, y)
	case len(v.Args) == 1:
		return p.unknown(v, v.Range, 1)
	}
	return p.unknown(v, ssa.RangeOf(v.Op, v.Type, p.bounds(x), p.bounds(y)), 1)
}

// linear returns the result of an operation that is linear in these operands, as if it could not wrap.
func (p *prover) linear(v *ssa.Value, x, y ssa.Linear) (ssa.Linear, bool) {
	switch {
	case v.Op == ssa.Extend, v.Op == ssa.Truncate, v.Op == ssa.ExtendUnsigned && p.isAtLeast(x, 0):
		return x, true
	case v.Op == ssa.Add:
		return sum(x, 1, y)
	case v.Op == ssa.Sub:
		return sum(x, -1, y)
	case v.Op == ssa.Mul && len(x.Terms) == 0:
		return sum(ssa.Linear{}, x.Constant, y)
	case v.Op == ssa.Mul && len(y.Terms) == 0:
		return sum(ssa.Linear{}, y.Constant, x)
	case v.Op == ssa.ShiftLeft && len(y.Terms) == 0 && uint64(y.Constant) < 31:
		return sum(ssa.Linear{}, 1<<y.Constant, x)
	}
	return ssa.Linear{}, false
}

// divisorOf returns the constant by which an operation divides, rounding down, or 0 if it does no such thing.
func (p *prover) divisorOf(v *ssa.Value, x, y ssa.Linear) (divisor int64, isQuotient bool) {
	n := y.Constant
	isCount := n < int64(v.Type.Bits()-2)
	switch {
	case len(v.Args) != 2 || len(y.Terms) > 0 || n < 0 || n >= huge:
	case v.Op == ssa.And && bits.OnesCount64(uint64(n+1)) == 1:
		return n + 1, false
	case v.Op == ssa.ShiftRightSigned && isCount:
		return 1 << n, true
	case !p.isAtLeast(x, 0):
	case v.Op == ssa.ShiftRight && isCount:
		return 1 << n, true
	case v.Op.IsDivision():
		return n, v.Op == ssa.Div || v.Op == ssa.DivUnsigned
	}
	return 0, false
}

func (p *prover) division(v *ssa.Value, x ssa.Linear, divisor int64, isQuotient bool) ssa.Linear {
	r := p.bounds(x)
	quotients := ssa.Range{Lo: floorDiv(r.Lo, divisor), Hi: floorDiv(r.Hi, divisor)}
	factor := commonFactor(divisor, x)
	switch {
	case factor == divisor && isQuotient:
		quotient := over(x, divisor)
		quotient.Constant = floorDiv(x.Constant, divisor)
		return quotient
	case factor == divisor:
		return constant(x.Constant - floorDiv(x.Constant, divisor)*divisor)
	case !isQuotient:
		if rest, ok := sum(x, -divisor, constant(quotients.Lo)); ok && quotients.Lo == quotients.Hi {
			return rest
		}
		return p.unknown(v, ssa.Range{Hi: divisor - 1}, gcd(factor, x.Constant))
	}
	quotient := p.unknown(v, quotients, 1)
	if whole, ok := sum(ssa.Linear{}, divisor, quotient); ok {
		p.tell(whole, x, 0, v)
		p.tell(x, whole, divisor-1, v)
	}
	return quotient
}

// sharedFactor returns the greatest that divides every value of two forms.
func sharedFactor(x, y ssa.Linear) int64 {
	return gcd(commonFactor(x.Constant, x), commonFactor(y.Constant, y))
}

func (p *prover) extreme(v *ssa.Value, x, y ssa.Linear) ssa.Linear {
	least, greatest := x, y
	if !p.differsByAtMost(x, y, 0) {
		least, greatest = y, x
	}
	switch isOrdered := p.differsByAtMost(least, greatest, 0); {
	case isOrdered && v.Op == ssa.Min:
		return least
	case isOrdered:
		return greatest
	}
	result := p.unknown(v, ssa.RangeOf(v.Op, v.Type, p.bounds(x), p.bounds(y)), sharedFactor(x, y))
	for _, operand := range []ssa.Linear{x, y} {
		if v.Op == ssa.Min {
			p.tell(result, operand, 0, v)
		} else {
			p.tell(operand, result, 0, v)
		}
	}
	return result
}

// choice takes the condition and the two sides of a value.
func (p *prover) choice(v *ssa.Value, parts []*ssa.Value) ssa.Linear {
	condition := parts[0]
	switch {
	case p.isSure(condition, true):
		return p.form(parts[1])
	case p.isSure(condition, false):
		return p.form(parts[2])
	}
	sides := [2]ssa.Linear{p.form(parts[1]), p.form(parts[2])}
	var ranges [2]ssa.Range
	for i, side := range sides {
		p.scope(func() {
			p.assume(condition, i == 0)
			ranges[i] = p.bounds(side)
		})
	}
	either := ssa.Range{Lo: min(ranges[0].Lo, ranges[1].Lo), Hi: max(ranges[0].Hi, ranges[1].Hi)}
	return p.unknown(v, either, sharedFactor(sides[0], sides[1]))
}

// counter returns the start plus a step for each round so far, which is the unknown.
func (p *prover) counter(v *ssa.Value, rounds ssa.Counter) ssa.Linear {
	start, limit, steps := p.form(rounds.Start), p.form(rounds.Limit), p.bounds(p.form(rounds.Step))
	first, last := p.bounds(start).Lo, p.bounds(limit).Hi
	if first <= -huge || steps.Hi >= huge || last > min(ssa.FullRange(v.Type).Hi, huge)-steps.Hi { // it may wrap
		counter := p.unknown(v, v.Range, 1)
		p.tell(counter, limit, -1, v)
		return counter
	}
	step := int64(1)
	if steps.Lo == steps.Hi {
		step = max(steps.Lo, 1)
	}
	if last-first <= step {
		return start
	}
	p.ranges[v] = ssa.Range{Hi: (last - first - 1) / step}
	counter := start.Plus(step, ssa.Multiple(1, v))
	p.tell(counter, limit, -1, v)
	return counter
}
