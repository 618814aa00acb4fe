package grid

import (
	"maps"

	"github.com/accel/accel/internal/compiler/ssa"
)

// A vendor's compiler unrolls for speed. A loop is unrolled here only for the constant offsets that this gives its indices.

// loopsToUnroll returns the loops whose counters keep an array out of registers, and the short ones that step through memory.
func loopsToUnroll(fn *ssa.Func, size int) map[*ssa.Value]bool {
	const (
		shortLoop     = 600   // values, once it is unrolled
		largestKernel = 24000 // likewise
	)
	loopOf := map[*ssa.Value]*ssa.Value{} // by counter, of those that can be unrolled
	chosen := map[*ssa.Value]bool{}
	fn.Body.Walk(func(v *ssa.Value) {
		if trips := tripsOf(v); trips > 0 {
			loopOf[v.Blocks[0].Params[0]] = v
		}
		if v.Array == nil || v.Op == ssa.Clear || v.Array.Space == ssa.Private {
			return
		}
		for _, term := range ssa.LinearOf(v.Args[0]).Terms {
			loop := loopOf[term.Value]
			if loop != nil && term.Factor == 1 && tripsOf(loop) <= ssa.PackBytes && tripsOf(loop)*sizeOf(loop.Blocks[0], nil) <= shortLoop {
				chosen[loop] = true
			}
		}
	})

	for array, accesses := range accessesOf(fn) {
		needed := map[*ssa.Value]bool{}
		for _, a := range accesses {
			for _, term := range a.rest.Terms {
				needed[loopOf[term.Value]] = true
			}
		}
		if !needed[nil] && suitsRegisters(array, accesses, size) {
			maps.Copy(chosen, needed)
		}
	}
	if sizeOf(fn.Body, chosen) > largestKernel {
		return nil
	}
	return chosen
}

// tripsOf returns the rounds of a loop that can be unrolled, and 0 for any other operation.
func tripsOf(v *ssa.Value) int {
	if v.Op != ssa.For || ssa.ForKind(v.Aux) != ssa.Sequence {
		return 0
	}
	trips, known := ssa.CounterOf(v).Trips()
	if !known || trips > mostRegisters {
		return 0
	}
	v.Blocks[0].Walk(func(inner *ssa.Value) {
		if isPhase(inner) || inner.Op == ssa.Clear && inner.Array.Len > ssa.PackBytes { // each round would have a copy of that
			trips = 0
		}
	})
	return int(trips)
}

// sizeOf returns about how many values a block has once some loops are unrolled.
func sizeOf(block *ssa.Block, unrolled map[*ssa.Value]bool) int {
	const plenty = 1 << 30
	size := len(block.Values)
	for _, v := range block.Values {
		times := 1
		if unrolled[v] {
			times = tripsOf(v)
		}
		for _, inner := range v.Blocks {
			size = min(size+times*sizeOf(inner, unrolled), plenty)
		}
	}
	return size
}

func unroll(fn *ssa.Func, loops map[*ssa.Value]bool) *ssa.Func {
	if len(loops) == 0 {
		return fn
	}
	c := ssa.NewCopier(fn, 0)
	latest := map[*ssa.Array]*ssa.Array{} // each round has its own copy of an array that it declares
	c.Rewrite = func(v *ssa.Value) bool {
		switch {
		case v.Array != nil && v.Array.Space == ssa.Private:
			if v.Op == ssa.Clear {
				latest[v.Array] = new(*v.Array)
			}
			c.CopyAccess(v, latest[v.Array], c.GetAll(v.Args))
		case loops[v]:
			rounds, body := ssa.CounterOf(v), v.Blocks[0]
			values := c.GetAll(v.Args[3:])
			for counter := rounds.Start.Int(); counter < rounds.Limit.Int(); counter += rounds.Step.Int() {
				c.Set(body.Params[0], c.Like(rounds.Start, counter))
				c.SetAll(body.Params[1:], values)
				values = c.Block(body)
			}
			c.SetAll(v.Results, values)
		default:
			return false
		}
		return true
	}
	c.Block(fn.Body)
	return c.Finish()
}
