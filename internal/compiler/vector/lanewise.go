package vector

import (
	"github.com/accel/accel/internal/compiler/ssa"
)

// lanewise copies the body of one loop with its rounds as lanes. The copy of a value is a vector if its shape varies,
// and otherwise lane 0's value.
//
// Code runs under a mask, a vector of Bool. Wherever something has an effect or reads memory, the mask has at least
// one lane, so what is uniform needs no mask. Inactive lanes compute anything, but touch no memory and fail no check.
type lanewise struct {
	*vectoriser
	shapes
	loop     *ssa.Value
	reducers []ssa.Op // of the loop's carried values

	mask        *ssa.Value
	interleaved map[*ssa.Array]*ssa.Array // for an item's own array, that of all the lanes
}

// accumulators returns the vectors from which the loop's carried values start.
func (l *lanewise) accumulators(initial []*ssa.Value) []*ssa.Value {
	accumulators := make([]*ssa.Value, len(initial))
	for i, x := range initial {
		accumulators[i] = l.Op(ssa.Splat, x)
		if l.countsEachTerm(i) {
			isFirst := l.Op(ssa.Equal, l.Iota(ssa.I32), l.Const(ssa.I32, true, 0))
			accumulators[i] = l.Op(ssa.Select, isFirst, accumulators[i], l.identity(i, accumulators[i]))
		}
	}
	return accumulators
}

// countsEachTerm reports whether a carried value would change if its start were taken in twice.
func (l *lanewise) countsEachTerm(carried int) bool {
	return l.reducers[carried] == ssa.Add || l.reducers[carried] == ssa.Xor || l.reducers[carried] == ssa.Mul
}

// identity returns a vector of what leaves such a carried value as it is.
func (l *lanewise) identity(carried int, like *ssa.Value) *ssa.Value {
	switch isProduct := l.reducers[carried] == ssa.Mul; {
	case isProduct && like.Type.IsFloat():
		return l.Op(ssa.Splat, l.Float(like.Type, 1))
	case isProduct:
		return l.Like(like, 1)
	}
	return l.Like(like, 0)
}

// changesRounding reports whether the loop reassociates. It is then vectorised whatever that costs, so that its result
// does not follow from a guess.
func (l *lanewise) changesRounding() bool {
	for i, param := range l.loop.Blocks[0].Params[1:] {
		if param.Type.IsFloat() && l.countsEachTerm(i) {
			return true
		}
	}
	return false
}

// vectorLoop builds the loop for a vector at a time. Unless the rounds fill whole vectors, left must say how many
// there are from a vector's first. Its results are vectors, yet to be reduced.
func (l *lanewise) vectorLoop(start, limit *ssa.Value, accumulators []*ssa.Value, left func(first *ssa.Value) *ssa.Value) *ssa.Value {
	body := l.loop.Blocks[0]
	rounds := ssa.Counter{Start: start, Limit: limit, Step: l.Like(start, l.lanes)}
	return l.For(ssa.Sequence, rounds, accumulators, func(first *ssa.Value, values []*ssa.Value) []*ssa.Value {
		l.Set(body.Params[0], ssa.Within(first, body.Params[0].Range))
		l.SetAll(body.Params[1:], values)
		mask := l.allLanes()
		if left != nil {
			mask = l.Op(ssa.Less, l.Iota(ssa.I32), l.Op(ssa.Splat, l.narrow(left(first))))
		}
		l.under(mask, body)
		return l.blend(mask, l.vectors(body.Yields), values)
	})
}

func (l *lanewise) reduce(accumulators []*ssa.Value) []*ssa.Value {
	results := make([]*ssa.Value, len(accumulators))
	for i, x := range accumulators {
		results[i] = l.Reduce(l.reducers[i], x)
	}
	return results
}

func (l *lanewise) allLanes() *ssa.Value { return l.Const(ssa.Bool, true, 1) }

func (l *lanewise) isUnmasked() bool { return l.mask.Is(1) }

func (l *lanewise) any(mask *ssa.Value) *ssa.Value {
	return l.Op(ssa.Not, l.Op(ssa.Equal, l.To(ssa.I32, ssa.LaneBits, mask), l.Int(ssa.I32, 0)))
}

