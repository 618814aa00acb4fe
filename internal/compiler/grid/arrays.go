package grid

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// Prepare returns a lowered kernel in which an item's arrays can be registers, and shared arrays are cleared only if the
// zeros may be read. The size is that of a group, or 0 for an elementwise kernel.
func Prepare(fn *ssa.Func, size int) *ssa.Func {
	fn = unroll(fn, loopsToUnroll(fn, size))
	fn = privatise(fn, size)
	dropClears(fn.Body)
	return fn
}

// mostRegisters is the most elements of an array that an item keeps in registers.
const mostRegisters = 128

// access is an operation on an element, with its index as a multiple of the item's number plus a rest.
type access struct {
	*ssa.Value
	item   *ssa.Value // or nil if the index has no such term
	stride int64
	rest   ssa.Linear
}

// accessesOf returns those of each array that is not an argument or a table.
func accessesOf(fn *ssa.Func) map[*ssa.Array][]access {
	accesses, isItem := map[*ssa.Array][]access{}, map[*ssa.Value]bool{}
	fn.Body.Walk(func(v *ssa.Value) {
		switch {
		case isPhase(v):
			isItem[v.Blocks[0].Params[0]] = true
		case v.Op == ssa.Input:
			isItem[v] = fn.Inputs[v.Aux].Kind == ssa.Item
		case v.Array != nil && v.Array.Space != ssa.Global && v.Op != ssa.Clear:
			a := access{Value: v, rest: ssa.LinearOf(v.Args[0])}
			at := slices.IndexFunc(a.rest.Terms, func(t ssa.Term) bool { return isItem[t.Value] })
			if at >= 0 && v.Array.Space == ssa.Shared {
				a.item, a.stride = a.rest.Terms[at].Value, a.rest.Terms[at].Factor
				a.rest = a.rest.Plus(-a.stride, ssa.Multiple(1, a.item))
			}
			accesses[v.Array] = append(accesses[v.Array], a)
		}
	})
	return accesses
}

// suitsRegisters reports whether an array is short enough for them, and has one stride from item to item if it is shared.
func suitsRegisters(array *ssa.Array, accesses []access, size int) bool {
	if array.Space == ssa.Private {
		return array.Len <= mostRegisters
	}
	differs := func(a access) bool { return a.stride < 1 || a.stride != accesses[0].stride }
	return array.Len <= mostRegisters*size && !slices.ContainsFunc(accesses, differs)
}

// ownOffsets returns the rests of the indices of a shared array, in order, if they are constant and no two items touch
// one element. Otherwise it returns nil.
func ownOffsets(array *ssa.Array, accesses []access, size int) (offsets []int64) {
	if !suitsRegisters(array, accesses, size) {
		return nil
	}
	for _, a := range accesses {
		if len(a.rest.Terms) > 0 {
			return nil
		}
		offsets = append(offsets, a.rest.Constant)
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	stride := accesses[0].stride
	for i, offset := range offsets {
		for _, earlier := range offsets[:i] {
			if gap := offset - earlier; gap%stride == 0 && gap/stride < int64(size) {
				return nil
			}
		}
	}
	return offsets
}

// privatise gives each item its own part of a shared array of which no other touches that part.
func privatise(fn *ssa.Func, size int) *ssa.Func {
	private, places := map[*ssa.Array]*ssa.Array{}, map[*ssa.Value]int{}
	for array, accesses := range accessesOf(fn) {
		if array.Space != ssa.Shared {
			continue
		}
		offsets := ownOffsets(array, accesses, size)
		if offsets == nil && !array.PerItem {
			continue
		}
		own := &ssa.Array{Name: array.Name, Storage: array.Storage, Space: ssa.Private, Len: array.Len / size, Small: true}
		private[array] = own
		if offsets != nil {
			own.Len = len(offsets)
			for _, a := range accesses {
				places[a.Value] = slices.Index(offsets, a.rest.Constant)
			}
		}
	}
	if len(private) == 0 {
		return fn
	}

	c := ssa.NewCopier(fn, 0)
	var item *ssa.Value
	c.Rewrite = func(v *ssa.Value) bool {
		own := private[v.Array]
		if isPhase(v) {
			item = v.Blocks[0].Params[0]
		}
		if own == nil {
			return false
		}
		args := c.GetAll(v.Args)
		if place, isConstant := places[v]; isConstant {
			args[0] = c.Int(ssa.I64, int64(place))
		} else if v.Op != ssa.Clear {
			args[0] = c.Op(ssa.Sub, args[0], c.Op(ssa.Mul, c.Get(item), c.Int(ssa.I64, int64(own.Len))))
		}
		c.CopyAccess(v, own, args)
		return true
	}
	c.Block(fn.Body)
	return c.Finish()
}
