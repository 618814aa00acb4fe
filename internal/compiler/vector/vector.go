// Package vector prepares a lowered kernel for a CPU with vector registers. Items become lanes, under masks. Where
// that would mostly gather, an item's own inner loops are vectorised if that keeps their results, and the rest stays
// scalar.
//
// What it returns has only scalar conditions and plain For loops, and just the vector operations that its target has.
// Gathers are of 32 or 64 bits. There is no scatter, and a vector is never divided as integers. Atomics are on global
// arrays, and are an integer addition, an exchange or a compare-and-exchange.
package vector

import "github.com/accel/accel/internal/compiler/ssa"

// Vectorise returns fn for a target.
func Vectorise(fn *ssa.Func, target ssa.Target) *ssa.Func {
	m := machine{int64(target.Lanes), target.Predicated}
	fn = hoistChecks(splitRuns(m.unrollShortLoops(interchange(fn))))
	v := &vectoriser{Copier: ssa.NewCopier(fn, target.Lanes), machine: m, uses: fn.Uses()}
	v.Rewrite = v.rewrite
	v.Block(fn.Body)
	fn = v.Finish()
	fn.Sink()
	fn.Cycles = v.roundCycles
	m.chargeLoops(fn.Body)
	return fn
}

// vectoriser copies scalar code, and tries each loop whose rounds may run side by side as vectors.
type vectoriser struct {
	*ssa.Copier
	machine
	uses []int // of the source's values

	roundCycles float64 // for a round of the last loop to be built, which in the end is the outermost
}

func (v *vectoriser) rewrite(from *ssa.Value) bool {
	switch {
	case from.Op == ssa.For:
		v.loop(from)
	case from.Op == ssa.Atomic:
		v.Set(from, v.atomic(ssa.AtomicOp(from.Aux), from.Array, v.GetAll(from.Args)))
	case from.Op.IsDivision() && from.Type.IsInteger():
		v.Set(from, v.scalarOp(from, v.GetAll(from.Args)))
	default:
		return false
	}
	return true
}

// loop builds a For as scalar code and, if it can, as vectors, and keeps the cheaper.
func (v *vectoriser) loop(from *ssa.Value) {
	args := v.GetAll(from.Args)
	rounds, initial := ssa.Counter{Start: args[0], Limit: args[1], Step: args[2]}, args[3:]
	scalar := v.CopyFor(from, rounds, initial)
	scalar.Aux = uint64(ssa.Sequence)
	v.SetAll(from.Results, scalar.Results)
	scalarCost := v.costOfRound(scalar)
	v.roundCycles = scalarCost

	shapes, reducers, ok := v.analyse(from)
	if !ok {
		return
	}
	v.Remove(scalar)
	l := &lanewise{vectoriser: v, shapes: shapes, loop: from, reducers: reducers}
	whole := ssa.Counter{Start: rounds.Start, Limit: v.endOfRuns(rounds, v.lanes), Step: v.Like(rounds.Start, v.lanes)}
	accumulators := l.accumulators(initial)
	vectors := l.wholeVectors(whole, accumulators)
	if ssa.ForKind(from.Aux) == ssa.Sequence {
		vectors.Rounds = usualRounds / float32(v.lanes)
	}
	v.roundCycles = min(v.costOfRound(vectors)/float64(v.lanes), scalarCost)
	if v.roundCycles == scalarCost {
		v.Remove(vectors)
		v.Append(scalar)
		return
	}

	accumulated := vectors.Results
	if trips, known := whole.Trips(); v.isLight(vectors) && (!known || trips >= unrolling) {
		v.Remove(vectors)
		accumulated = l.unrolledVectors(whole, accumulators, vectors.Rounds)
	}
	if whole.Limit == rounds.Limit {
		v.SetAll(from.Results, l.reduce(accumulated))
		return
	}
	leftOver := float64(v.lanes / 2) // on average
	if trips, known := rounds.Trips(); known {
		leftOver = float64(trips % v.lanes)
	}
	masked := l.partialVector(whole.Limit, rounds.Limit, accumulated)
	if v.costOfRound(masked) < leftOver*scalarCost {
		v.SetAll(from.Results, l.reduce(masked.Results))
		return
	}
	v.Remove(masked)
	results := l.reduce(accumulated)
	scalar.Args[0] = whole.Limit
	brief(scalar, float32(v.lanes/2))
	copy(scalar.Args[3:], results)
	v.Append(scalar)
}

// endOfRuns returns where the rounds that fill whole runs of a length end. That is a power of two.
func (v *vectoriser) endOfRuns(rounds ssa.Counter, length int64) *ssa.Value {
	count := v.Op(ssa.Sub, v.Op(ssa.Max, rounds.Limit, rounds.Start), rounds.Start)
	return v.Op(ssa.Add, rounds.Start, v.Op(ssa.And, count, v.Like(count, -length)))
}

// fewestRounds is how many a loop must have to be worth a vector.
const fewestRounds = 4

// analyse reports whether a loop's rounds may become lanes. If so it returns how each value varies among them, and the
// operation by which each carried value is reduced.
func (v *vectoriser) analyse(loop *ssa.Value) (_ shapes, reducers []ssa.Op, ok bool) {
	switch trips, known := ssa.CounterOf(loop).Trips(); {
	case known && trips < fewestRounds:
		return nil, nil, false
	case ssa.ForKind(loop.Aux) == ssa.Groups:
		return nil, nil, false
	case ssa.ForKind(loop.Aux) != ssa.Sequence:
		return shapesOf(loop, v.From.Values), nil, true
	}
	reducers, ok = reductionsOf(loop, v.uses)
	if !ok || !loop.Args[2].Is(1) || !isInnermost(loop.Blocks[0]) {
		return nil, nil, false
	}
	s := shapesOf(loop, v.From.Values)
	return s, reducers, hasIndependentRounds(loop.Blocks[0], s)
}
