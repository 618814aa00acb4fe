package vector

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// strands copy the body of a loop for several whole vectors at once. Each has its own values, arrays and accumulators.
//
// A light body is copied for one after another, so that counting rounds takes less of its time. A heavy one is mostly
// a chain of operations that wait for each other, longer than the CPU looks ahead. So its copies take turns, an
// operation at a time, and share the inner loops and the branches that do not depend on the item.
type strands []*lanewise

// strandsFor returns how many suit a loop that has been built for one vector, and whether they should take turns.
func (m machine) strandsFor(vectors *ssa.Value) (count int64, inTurns bool) {
	const (
		lightCycles = 8
		mostValues  = 160 // beyond which the copies would take long to compile, and have work enough side by side
	)
	if m.costOfRound(vectors) <= lightCycles {
		return 4, false
	}
	values := 0
	vectors.Blocks[0].Walk(func(v *ssa.Value) {
		if !v.Block.Cold {
			values++
		}
	})
	room := m.registers / max(mostLive(vectors.Blocks[0]), 1)
	switch {
	case values > mostValues || room < 2:
		return 1, false
	case values > mostValues/2 || room < 4:
		return 2, true
	}
	return 4, true
}

// mostLive returns about how many vector registers a block needs at once for its own values.
func mostLive(block *ssa.Block) (most int) {
	live, count := map[*ssa.Value]bool{}, 0
	use := func(values []*ssa.Value) {
		for _, v := range values {
			if v.Vector && !block.Outside(v) && !live[v] {
				live[v] = true
				count += registersOf(v)
			}
		}
	}
	use(block.Yields)
	for _, v := range slices.Backward(block.Values) {
		for _, output := range outputsOf(v) {
			if live[output] {
				count -= registersOf(output)
			}
		}
		use(v.Args)
		most = max(most, count)
		for _, inner := range v.Blocks {
			if !inner.Cold {
				most = max(most, count+mostLive(inner))
			}
		}
	}
	return most
}

// severalVectors builds the loop for as many whole vectors at a time as its step has room for, which is guessed to
// have so many rounds. It returns the accumulators, which are yet to be reduced.
func (l *lanewise) severalVectors(rounds ssa.Counter, guess float32, accumulators []*ssa.Value, inTurns bool) []*ssa.Value {
	body, initial := l.loop.Blocks[0], slices.Clone(accumulators)
	s := make(strands, rounds.Step.Int()/l.lanes)
	for i := range s {
		own := *l.vectoriser
		own.Copier = l.Fork()
		s[i] = &lanewise{vectoriser: &own, shapes: l.shapes, loop: l.loop, mask: l.allLanes()}
	}
	for range len(s) - 1 {
		for i, x := range accumulators {
			if l.countsEachTerm(i) {
				x = l.identity(i, x)
			}
			initial = append(initial, x)
		}
	}
	round := func(first *ssa.Value, values []*ssa.Value) []*ssa.Value {
		s.setAll(body.Params[1:], values)
		for i, strand := range s {
			counter := l.Op(ssa.Add, first, l.Like(first, int64(i)*l.lanes))
			strand.Set(body.Params[0], ssa.Within(counter, body.Params[0].Range))
			if !inTurns {
				strand.under(strand.mask, body)
			}
		}
		if inTurns {
			s.block(body)
		}
		return s.shapedAs(body.Yields, body.Params[1:])
	}
	var last []*ssa.Value
	if trips, _ := rounds.Trips(); trips == 1 {
		last = round(rounds.Start, initial)
	} else {
		loop := l.For(ssa.Sequence, rounds, initial, round)
		loop.Rounds, last = guess, loop.Results
	}
	results := slices.Clone(last[:len(accumulators)])
	for i, x := range last[len(results):] {
		own := i % len(results)
		results[own] = l.Op(l.reducers[own], results[own], x)
	}
	return results
}

// setAll gives each strand its share of the copies.
func (s strands) setAll(values, copies []*ssa.Value) {
	for i, strand := range s {
		strand.SetAll(values, copies[i*len(values):])
	}
}

// shapedAs is [lanewise.shapedAs] for each strand in turn.
func (s strands) shapedAs(values, others []*ssa.Value) (copies []*ssa.Value) {
	for _, strand := range s {
		copies = append(copies, strand.shapedAs(values, others)...)
	}
	return copies
}

func (s strands) block(block *ssa.Block) {
	for _, from := range block.Values {
		switch {
		case from.Op == ssa.If && !s[0].diverges(from):
			s.branch(from)
		case from.Op == ssa.For && !s[0].diverges(from) && len(s[0].rowLoads(from)) == 0:
			s.innerLoop(from)
		case from.Op == ssa.Load && s[0].of(from) == uniform:
			s[0].operation(from)
			for _, strand := range s[1:] {
				strand.Set(from, s[0].Get(from))
			}
		default:
			for _, strand := range s {
				strand.operation(from)
			}
		}
	}
}

func (s strands) branch(from *ssa.Value) {
	l := s[0]
	side := func(block *ssa.Block) func() []*ssa.Value {
		return func() []*ssa.Value {
			if block.Cold {
				l.MarkCold()
			}
			s.block(block)
			return s.shapedAs(block.Yields, from.Results)
		}
	}
	s.setAll(from.Results, l.If(l.Get(from.Args[0]), side(from.Blocks[0]), side(from.Blocks[1])))
}

func (s strands) innerLoop(from *ssa.Value) {
	l, body := s[0], from.Blocks[0]
	initial, params, next := from.Carried()
	bounds := l.GetAll(from.Args[:3])
	rounds := ssa.Counter{Start: bounds[0], Limit: bounds[1], Step: bounds[2]}
	s.setAll(from.Results, l.For(ssa.Sequence, rounds, s.shapedAs(initial, params), func(counter *ssa.Value, values []*ssa.Value) []*ssa.Value {
		for _, strand := range s {
			strand.Set(body.Params[0], ssa.Within(counter, body.Params[0].Range))
		}
		s.setAll(params, values)
		s.block(body)
		return s.shapedAs(next, params)
	}).Results)
}
