// Package vector prepares a lowered kernel for a CPU with vector registers. Items become lanes, under masks. Where
// that would mostly gather, an item's own inner loops are vectorised if that keeps their results, and the rest stays
// scalar.
//
// What it returns has only scalar conditions and plain For loops, and just the vector operations that its target has.
// Only a predicated one permutes 64-bit elements or masks narrow ones. There is no scatter, and a vector is never divided as integers. Atomics are on global
// arrays, and are an integer addition, an exchange or a compare-and-exchange.
package vector

import "github.com/accel/accel/internal/compiler/ssa"

// Vectorise returns fn for a target.
func Vectorise(fn *ssa.Func, target ssa.Target) *ssa.Func {
	m := machine{
		lanes: int64(target.Lanes), registers: target.Registers, reassociates: target.Reassociates,
		predicated: target.Predicated, masksByLane: target.MasksByLane, convertsLongs: target.ConvertsLongs,
	}
	fn = splitRuns(m.unrollShortLoops(clipGuards(interchange(loadSigned(fn)))))
	fn = m.splitOrdered(hoistLoads(hoistChecks(fn)))
	v := &vectoriser{Copier: ssa.NewCopier(fn, target.Lanes), machine: m, uses: fn.Uses(), words: findWords(fn)}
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
	uses  []int                   // of the source's values
	words map[*ssa.Value]wordPart // by its loads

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
	wholeEnd, accumulators := v.endOfRuns(rounds, v.lanes), l.accumulators(initial)
	vectors := l.vectorLoop(rounds.Start, wholeEnd, accumulators, nil)
	if ssa.ForKind(from.Aux) == ssa.Sequence {
		vectors.Rounds = usualRounds / float32(v.lanes)
	}
	v.roundCycles = min(v.costOfRound(vectors)/float64(v.lanes), scalarCost)
	if v.roundCycles == scalarCost && !l.changesRounding() {
		v.Remove(vectors)
		v.Append(scalar)
		return
	}

	done, accumulators := l.mostRounds(rounds, vectors)
	if done == rounds.Limit {
		v.SetAll(from.Results, l.reduce(accumulators))
		return
	}
	leftOver := float64(v.lanes / 2) // on average
	if trips, known := rounds.Trips(); known {
		leftOver = float64(trips % v.lanes)
	}
	masked := brief(l.vectorLoop(done, rounds.Limit, accumulators, func(first *ssa.Value) *ssa.Value {
		if done == wholeEnd { // there is at most one round, so its mask may leave the loops around it
			first = done
		}
		return v.Op(ssa.Sub, rounds.Limit, first)
	}), 1)
	if done != wholeEnd || l.changesRounding() || v.costOfRound(masked) < leftOver*scalarCost {
		v.SetAll(from.Results, l.reduce(masked.Results))
		return
	}
	v.Remove(masked)
	scalar.Args[0] = done
	copy(scalar.Args[3:], l.reduce(accumulators))
	v.Append(brief(scalar, float32(leftOver)))
}

// mostRounds takes a loop that has just been built for whole vectors, and may put one for several at a time in its
// place or before it. It returns where those end, and their accumulators. Fewer vectors than that are left for a
// masked loop, if masks cost nothing, and otherwise less than one.
func (l *lanewise) mostRounds(rounds ssa.Counter, vectors *ssa.Value) (end *ssa.Value, accumulators []*ssa.Value) {
	whole := ssa.CounterOf(vectors)
	count, inTurns := l.strandsFor(vectors)
	for trips, known := whole.Trips(); known && count > trips; {
		count /= 2
	}
	if whole.Limit == whole.Start {
		l.Remove(vectors)
		return whole.Limit, vectors.Args[3:]
	}
	if count < 2 {
		return whole.Limit, vectors.Results
	}
	l.Remove(vectors)
	end = l.endOfRuns(rounds, count*l.lanes)
	several := ssa.Counter{Start: rounds.Start, Limit: end, Step: l.Like(end, count*l.lanes)}
	accumulators = l.severalVectors(several, vectors.Rounds/float32(count), vectors.Args[3:], inTurns)
	if end == whole.Limit || l.predicated {
		return end, accumulators
	}
	vectors.Args[0] = end
	copy(vectors.Args[3:], accumulators)
	return whole.Limit, l.Append(brief(vectors, float32(count)/2)).Results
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
	case ssa.ForKind(loop.Aux) == ssa.Groups, ssa.ForKind(loop.Aux) != ssa.Sequence && passesTerms(loop):
		return nil, nil, false
	case ssa.ForKind(loop.Aux) != ssa.Sequence:
		return shapesOf(loop, v.From.Values), nil, true
	}
	reducers, ok = v.reductionsOf(loop)
	if !ok || !loop.Args[2].Is(1) || !isInnermost(loop.Blocks[0]) {
		return nil, nil, false
	}
	s := shapesOf(loop, v.From.Values)
	return s, reducers, hasIndependentRounds(loop.Blocks[0], s)
}
