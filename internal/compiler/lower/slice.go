package lower

import (
	"slices"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

// checkBound faults unless a slice's bound is from 0 to most, which is not negative.
func (l *lowerer) checkBound(e *ir.Expr, bound, most *ssa.Value) {
	size := l.Op(ssa.Add, l.natural(most), l.Like(most, 1))
	l.Check(l.faultOf(fault.Slice, e), l.Op(ssa.LessUnsigned, bound, size), bound, size)
}

// natural returns a length or a capacity, which is known not to be negative, as a value whose range says so.
func (l *lowerer) natural(n *ssa.Value) *ssa.Value {
	if n.Range.Lo < 0 {
		n = l.Op(ssa.Max, n, l.Like(n, 0))
	}
	if n.Range.Hi > counts.Hi {
		n = l.Op(ssa.Min, n, l.Like(n, counts.Hi))
	}
	return n
}

// sliceLen is [ir.SliceLen]. The length of x[i*n:(i+1)*n] comes out as n, and so is the same for every item.
func (l *lowerer) sliceLen(e *ir.Expr, low, high *ssa.Value) *ssa.Value {
	length := l.difference(high, low)
	if length == nil {
		length = l.Op(ssa.Sub, high, low)
	}
	if length.Range.Lo < 0 || low.Range.Lo < 0 {
		l.checkBound(e, low, high)
	}
	return l.natural(length)
}

// term is a product of values and a number.
type term struct {
	factors     []*ssa.Value // by ID
	coefficient int64
}

// difference returns x-y if all but a constant and one product cancel, and otherwise nil.
func (l *lowerer) difference(x, y *ssa.Value) *ssa.Value {
	const depth = 4
	var products int
	sum := l.Like(x, 0)
	for _, t := range collect(slices.Concat(expand(x, 1, depth), expand(y, -1, depth))) {
		product := l.Like(x, t.coefficient)
		for _, factor := range t.factors {
			product = l.Op(ssa.Mul, product, factor)
		}
		sum = l.Op(ssa.Add, sum, product)
		products += min(len(t.factors), 1)
	}
	if products > 1 {
		return nil
	}
	return sum
}

// expand multiplies out a multiple of v, through so many levels of its operations.
func expand(v *ssa.Value, times int64, depth int) []term {
	switch {
	case v.IsConst():
		return []term{{coefficient: times * v.Int()}}
	case depth == 0:
	case v.Op == ssa.Add:
		return slices.Concat(expand(v.Args[0], times, depth-1), expand(v.Args[1], times, depth-1))
	case v.Op == ssa.Sub:
		return slices.Concat(expand(v.Args[0], times, depth-1), expand(v.Args[1], -times, depth-1))
	case v.Op == ssa.ShiftLeft && v.Args[1].IsConst() && v.Args[1].Aux < 64:
		return expand(v.Args[0], times<<v.Args[1].Aux, depth-1)
	case v.Op == ssa.Mul:
		var products []term
		right := expand(v.Args[1], 1, depth-1)
		for _, a := range expand(v.Args[0], times, depth-1) {
			for _, b := range right {
				factors := slices.SortedFunc(slices.Values(slices.Concat(a.factors, b.factors)), func(x, y *ssa.Value) int { return x.ID - y.ID })
				products = append(products, term{factors, a.coefficient * b.coefficient})
			}
		}
		return products
	}
	return []term{{[]*ssa.Value{v}, times}}
}

// collect adds up like terms, and drops those that cancel.
func collect(terms []term) (sums []term) {
	for _, t := range terms {
		if i := slices.IndexFunc(sums, func(sum term) bool { return slices.Equal(sum.factors, t.factors) }); i >= 0 {
			sums[i].coefficient += t.coefficient
		} else {
			sums = append(sums, t)
		}
	}
	return slices.DeleteFunc(sums, func(t term) bool { return t.coefficient == 0 })
}
