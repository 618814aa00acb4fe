package vector

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// hoistLoads takes out of an item's own For each load that every round makes of one element, which no round writes.
func hoistLoads(fn *ssa.Func) *ssa.Func {
	needed := false
	fn.Body.Walk(func(v *ssa.Value) { needed = needed || len(invariantLoads(v)) > 0 })
	if !needed {
		return fn
	}
	c, hoisted := ssa.NewCopier(fn, 0), make([]bool, fn.Values)
	c.Rewrite = func(from *ssa.Value) bool {
		loads := invariantLoads(from)
		if len(loads) == 0 {
			return hoisted[from.ID]
		}
		each := func(give func(load *ssa.Value) *ssa.Value) func() []*ssa.Value {
			return func() (values []*ssa.Value) {
				for _, load := range loads {
					values, hoisted[load.ID] = append(values, give(load)), true
				}
				return values
			}
		}
		loaded := c.If(c.Op(ssa.Less, c.Get(from.Args[0]), c.Get(from.Args[1])),
			each(func(load *ssa.Value) *ssa.Value { return c.Load(load.Array, c.Get(load.Args[0])) }),
			each(func(load *ssa.Value) *ssa.Value { return c.Const(load.Type, false, 0) }))
		c.SetAll(loads, loaded)
		return false
	}
	c.Block(fn.Body)
	return c.Finish()
}

// invariantLoads stops at a check of anything that stays the same, which may be what keeps a later load in range. For
// an array that is sliced, any check may be.
func invariantLoads(loop *ssa.Value) (loads []*ssa.Value) {
	if loop.Op != ssa.For || ssa.ForKind(loop.Aux) != ssa.Sequence {
		return nil
	}
	body, written := loop.Blocks[0], map[*ssa.Array]bool{}
	body.Walk(func(v *ssa.Value) {
		if v.Op.HasEffect() {
			written[v.Array] = true
		}
	})
	checked := false
	for _, v := range body.Values {
		switch {
		case v.Op == ssa.Check && body.Outside(v.Args[0]):
			return loads
		case v.Op == ssa.Load && body.Outside(v.Args[0]) && !written[v.Array] && (!checked || !v.Array.Sliced):
			loads = append(loads, v)
		}
		checked = checked || v.Op == ssa.Check || slices.ContainsFunc(v.Blocks, func(b *ssa.Block) bool { return b.Has(ssa.Check) })
	}
	return loads
}
