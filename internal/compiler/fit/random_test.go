package fit

import (
	"math"
	"math/rand/v2"

	"github.com/accel/accel/internal/compiler/ssa"
)

// The arguments of a random kernel: some numbers, and then two arrays of I32, of which it reads one and writes the other.
const (
	numbers = 4
	source  = numbers
	result  = numbers + 1
)

// author writes a random kernel, whose indices are as often in range as not.
type author struct {
	*ssa.Builder
	*rand.Rand
	values []*ssa.Value // that are in scope
	arrays [2]*ssa.Array
}

func randomKernel(r *rand.Rand) *ssa.Func {
	a := &author{Builder: ssa.NewBuilder("random", 0), Rand: r}
	a.arrays = [2]*ssa.Array{{Storage: ssa.StoredI32, Arg: source, Constant: true}, {Storage: ssa.StoredI32, Arg: result}}
	for n := range numbers {
		a.values = append(a.values, a.Input(ssa.Source{Kind: ssa.ArgValue, Arg: n}, ssa.I64, ssa.Int64Range))
	}
	a.loop(ssa.Elements, a.size(ssa.Source{Kind: ssa.Begin}), a.size(ssa.Source{Kind: ssa.End}), a.number(1), 3)
	return a.Finish()
}

func (a *author) size(s ssa.Source) *ssa.Value { return a.Input(s, ssa.I64, ssa.Range{Hi: 1 << 59}) }

func (a *author) number(n int64) *ssa.Value { return a.Builder.Int(ssa.I64, n) }

func choose[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (a *author) expr(depth int) *ssa.Value {
	if depth == 0 {
		return choose(a.Rand, choose(a.Rand, a.values...), a.values[len(a.values)-1], a.number(choose[int64](a.Rand, -1, 1, 2, 3, 4, 7, 8)))
	}
	x, y := a.expr(depth-1), a.expr(a.IntN(depth))
	switch a.IntN(12) {
	case 0:
		return a.Op(ssa.Select, a.condition(depth-1), x, y)
	case 1:
		return a.Op(choose(a.Rand, ssa.ShiftLeft, ssa.ShiftRight, ssa.ShiftRightSigned), x, a.number(choose[int64](a.Rand, 1, 2, 29, 63)))
	case 2:
		narrow := a.Op(choose(a.Rand, ssa.Add, ssa.Mul, ssa.Div, ssa.RemUnsigned), a.To(ssa.I32, ssa.Truncate, x), a.To(ssa.I32, ssa.Truncate, y))
		return a.To(ssa.I64, choose(a.Rand, ssa.Extend, ssa.ExtendUnsigned), narrow)
	}
	return a.Op(choose(a.Rand, ssa.Add, ssa.Add, ssa.Add, ssa.Sub, ssa.Mul, ssa.Mul, ssa.Div, ssa.Rem, ssa.Min, ssa.Max, ssa.And, ssa.Xor, ssa.DivUnsigned), x, y)
}

func (a *author) condition(depth int) *ssa.Value {
	c := a.Op(choose(a.Rand, ssa.Less, ssa.Less, ssa.Less, ssa.Equal, ssa.LessUnsigned), a.expr(a.IntN(depth+1)), a.expr(a.IntN(depth+1)))
	switch a.IntN(6) {
	case 0:
		return a.Op(ssa.Not, c)
	case 1:
		return a.Op(choose(a.Rand, ssa.And, ssa.Or, ssa.Xor), c, a.condition(0))
	}
	return c
}

// block returns one of its values.
func (a *author) block(depth int) []*ssa.Value {
	defer func(inScope int) { a.values = a.values[:inScope] }(len(a.values))
	for range 1 + a.IntN(3) {
		a.statement(depth)
	}
	return []*ssa.Value{a.expr(1)}
}

func (a *author) loop(kind ssa.ForKind, start, limit, step *ssa.Value, depth int) {
	a.For(kind, ssa.Counter{Start: start, Limit: limit, Step: step}, nil, func(counter *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		a.values = append(a.values, counter)
		a.block(depth)
		a.values = a.values[:len(a.values)-1]
		return nil
	})
}

func (a *author) statement(depth int) {
	switch kind := a.IntN(8); {
	case kind == 0:
		a.values = append(a.values, a.expr(2))
	case kind > 4 || depth == 0:
		a.access()
	case kind == 1:
		step := choose(a.Rand, a.number(1), a.number(4), a.Op(ssa.Min, a.Op(ssa.Max, a.expr(0), a.number(1)), a.number(5)))
		a.loop(ssa.Sequence, a.expr(1), a.expr(1), step, depth-1)
	case kind == 2:
		limit, step, isRising := a.expr(1), a.expr(0), a.IntN(2) == 0
		var counter *ssa.Value
		a.Loop([]*ssa.Value{a.expr(1)}, func(values []*ssa.Value) *ssa.Value {
			counter = values[0]
			if isRising {
				return a.Op(ssa.Less, counter, limit)
			}
			return a.Op(ssa.Less, limit, counter)
		}, func() []*ssa.Value {
			a.values = append(a.values, counter)
			a.block(depth - 1)
			a.values = a.values[:len(a.values)-1]
			return []*ssa.Value{a.Op(choose(a.Rand, ssa.Add, ssa.Add, ssa.Div, ssa.Mul), counter, step)}
		})
	default:
		side := func() []*ssa.Value { return a.block(depth - 1) }
		a.values = append(a.values, a.If(a.condition(1), side, side)...)
	}
}

// access takes one element, or a few in a row.
func (a *author) access() {
	array, first, count := choose(a.Rand, a.arrays[:]...), a.expr(a.IntN(3)), choose[int64](a.Rand, 1, 1, 2, 4)
	first = a.Op(ssa.Mul, first, choose(a.Rand, a.number(count), a.number(1), a.values[0]))
	length := a.size(ssa.Source{Kind: ssa.ArgLen, Arg: array.Arg})
	for i := range count {
		index := a.Op(ssa.Add, first, a.number(i))
		a.Check(1, a.Op(ssa.LessUnsigned, index, length), index, length)
		if array.Constant {
			a.values = append(a.values, a.To(ssa.I64, ssa.Extend, a.Load(array, index)))
		} else {
			a.Store(array, index, a.To(ssa.I32, ssa.Truncate, a.expr(1)))
		}
	}
}

// randomLaunch returns the inputs of one.
func randomLaunch(r *rand.Rand) map[ssa.Source]int64 {
	inputs := map[ssa.Source]int64{{Kind: ssa.End}: 1 + r.Int64N(9)}
	for n := range numbers {
		rare := choose[int64](r, -3, math.MaxInt32, math.MinInt32, 1<<32+1, 1<<30, math.MaxInt64, math.MinInt64)
		inputs[ssa.Source{Kind: ssa.ArgValue, Arg: n}] = choose(r, r.Int64N(9), r.Int64N(9), r.Int64N(9), 4*r.Int64N(4), 4*r.Int64N(4), rare)
	}
	for _, n := range []int{source, result} {
		inputs[ssa.Source{Kind: ssa.ArgLen, Arg: n}] = choose(r, r.Int64N(12), r.Int64N(40), r.Int64N(200), math.MaxInt32)
		inputs[ssa.Source{Kind: ssa.ArgAddress, Arg: n}] = choose[int64](r, 0, 0, 0, 4, 8)
	}
	return inputs
}
