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
		if _, isLong := longDivisor(v); !isLong {
			return
		}
		if _, ok := offsetsOf(v.Args[0], body); ok && v.Args[0].Range.Lo >= 0 && body.Outside(v.Args[1]) {
			divisions = append(divisions, v)
		}
	})
	return divisions
}

// longDivisor reports whether v divides by enough to be worth a run, and returns the divisor if that is a constant. A
// shift or a mask is what has become of a division by a power of two.
func longDivisor(v *ssa.Value) (constant int64, isLong bool) {
	if v.Type != ssa.I64 || !v.Op.IsPure() || len(v.Args) != 2 {
		return 0, false
	}
	switch y := v.Args[1]; {
	case (v.Op == ssa.Div || v.Op == ssa.Rem) && !y.IsConst():
		return 0, y.Range.In(ssa.Range{Lo: lower.LongRun, Hi: 1 << 62})
	case !y.IsConst():
	case v.Op == ssa.Div || v.Op == ssa.Rem:
		constant = y.Int()
	case (v.Op == ssa.ShiftRight || v.Op == ssa.ShiftRightSigned) && y.Aux < 62:
		constant = 1 << y.Aux
	case v.Op == ssa.And && y.Aux&(y.Aux+1) == 0:
		constant = y.Int() + 1
	}
	return constant, constant >= lower.LongRun && constant <= 1<<62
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
	remainder   *ssa.Value // in place of those two, or nil
}

func (s *splitter) rewrite(from *ssa.Value) bool {
	if r, ok := s.runs[from]; ok {
		result := r.quotient
		switch isRemainder := from.Op == ssa.Rem || from.Op == ssa.And; {
		case isRemainder && r.remainder != nil:
			result = r.remainder
		case isRemainder:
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
	if length := evenRuns(from, divisions); length > 0 {
		s.splitEvenly(from, divisions, length)
		return true
	}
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

// evenRuns returns the length of the runs, if it is a constant and all have it; and otherwise 0.
func evenRuns(loop *ssa.Value, divisions []*ssa.Value) int64 {
	length, _ := longDivisor(divisions[0])
	isOther := func(v *ssa.Value) bool {
		constant, _ := longDivisor(v)
		return constant != length || v.Args[0] != loop.Blocks[0].Params[0]
	}
	if limit := loop.Args[1]; length == 0 || !loop.Args[0].Is(0) || !limit.IsConst() || limit.Int()%length != 0 || slices.ContainsFunc(divisions, isOther) {
		return 0
	}
	return length
}

// splitEvenly makes two loops whose rounds are known, and so leaves no part of a vector over.
func (s *splitter) splitEvenly(loop *ssa.Value, divisions []*ssa.Value, length int64) {
	body, kind := loop.Blocks[0], ssa.ForKind(loop.Aux)
	upTo := func(n int64) ssa.Counter {
		return ssa.Counter{Start: s.Int(ssa.I64, 0), Limit: s.Int(ssa.I64, n), Step: s.Int(ssa.I64, 1)}
	}
	s.For(ssa.Sequence, upTo(loop.Args[1].Int()/length), nil, func(quotient *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		s.For(kind, upTo(length), nil, func(remainder *ssa.Value, _ []*ssa.Value) []*ssa.Value {
			s.Set(body.Params[0], s.Op(ssa.Add, remainder, s.Op(ssa.Mul, quotient, s.Like(quotient, length))))
			for _, division := range divisions {
				s.runs[division] = run{quotient: quotient, remainder: remainder}
			}
			return s.Block(body)
		})
		return nil
	})
}

// beginRun divides for the item at start, and returns the first item with another quotient.
func (s *splitter) beginRun(division *ssa.Value, body *ssa.Block, start *ssa.Value) *ssa.Value {
	offsets, _ := offsetsOf(division.Args[0], body)
	dividend, divisor := start, s.Get(division.Args[1])
	if constant, _ := longDivisor(division); constant > 0 {
		divisor = s.Like(start, constant)
	}
	for _, offset := range slices.Backward(offsets) {
		dividend = s.Op(ssa.Add, dividend, s.Get(offset))
	}
	remainder := s.Op(ssa.Rem, dividend, divisor)
	s.runs[division] = run{quotient: s.Op(ssa.Div, dividend, divisor), counter: body.Params[0], toRemainder: s.Op(ssa.Sub, remainder, start)}
	return s.Op(ssa.Add, start, s.Op(ssa.Sub, divisor, remainder))
}
