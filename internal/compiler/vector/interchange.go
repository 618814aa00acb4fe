package vector

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// interchange turns inside out the loop by which a group's items share a row:
//
//	for item := range g.Size {
//		for i := first + item; i < end; i += g.Size {
//
// On a GPU that reads memory in order, and on a CPU it would cross the whole row for each item. So the phase is cut
// in three: what comes before the loop, a phase for each of its rounds, and what comes after. What an item carries
// from one to the next lies in an array.
func interchange(fn *ssa.Func) *ssa.Func {
	needed := false
	fn.Body.Walk(func(v *ssa.Value) { needed = needed || sharedLoopOf(v) >= 0 })
	if !needed {
		return fn
	}
	c := ssa.NewCopier(fn, 0)
	c.Rewrite = func(from *ssa.Value) bool {
		at := sharedLoopOf(from)
		if at >= 0 {
			(&fission{Copier: c, phase: from, saved: map[*ssa.Value]*ssa.Array{}}).around(at)
		}
		return at >= 0
	}
	c.Block(fn.Body)
	return c.Finish()
}

// sharedLoopOf returns where a phase's first such loop is, or -1.
func sharedLoopOf(phase *ssa.Value) int {
	if phase.Op != ssa.For || ssa.ForKind(phase.Aux) != ssa.Phase || len(ownArrays(phase.Blocks[0])) > 0 {
		return -1
	}
	body := phase.Blocks[0]
	return slices.IndexFunc(body.Values, func(v *ssa.Value) bool {
		if v.Op != ssa.For {
			return false
		}
		rounds := ssa.CounterOf(v)
		_, startsAtItem := offsetsOf(rounds.Start, body)
		isTame := rounds.Start.Range.In(ssa.Range{Lo: 0, Hi: 1 << 62})
		return startsAtItem && isTame && body.Outside(rounds.Limit) && rounds.Step.Is(phase.Args[1].Int())
	})
}

// fission cuts one phase into several.
type fission struct {
	*ssa.Copier
	phase *ssa.Value
	saved map[*ssa.Value]*ssa.Array // each item's copy of a value of the source
}

func (f *fission) around(at int) {
	body, size := f.phase.Blocks[0], f.Get(f.phase.Args[1])
	before, loop, after := body.Values[:at], body.Values[at], body.Values[at+1:]
	initial, params, _ := loop.Carried()
	f.items(size, nil, func(item *ssa.Value) {
		f.Block(&ssa.Block{Values: before})
		for _, v := range before {
			f.saveIfNeeded(v, item)
		}
		for i, param := range params {
			f.save(param, item, f.Get(initial[i]))
			f.saved[loop.Results[i]] = f.saved[param]
		}
	})

	rounds, round := ssa.CounterOf(loop), loop.Blocks[0]
	offsets, _ := offsetsOf(rounds.Start, body)
	first := f.Like(size, 0)
	for _, offset := range offsets {
		first = f.Op(ssa.Add, first, f.Get(offset))
	}
	limit := f.Get(rounds.Limit)
	f.For(ssa.Sequence, ssa.Counter{Start: first, Limit: limit, Step: size}, nil, func(base *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		f.items(f.Op(ssa.Min, f.Op(ssa.Sub, limit, base), size), before, func(item *ssa.Value) {
			f.Set(round.Params[0], ssa.Within(f.Op(ssa.Add, item, base), round.Params[0].Range))
			f.restore(item, params...)
			for i, next := range f.Block(round) {
				f.Store(f.saved[params[i]], item, next)
			}
		})
		return nil
	})

	f.items(size, before, func(item *ssa.Value) {
		f.restore(item, loop.Results...)
		f.Block(&ssa.Block{Values: after})
	})
}

// items builds a phase for so many, which starts with the values that some earlier operations gave.
func (f *fission) items(count *ssa.Value, earlier []*ssa.Value, build func(item *ssa.Value)) {
	rounds := ssa.Counter{Start: f.Like(count, 0), Limit: count, Step: f.Like(count, 1)}
	f.For(ssa.Phase, rounds, nil, func(item *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		f.Set(f.phase.Blocks[0].Params[0], item)
		for _, v := range earlier {
			if v.Op.IsPure() {
				f.Copy(v)
			} else {
				f.restore(item, outputsOf(v)...)
			}
		}
		build(item)
		return nil
	})
}

func outputsOf(v *ssa.Value) []*ssa.Value {
	if v.Type == ssa.Void {
		return v.Results
	}
	return []*ssa.Value{v}
}

// saveIfNeeded saves what an operation gave, unless it can be computed again.
func (f *fission) saveIfNeeded(v, item *ssa.Value) {
	if !v.Op.IsPure() {
		for _, output := range outputsOf(v) {
			f.save(output, item, f.Get(output))
		}
	}
}

func (f *fission) save(from, item, value *ssa.Value) {
	f.saved[from] = &ssa.Array{Name: "saved", Storage: ssa.StorageOf(from.Type), Space: ssa.Shared, Len: int(f.phase.Args[1].Int()), Small: true}
	f.Store(f.saved[from], item, value)
}

func (f *fission) restore(item *ssa.Value, from ...*ssa.Value) {
	for _, v := range from {
		f.Set(v, ssa.Within(f.Load(f.saved[v], item), v.Range))
	}
}
