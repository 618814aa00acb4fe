package grid

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// A phase has a barrier after it, and so has a run of clears. Either also needs one before it if it writes an array that
// a slower item may still be reading between the phases.

func (g *group) barrier(reach ssa.Space) {
	g.Barrier(reach)
	g.clearing = false
	// One that leaves global memory alone does not order the reads of that.
	g.reading = slices.DeleteFunc(slices.Clone(g.reading), func(a *ssa.Array) bool { return reach == ssa.Global || a.Space == ssa.Shared })
}

func (g *group) finishClearing() {
	if g.clearing {
		g.barrier(ssa.Shared)
	}
}

func (g *group) noteReading(arrays []*ssa.Array) {
	for _, array := range arrays {
		if !slices.Contains(g.reading, array) {
			g.reading = append(slices.Clip(g.reading), array)
		}
	}
}

// awaitReaders makes it safe to write some arrays.
func (g *group) awaitReaders(written []*ssa.Array) {
	contested := slices.DeleteFunc(slices.Clone(written), func(a *ssa.Array) bool { return !slices.Contains(g.reading, a) })
	if len(contested) > 0 {
		g.barrier(g.reachOf(contested))
	}
}

// reachOf returns how far a barrier must reach to order the accesses to some arrays.
func (g *group) reachOf(arrays []*ssa.Array) ssa.Space {
	if slices.ContainsFunc(arrays, func(a *ssa.Array) bool { return a.Space == ssa.Global && !a.Constant && g.kernel.Params()[a.Arg].Write }) {
		return ssa.Global
	}
	return ssa.Shared
}

// writesOf returns the arrays that a phase writes.
func (g *group) writesOf(phase *ssa.Value) (written []*ssa.Array) {
	phase.Blocks[0].Walk(func(v *ssa.Value) {
		if v.Op.Writes() && v.Array.Space != ssa.Private {
			written = append(written, v.Array)
		}
	})
	if flag := g.flags[phase]; flag != nil && !g.borrow {
		written = append(written, flag)
	}
	return written
}

// firstWrites returns the arrays that some blocks may write before a barrier has ordered the reads that came earlier.
func (g *group) firstWrites(blocks []*ssa.Block) (written []*ssa.Array) {
	for _, block := range blocks {
		pastBarrier := false
		for _, v := range block.Values {
			var more []*ssa.Array
			switch {
			case isPhase(v):
				more = g.writesOf(v)
			case v.Op == ssa.Clear:
				more = []*ssa.Array{v.Array}
			default:
				more = g.firstWrites(v.Blocks)
			}
			written = append(written, slices.DeleteFunc(more, func(a *ssa.Array) bool { return pastBarrier && a.Space != ssa.Global })...)
			pastBarrier = pastBarrier || isPhase(v)
		}
	}
	return written
}