func (l *lanewise) all(mask *ssa.Value) *ssa.Value {
	return l.Op(ssa.Equal, l.To(ssa.I32, ssa.LaneBits, mask), l.Int(ssa.I32, 1<<l.lanes-1))
}

// failing returns the active lanes in which a condition does not hold.
func (l *lanewise) failing(condition *ssa.Value) *ssa.Value {
	return l.Op(ssa.And, l.mask, l.Op(ssa.Not, condition))
}

// under copies a block under a mask.
func (l *lanewise) under(mask *ssa.Value, block *ssa.Block) {
	outer := l.mask
	l.mask = mask
	for _, from := range block.Values {
		l.operation(from)
	}
	l.mask = outer
}

func (l *lanewise) operation(from *ssa.Value) {
	switch from.Op {
	case ssa.If:
		l.branch(from)
	case ssa.For, ssa.Loop:
		l.innerLoop(from)
	case ssa.Check:
		l.check(from)
	case ssa.Clear:
		l.clear(from.Array)
	case ssa.Load:
		l.Set(from, l.load(from))
	case ssa.Store:
		l.store(from)
	case ssa.Atomic:
		l.Set(from, l.atomicInLanes(from))
	default:
		l.Set(from, l.pure(from))
	}
}

func (l *lanewise) pure(from *ssa.Value) *ssa.Value {
	switch s := l.of(from); {
	case s == uniform:
		return l.scalarOp(from, l.GetAll(from.Args))
	case !s.varies: // lane 0 may be inactive, and so outside the range
		return l.To(from.Type, from.Op, l.GetAll(from.Args)...)
	}
	return l.vectorOp(from)
}

// vector returns all the lanes of a value. An I64 whose active lanes fit an I32 is given as an extended one, so that
// its users can take the narrow form.
func (l *lanewise) vector(from *ssa.Value) *ssa.Value {
	x := l.spread(l.Get(from), l.of(from))
	if x.Type == ssa.I64 && !l.of(from).varies && from.Range.In(ssa.Int32Range) {
		return l.To(ssa.I64, ssa.Extend, l.To(ssa.I32, ssa.Truncate, x))
	}
	return x
}

// spread returns all the lanes of a copy that has a shape.
func (l *lanewise) spread(x *ssa.Value, s shape) *ssa.Value {
	if x.Vector {
		return x
	}
	x = l.Op(ssa.Splat, x)
	if s == uniform {
		return x
	}
	return l.Op(ssa.Add, x, l.Op(ssa.Mul, l.Iota(x.Type), l.Like(x, s.stride)))
}

func (l *lanewise) vectors(from []*ssa.Value) []*ssa.Value {
	vectors := make([]*ssa.Value, len(from))
	for i, v := range from {
		vectors[i] = l.vector(v)
	}
	return vectors
}

// shapedAs returns the copies of values in the forms that those of others have.
func (l *lanewise) shapedAs(values, others []*ssa.Value) []*ssa.Value {
	copies := l.GetAll(values)
	for i, other := range others {
		if l.of(other).varies {
			copies[i] = l.vector(values[i])
		}
	}
	return copies
}

// undefined returns a vector for each value, of any contents.
func (l *lanewise) undefined(like []*ssa.Value) []*ssa.Value {
	vectors := make([]*ssa.Value, len(like))
	for i, v := range like {
		vectors[i] = l.Undef(v.Type, true)
	}
	return vectors
}

// rarely builds what seldom runs, out of the usual path.
func (l *lanewise) rarely(condition *ssa.Value, build func()) {
	l.If(condition, func() []*ssa.Value {
		l.MarkCold()
		build()
		return nil
	}, nil)
}

// usually returns what fast gives if a condition holds, as it nearly always does, and otherwise what slow gives.
func (l *lanewise) usually(condition *ssa.Value, fast, slow func() *ssa.Value) *ssa.Value {
	return l.If(l.Op(ssa.Not, condition), func() []*ssa.Value {
		l.MarkCold()
		return []*ssa.Value{slow()}
	}, func() []*ssa.Value { return []*ssa.Value{fast()} })[0]
}
