package fit

import (
	"math"
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// prover bounds the integers of one launch.
//
// The launch's numbers are constants to it, so most indices are linear in a few unknowns: the group, the item, counters,
// quotients and loaded values. Each unknown has a range, and facts relate them. It eliminates them one by one, the latest
// first. It proves only what holds, but not all that does.
type prover struct {
	kernel *Kernel

	// forms has the values that have been looked at, each exactly, with no wrapping. In a form, a value stands for an
	// unknown of its own, of which it is a multiple.
	forms  map[*ssa.Value]ssa.Linear
	ranges map[*ssa.Value]ssa.Range // of the unknowns
	facts  map[*ssa.Value][]*fact   // by unknown

	// What has been added to forms and facts, in order, so that a scope can take it back.
	formed, told []*ssa.Value

	sure map[claim]bool // what has been asked since the facts last changed

	// With no steps left it proves only what is plain, so that no kernel makes a launch wait long.
	steps    int // of the whole proof
	searches int // of the present search
}

// claim says that a condition has a value.
type claim struct {
	condition *ssa.Value
	value     bool
}

// fact says that a form is at most 0.
type fact struct {
	ssa.Linear
	isInUse bool
}

// huge is beyond every number that the prover computes with. A bound of that size stands for none.
const huge = 1 << 61

func newProver(k *Kernel, inputs []uint64) *prover {
	p := &prover{
		kernel: k, steps: 1<<12 + 16*len(k.steers), sure: map[claim]bool{},
		forms: map[*ssa.Value]ssa.Linear{}, ranges: map[*ssa.Value]ssa.Range{}, facts: map[*ssa.Value][]*fact{},
	}
	for i, v := range k.inputs {
		n := int64(inputs[i])
		switch v.Type {
		case ssa.I32:
			n = int64(int32(n))
		case ssa.Bool:
			n = min(n&0xff, 1)
		}
		p.forms[v] = constant(n)
	}
	return p
}

func constant(n int64) ssa.Linear { return ssa.Linear{Constant: n} }

// step reports whether there is one left, and takes it.
func (p *prover) step() bool {
	p.steps--
	return p.steps >= 0
}

// scope takes back all that is learnt while it runs.
func (p *prover) scope(run func()) {
	formed, told := len(p.formed), len(p.told)
	run()
	for _, v := range p.formed[formed:] {
		delete(p.forms, v)
	}
	for _, v := range p.told[told:] {
		p.facts[v] = p.facts[v][:len(p.facts[v])-1]
	}
	p.formed, p.told = p.formed[:formed], p.told[:told]
	clear(p.sure)
}

// sum returns x + factor·y, or false if one of its numbers would be huge.
func sum(x ssa.Linear, factor int64, y ssa.Linear) (ssa.Linear, bool) {
	if largestOf(x)+math.Abs(float64(factor))*largestOf(y) >= huge {
		return ssa.Linear{}, false
	}
	return x.Plus(factor, y), true
}

func largestOf(x ssa.Linear) float64 {
	largest := math.Abs(float64(x.Constant))
	for _, term := range x.Terms {
		largest = max(largest, math.Abs(float64(term.Factor)))
	}
	return largest
}

// commonFactor returns the greatest that divides n and the factors of x.
func commonFactor(n int64, x ssa.Linear) int64 {
	for _, term := range x.Terms {
		n = gcd(n, term.Factor)
	}
	return max(n, -n)
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// over divides the factors of x exactly, and rounds its constant up.
func over(x ssa.Linear, divisor int64) ssa.Linear {
	quotient := ssa.Linear{Terms: slices.Clone(x.Terms), Constant: -floorDiv(-x.Constant, divisor)}
	for i := range quotient.Terms {
		quotient.Terms[i].Factor /= divisor
	}
	return quotient
}

func floorDiv(n, divisor int64) int64 {
	if n%divisor < 0 {
		return n/divisor - 1
	}
	return n / divisor
}

// tell notes that x - y is at most n. The fact is used to eliminate one unknown, or any of its own if that is nil.
func (p *prover) tell(x, y ssa.Linear, n int64, unknown *ssa.Value) {
	difference, ok := sum(x, -1, y)
	if !ok || len(difference.Terms) == 0 {
		return
	}
	difference.Constant -= n
	if unknown == nil {
		clear(p.sure)
	}
	f := &fact{Linear: over(difference, commonFactor(0, difference))}
	for _, term := range f.Terms {
		if unknown == nil || unknown == term.Value {
			p.facts[term.Value] = append(p.facts[term.Value], f)
			p.told = append(p.told, term.Value)
		}
	}
}

// upperOf returns a bound of a term, from the range of its unknown.
func (p *prover) upperOf(term ssa.Term) int64 {
	end := p.ranges[term.Value].Hi
	if term.Factor < 0 {
		end = p.ranges[term.Value].Lo
	}
	if math.Abs(float64(term.Factor)*float64(end)) >= huge {
		return huge
	}
	return term.Factor * end
}

// search returns a bound of x. It looks no further once it has one that is low enough.
func (p *prover) search(x ssa.Linear, enough int64) int64 {
	best := x.Constant
	for _, term := range x.Terms {
		bound := p.upperOf(term)
		if best += bound; bound == huge || best >= huge || best <= -huge {
			best = huge
			break
		}
	}
	if best <= enough || len(x.Terms) == 0 || p.searches == 0 || !p.step() {
		return best
	}
	p.searches--
	last := x.Terms[len(x.Terms)-1]
	for _, f := range slices.Backward(p.facts[last.Value]) {
		factor := f.FactorOf(last.Value)
		if f.isInUse || factor > 0 != (last.Factor > 0) || last.Factor%factor != 0 {
			continue
		}
		if rest, ok := sum(x, -last.Factor/factor, f.Linear); ok {
			f.isInUse = true
			best = min(best, p.search(rest, enough))
			f.isInUse = false
		}
		if best <= enough {
			return best
		}
	}
	if bound := p.upperOf(last); bound != huge && math.Abs(float64(x.Constant+bound)) < huge {
		best = min(best, p.search(ssa.Linear{Terms: x.Terms[:len(x.Terms)-1], Constant: x.Constant + bound}, enough))
	}
	return best
}

// upper returns a bound of sign·x, which is huge if it finds none.
func (p *prover) upper(sign int64, x ssa.Linear, enough int64) int64 {
	signed, ok := sum(ssa.Linear{}, sign, x)
	if !ok {
		return huge
	}
	p.searches = 200
	return p.search(signed, enough)
}

func (p *prover) isAtMost(x ssa.Linear, n int64) bool  { return p.upper(1, x, n) <= n }
func (p *prover) isAtLeast(x ssa.Linear, n int64) bool { return p.upper(-1, x, -n) <= -n }

// isWithin takes a range that may be wider than the prover's numbers.
func (p *prover) isWithin(x ssa.Linear, r ssa.Range) bool {
	return p.isAtMost(x, min(r.Hi, huge-1)) && p.isAtLeast(x, max(r.Lo, 1-huge))
}

// differsByAtMost reports whether x - y is at most n.
func (p *prover) differsByAtMost(x, y ssa.Linear, n int64) bool {
	difference, ok := sum(x, -1, y)
	return ok && p.isAtMost(difference, n)
}

// bounds returns the narrowest range that it finds for the form of a value.
func (p *prover) bounds(x ssa.Linear) ssa.Range {
	if len(x.Terms) == 0 {
		return ssa.Range{Lo: x.Constant, Hi: x.Constant}
	}
	r := ssa.Range{Lo: -p.upper(-1, x, -huge), Hi: p.upper(1, x, -huge)}
	if r.Lo <= -huge {
		r.Lo = math.MinInt64
	}
	if r.Hi >= huge {
		r.Hi = math.MaxInt64
	}
	r.Hi = max(r.Hi, r.Lo) // where the facts contradict each other, which no item reaches, any range will do
	return r
}
