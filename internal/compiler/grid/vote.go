package grid

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// After a phase that has checks, the items learn through a flag in shared memory whether any of them failed one.

// chooseFlags gives a flag to each phase that needs one, and clears them. The phases take two by turns, so that a quick
// item that fails in the next phase does not touch the flag that a slow one has yet to read.
func (g *group) chooseFlags(body *ssa.Block) {
	newFlag := func() *ssa.Array {
		return &ssa.Array{Name: "failed", Storage: ssa.StoredI32, Space: ssa.Shared, Len: 1, Small: true}
	}
	flags := []*ssa.Array{newFlag(), newFlag()}
	shared := slices.DeleteFunc(body.Arrays(), func(a *ssa.Array) bool { return a.Space != ssa.Shared })
	if bytesIn(shared)+bytesIn(flags) > g.target.SharedMemory {
		flags, g.borrow = shared[:1], true
	}

	g.flags = map[*ssa.Value]*ssa.Array{}
	body.Walk(func(v *ssa.Value) {
		if isPhase(v) && v != g.last && v.Blocks[0].Has(ssa.Check) {
			g.flags[v] = flags[len(g.flags)%len(flags)]
		}
	})
	for _, flag := range flags[:min(len(flags), len(g.flags))] {
		g.clear(flag)
	}
}

// bytesIn allows for each array being aligned.
func bytesIn(arrays []*ssa.Array) (bytes int) {
	const alignment = 128
	for _, a := range arrays {
		bytes += (a.Len*a.Storage.Size() + alignment - 1) / alignment * alignment
	}
	return bytes
}

// vote is a barrier that returns whether any item failed.
func (g *group) vote(flag *ssa.Array, failed *ssa.Value, reach ssa.Space) *ssa.Value {
	first := g.Int(ssa.I64, 0)
	g.storeIf(failed, flag, first, g.Int(ssa.I32, 1))
	g.barrier(reach)
	return g.differ(g.load(flag, first), g.Int(ssa.I32, 0))
}

// voteInBorrowed is vote for a kernel that leaves no room for a flag. An item that failed changes an element of one of the
// kernel's arrays, which nothing will use again.
func (g *group) voteInBorrowed(array *ssa.Array, failed *ssa.Value) *ssa.Value {
	first := g.Int(ssa.I64, 0)
	before := g.bitsOf(g.load(array, first))
	g.barrier(ssa.Shared)
	changed := g.Op(ssa.Xor, before, g.Like(before, 1))
	if t := array.Storage.Type(); t.IsFloat() {
		changed = g.To(t, ssa.Bitcast, changed)
	}
	g.storeIf(failed, array, first, changed)
	g.barrier(ssa.Shared)
	return g.differ(g.bitsOf(g.load(array, first)), before)
}

func (g *group) bitsOf(x *ssa.Value) *ssa.Value {
	switch x.Type {
	case ssa.F32:
		return g.To(ssa.I32, ssa.Bitcast, x)
	case ssa.F64:
		return g.To(ssa.I64, ssa.Bitcast, x)
	}
	return x
}

func (g *group) differ(x, y *ssa.Value) *ssa.Value {
	if x.Type == ssa.Bool {
		return g.Op(ssa.Xor, x, y)
	}
	return g.Op(ssa.Not, g.Op(ssa.Equal, x, y))
}
