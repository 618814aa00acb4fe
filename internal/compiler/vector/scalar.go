package vector

import (
	"math/bits"

	"github.com/accel/accel/internal/compiler/ssa"
)

// scalarOp copies an operation without effects, on scalars that are in the ranges of the source's operands.
func (v *vectoriser) scalarOp(from *ssa.Value, args []*ssa.Value) *ssa.Value {
	if !from.Op.IsDivision() || from.Type.IsFloat() {
		return ssa.Within(v.To(from.Type, from.Op, args...), from.Range)
	}
	x, y := args[0], args[1]
	if from.Op == ssa.DivUnsigned || from.Op == ssa.RemUnsigned {
		return v.fromQuotient(from.Op, x, y, v.Op(ssa.DivUnsigned, x, y))
	}
	return ssa.Within(v.fromQuotient(from.Op, x, y, v.quotient(x, y)), from.Range)
}

// fromQuotient finishes a division, so that a quotient and a remainder share one.
func (v *vectoriser) fromQuotient(op ssa.Op, x, y, quotient *ssa.Value) *ssa.Value {
	if op == ssa.Div || op == ssa.DivUnsigned {
		return quotient
	}
	return v.Op(ssa.Sub, x, v.Op(ssa.Mul, quotient, y))
}

// quotient divides signed scalars, by multiplying if the divisor is a constant and the dividend is small.
func (v *vectoriser) quotient(x, y *ssa.Value) *ssa.Value {
	if !y.IsConst() || y.Int() < 1 || !y.Range.In(ssa.SmallRange) || !x.Range.In(ssa.SmallRange) {
		return v.Op(ssa.Div, x, y)
	}
	// The reciprocal is rounded up, with as many more bits as the divisor has, which is exact for 31 bits.
	shift := int64(31 + bits.Len64(y.Aux-1))
	reciprocal := (1<<shift + y.Int() - 1) / y.Int()
	wide := x
	if x.Type == ssa.I32 {
		wide = v.To(ssa.I64, ssa.Extend, x)
	}
	q := v.Op(ssa.ShiftRight, v.Op(ssa.Mul, wide, v.Like(wide, reciprocal)), v.Like(wide, shift))
	if x.Type == ssa.I32 {
		return v.To(ssa.I32, ssa.Truncate, q)
	}
	return q
}

// atomic builds one on scalars, and returns the old element. One thread runs a whole group, so an array that is not
// global needs only plain operations.
func (v *vectoriser) atomic(op ssa.AtomicOp, array *ssa.Array, args []*ssa.Value) *ssa.Value {
	index, value := args[0], args[1]
	updated := func(old *ssa.Value) *ssa.Value {
		switch op {
		case ssa.AtomicAdd:
			return v.Op(ssa.Add, old, value)
		case ssa.AtomicMin:
			return v.Op(ssa.Min, old, value)
		case ssa.AtomicMax:
			return v.Op(ssa.Max, old, value)
		case ssa.AtomicCompareExchange:
			return v.Op(ssa.Select, v.Op(ssa.Equal, old, args[2]), value, old)
		}
		return value
	}
	switch {
	case array.Space != ssa.Global:
		old := v.Load(array, index)
		v.Store(array, index, updated(old))
		return old
	case value.Type.IsInteger() && op != ssa.AtomicMin && op != ssa.AtomicMax:
		return v.Atomic(op, array, args...)
	}
	words, toWord, fromWord := array, updated, func(word *ssa.Value) *ssa.Value { return word }
	if value.Type.IsFloat() {
		words = new(*array)
		words.Storage = [...]ssa.Storage{ssa.F32: ssa.StoredI32, ssa.F64: ssa.StoredI64}[value.Type]
		fromWord = func(word *ssa.Value) *ssa.Value { return v.To(value.Type, ssa.Bitcast, word) }
		toWord = func(old *ssa.Value) *ssa.Value { return v.To(old.Type, ssa.Bitcast, updated(fromWord(old))) }
	}
	if op == ssa.AtomicAdd {
		return fromWord(v.retry(words, index, toWord))
	}
	// An extreme soon stops changing, and reading it does not take its cache line from the other cores.
	seen := v.Load(words, index)
	return fromWord(v.If(v.Op(ssa.Equal, toWord(seen), seen), func() []*ssa.Value { return []*ssa.Value{seen} }, func() []*ssa.Value {
		return []*ssa.Value{v.retry(words, index, toWord)}
	})[0])
}

// retry updates an integer by compare-and-exchange until no other thread comes between, and returns what it was.
func (v *vectoriser) retry(array *ssa.Array, index *ssa.Value, updated func(old *ssa.Value) *ssa.Value) *ssa.Value {
	var seen *ssa.Value
	loop := v.Loop([]*ssa.Value{v.Load(array, index)}, func(values []*ssa.Value) *ssa.Value {
		guess := values[0]
		seen = v.Atomic(ssa.AtomicCompareExchange, array, index, updated(guess), guess)
		return v.Op(ssa.Not, v.Op(ssa.Equal, seen, guess))
	}, func() []*ssa.Value { return []*ssa.Value{seen} })
	loop.Rounds = 1
	return loop.Results[0]
}
