package vector

import (
	"slices"

	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
)

// splitRuns takes the division out of loops over items that divide their own number, as they do to find a row and a
// column. It cuts such a loop into runs over which the quotient stays the same. Within a run the remainder counts up,
// so a row's elements are consecutive, and all that depends only on the row is computed once.
func splitRuns(fn *ssa.Func) *ssa.Func {
	needed := false
	fn.Body.Walk(func(v *ssa.Value) { needed = needed || len(divisionsOf(v)) > 0 })
	if !needed {
		return fn
	}
	s := &splitter{Copier: ssa.NewCopier(fn, 0), runs: map[*ssa.Value]run{}}
	s.Rewrite = s.rewrite
	s.Block(fn.Body)
	return s.Finish()
}

// divisionsOf returns the quotients and remainders of an item's number, plus anything that stays the same, by a long
// divisor that stays the same. It returns none for any operation but a loop over items.
func divisionsOf(loop *ssa.Value) (divisions []*ssa.Value) {
	if kind := ssa.ForKind(loop.Aux); loop.Op != ssa.For || kind != ssa.Elements && kind != ssa.Phase {
		return nil
	}
	body := loop.Blocks[0]
	body.Walk(func(v *ssa.Value) {
		if v.Op != ssa.Div && v.Op != ssa.Rem || v.Type != ssa.I64 {
			return
		}
		dividend, divisor := v.Args[0], v.Args[1]
		isLong := divisor.Range.In(ssa.Range{Lo: lower.LongRun, Hi: 1 << 62})
		if _, ok := offsetsOf(dividend, body); ok && dividend.Range.Lo >= 0 && body.Outside(divisor) && isLong {
			divisions = append(divisions, v)
		}
	})
	return divisions
}

// offsetsOf returns what v adds to the counter of a loop, if it is the counter plus values from outside.
func offsetsOf(v *ssa.Value, body *ssa.Block) (offsets []*ssa.Value, ok bool) {
	for v.Op == ssa.Add && body.Outside(v.Args[1]) {
		offsets = append(offsets, v.Args[1])
		v = v.Args[0]
	}
	return offsets, v == body.Params[0]
}

type splitter struct {
	*ssa.Copier
	runs map[*ssa.Value]run // by the division in the source
}

// run is what a division comes to within one.
type run struct {
	quotient    *ssa.Value
	counter     *ssa.Value // of the source's loop
	toRemainder *ssa.Value // what to add to that
}

func (s *splitter) rewrite(from *ssa.Value) bool {
	if r, ok := s.runs[from]; ok {
		result := r.quotient
		if from.Op == ssa.Rem {
			result = ssa.Within(s.Op(ssa.Add, s.Get(r.counter), r.toRemainder), from.Range)
		}
		s.Set(from, result)
		return true
	}
	divisions := divisionsOf(from)
	if len(divisions) == 0 {
		return false
	}
	body, bounds := from.Blocks[0], s.GetAll(from.Args)
	var start *ssa.Value
	s.Loop(bounds[:1], func(values []*ssa.Value) *ssa.Value {
		start = ssa.Within(values[0], ssa.Range{Lo: bounds[0].Range.Lo, Hi: max(bounds[0].Range.Hi, bounds[1].Range.Hi)})
		return s.Op(ssa.Less, start, bounds[1])
	}, func() []*ssa.Value {
		limit := bounds[1]
		for _, division := range divisions {
			limit = s.Op(ssa.Min, limit, s.beginRun(division, body, start))
		}
		s.CopyFor(from, ssa.Counter{Start: start, Limit: limit, Step: bounds[2]}, nil)
		return []*ssa.Value{limit}
	})
	return true
}

// beginRun divides for the item at start, and returns the first item with another quotient.
func (s *splitter) beginRun(division *ssa.Value, body *ssa.Block, start *ssa.Value) *ssa.Value {
	offsets, _ := offsetsOf(division.Args[0], body)
	dividend, divisor := start, s.Get(division.Args[1])
	for _, offset := range slices.Backward(offsets) {
		dividend = s.Op(ssa.Add, dividend, s.Get(offset))
	}
	remainder := s.Op(ssa.Rem, dividend, divisor)
	s.runs[division] = run{s.Op(ssa.Div, dividend, divisor), body.Params[0], s.Op(ssa.Sub, remainder, start)}
	return s.Op(ssa.Add, start, s.Op(ssa.Sub, divisor, remainder))
}
