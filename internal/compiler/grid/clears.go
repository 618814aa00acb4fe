package grid

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// dropClears removes the Clear of each shared array whose elements are sure to be written before they are read.
func dropClears(block *ssa.Block) {
	for i := 0; i < len(block.Values); i++ {
		v := block.Values[i]
		for _, inner := range v.Blocks {
			dropClears(inner)
		}
		if v.Op != ssa.Clear || v.Array.Space != ssa.Shared {
			continue
		}
		r := rehearsal{array: v.Array, known: map[*ssa.Value]int64{}, holders: map[*ssa.Value]bool{}, steps: 1 << 18}
		r.findHolders(block)
		if !r.readsZeros(block.Values[i+1:], make([]bool, v.Array.Len)) {
			block.Values = slices.Delete(block.Values, i, i+1)
			i--
		}
	}
}

// rehearsal runs a kernel's accesses to one array, item by item, as far as their indices follow from the item's number.
type rehearsal struct {
	array   *ssa.Array
	known   map[*ssa.Value]int64 // the item's number, and the counters of the loops that are being run
	holders map[*ssa.Value]bool  // the operations that touch the array, or have one within them that does
	steps   int                  // that are left before it gives up
}

func (r *rehearsal) findHolders(block *ssa.Block) (found bool) {
	for _, v := range block.Values {
		holds := v.Array == r.array
		for _, inner := range v.Blocks {
			holds = r.findHolders(inner) || holds
		}
		if holds {
			r.holders[v], found = true, true
		}
	}
	return found
}

// readsZeros reports whether some operations may read an element that has not been written. It adds the elements that
// they are sure to write.
func (r *rehearsal) readsZeros(values []*ssa.Value, written []bool) bool {
	for _, v := range values {
		var reads bool
		switch {
		case v.Array == r.array:
			reads = r.access(v, written)
		case !r.holders[v]:
		case !slices.Contains(written, false):
			return false
		case v.Op == ssa.If:
			reads = r.branch(v, written)
		case v.Op == ssa.For:
			reads = r.loop(v, written)
		default:
			reads = r.perhaps(v, written)
		}
		if reads || r.steps < 0 {
			return true
		}
	}
	return false
}

func (r *rehearsal) access(v *ssa.Value, written []bool) (readsZero bool) {
	reach := v.Args[0].Range
	if index, ok := r.evaluate(v.Args[0]); ok {
		reach = ssa.Range{Lo: index, Hi: index}
	}
	length := int64(len(written)) // an item that would go beyond has failed a check
	elements := written[min(max(reach.Lo, 0), length):max(min(reach.Hi, length-1)+1, 0)]
	if v.Op != ssa.Store {
		return slices.Contains(elements, false)
	}
	if reach.Lo == reach.Hi && len(elements) == 1 {
		elements[0] = true
	}
	return false
}

func (r *rehearsal) branch(v *ssa.Value, written []bool) bool {
	if condition, ok := r.evaluate(v.Args[0]); ok {
		return r.readsZeros(v.Blocks[1-condition].Values, written)
	}
	otherwise := r.clone(written)
	if r.readsZeros(v.Blocks[0].Values, written) || r.readsZeros(v.Blocks[1].Values, otherwise) {
		return true
	}
	for i := range written {
		written[i] = written[i] && otherwise[i]
	}
	return false
}

// loop also runs a phase, whose items are in turn here. That is sound, since none reads what another writes in it.
func (r *rehearsal) loop(v *ssa.Value, written []bool) bool {
	rounds, counter := ssa.CounterOf(v), v.Blocks[0].Params[0]
	start, hasStart := r.evaluate(rounds.Start)
	limit, hasLimit := r.evaluate(rounds.Limit)
	step, hasStep := r.evaluate(rounds.Step)
	if !hasStart || !hasLimit || !hasStep {
		return r.perhaps(v, written)
	}
	defer delete(r.known, counter)
	for n := start; n < limit && slices.Contains(written, false); n += step {
		r.known[counter] = n
		r.steps--
		if r.readsZeros(v.Blocks[0].Values, written) {
			return true
		}
	}
	return false
}

// perhaps is for a loop that may have no round, whose writes therefore count only within it.
func (r *rehearsal) perhaps(v *ssa.Value, written []bool) bool {
	within := r.clone(written)
	return slices.ContainsFunc(v.Blocks, func(b *ssa.Block) bool { return r.readsZeros(b.Values, within) })
}

func (r *rehearsal) clone(written []bool) []bool {
	r.steps -= len(written) / 64
	return slices.Clone(written)
}

func (r *rehearsal) evaluate(v *ssa.Value) (int64, bool) {
	r.steps--
	if v.IsConst() {
		return v.Int(), !v.Type.IsFloat()
	}
	if v.Op < ssa.Add || !v.Op.IsPure() || r.steps < 0 {
		n, ok := r.known[v]
		return n, ok
	}
	x, ok := r.evaluate(v.Args[0])
	if ok && v.Op == ssa.Select {
		return r.evaluate(v.Args[2-x])
	}
	y := x
	if ok && len(v.Args) > 1 {
		y, ok = r.evaluate(v.Args[1])
	}
	if !ok {
		return 0, false
	}
	return ssa.Evaluate(v.Op, v.Type, v.Args[0].Type, x, y)
}
