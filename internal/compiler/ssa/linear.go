package ssa

// Linear is an integer as a constant plus multiples of some values. Like the integer, it wraps.
type Linear struct {
	Terms    []Term // by the IDs of their values; none has the factor 0
	Constant int64
}

// Term is a multiple of a value.
type Term struct {
	Value  *Value
	Factor int64
}

// LinearOf takes apart the sums, and the products with constants, that an integer is made of.
func LinearOf(v *Value) Linear {
	steps := 64 // a sum of shared sums could take any number
	return linearOf(v, &steps)
}

func linearOf(v *Value, steps *int) Linear {
	*steps--
	switch {
	case v.IsConst():
		return Linear{Constant: v.Int()}
	case *steps < 0:
	case v.Op == Add:
		return linearOf(v.Args[0], steps).Plus(1, linearOf(v.Args[1], steps))
	case v.Op == Sub:
		return linearOf(v.Args[0], steps).Plus(-1, linearOf(v.Args[1], steps))
	case v.Op == Mul && v.Args[1].IsConst():
		return Linear{}.Plus(v.Args[1].Int(), linearOf(v.Args[0], steps))
	case v.Op == ShiftLeft && v.Args[1].IsConst() && v.Args[1].Aux < 31:
		return Linear{}.Plus(1<<v.Args[1].Aux, linearOf(v.Args[0], steps))
	}
	return Multiple(1, v)
}

// Multiple returns factor times v.
func Multiple(factor int64, v *Value) Linear { return Linear{Terms: []Term{{v, factor}}} }

// Plus returns x + factor·y.
func (x Linear) Plus(factor int64, y Linear) Linear {
	sum := Linear{Terms: x.Terms, Constant: x.Constant + factor*y.Constant}
	if len(y.Terms) == 0 {
		return sum
	}
	left := x.Terms
	sum.Terms = make([]Term, 0, len(left)+len(y.Terms))
	for _, term := range y.Terms {
		for len(left) > 0 && left[0].Value.ID < term.Value.ID {
			sum.Terms = append(sum.Terms, left[0])
			left = left[1:]
		}
		term.Factor *= factor
		if len(left) > 0 && left[0].Value == term.Value {
			term.Factor += left[0].Factor
			left = left[1:]
		}
		if term.Factor != 0 {
			sum.Terms = append(sum.Terms, term)
		}
	}
	sum.Terms = append(sum.Terms, left...)
	return sum
}

// FactorOf returns that of a value, which is 0 if x lacks it.
func (x Linear) FactorOf(v *Value) int64 {
	for _, term := range x.Terms {
		if term.Value == v {
			return term.Factor
		}
	}
	return 0
}

// OffsetOf returns the small positive constant that an index adds to its first operand, or else 0.
func OffsetOf(index *Value) int64 {
	if index.Op != Add || !index.Args[1].IsConst() || index.Args[1].Aux >= 1<<20 {
		return 0
	}
	return index.Args[1].Int()
}
