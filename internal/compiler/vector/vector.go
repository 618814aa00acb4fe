// Package vector prepares a lowered kernel for a CPU with vector registers. Items become lanes, under masks. Where
// that would mostly gather, an item's own inner loops are vectorised if that keeps their results, and the rest stays
// scalar.
//
// What it returns has only scalar conditions and plain For loops, and just the vector operations that every such CPU
// has. Gathers and masked accesses are of 32 or 64 bits. There is no scatter, and a vector is never divided as
// integers or converted between I64 and a float. Atomics are on global arrays, and are an integer addition, an
// exchange or a compare-and-exchange.
package vector

import "github.com/accel/accel/internal/compiler/ssa"

// Vectorise returns fn for vectors of so many lanes, a power of two.
func Vectorise(fn *ssa.Func, lanes int) *ssa.Func {
	fn = hoistChecks(splitRuns(unrollShortLoops(interchange(fn), int64(lanes))))
	v := &vectoriser{Copier: ssa.NewCopier(fn, lanes), lanes: int64(lanes), uses: fn.Uses()}
	v.Rewrite = v.rewrite
	v.Block(fn.Body)
	fn = v.Finish()
	fn.Sink()
	fn.Cycles = v.cycles
	chargeLoops(fn.Body)
	return fn
}

// vectoriser copies scalar code, and tries each loop whose rounds may run side by side as vectors.
type vectoriser struct {
	*ssa.Copier
	lanes int64
	uses  []int // of the source's values

	cycles float64 // for a round of the last loop to be built, which in the end is the outermost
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
	scalarCost := costOfRound(scalar)
	v.cycles = scalarCost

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
	v.cycles = min(costOfRound(vectors)/float64(v.lanes), scalarCost)
	if v.cycles == scalarCost {
		v.Remove(vectors)
		v.Append(scalar)
		return
	}

	accumulated := vectors.Results
	if trips, known := whole.Trips(); isLight(vectors) && (!known || trips >= unrolling) {
		v.Remove(vectors)
		accumulated = l.unrolledVectors(whole, accumulators, vectors.Rounds)
	}
	results := l.reduce(accumulated)
	if whole.Limit == rounds.Limit {
		v.SetAll(from.Results, results)
		return
	}
	if len(results) == 0 {
		// What is left over is half a vector, on average.
		masked := l.partialVector(whole.Limit, rounds.Limit)
		if costOfRound(masked) < float64(v.lanes/2)*scalarCost {
			return
		}
		v.Remove(masked)
	}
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

// analyse reports whether a loop's rounds may become lanes. If so it returns how each value varies among them, and the
// operation by which each carried value is reduced.
func (v *vectoriser) analyse(loop *ssa.Value) (_ shapes, reducers []ssa.Op, ok bool) {
	switch trips, known := ssa.CounterOf(loop).Trips(); {
	case known && trips < v.lanes/2:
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
