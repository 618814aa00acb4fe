package fit

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// pack is some loads, or some stores, of neighbouring elements that can be one access.
type pack struct {
	members []*ssa.Value // by address
	place   *ssa.Value   // the first load or the last store, where the access is made
	checks  []int        // that come between the members, and must all be passed
}

func (p *pack) lowest() *ssa.Value { return p.members[0] }

func (p *pack) bytes() int64 { return int64(len(p.members) * p.place.Array.Storage.Size()) }

func (p *pack) suits(f Fit) bool {
	mayFail := func(check int) bool { return !f.passes(check) }
	return (f.Aligned || p.place.Array.Space == ssa.Shared) && !slices.ContainsFunc(p.checks, mayFail)
}

// run is accesses of one kind to one array whose indices differ by constants, and which may all be made at one point.
type run struct {
	terms   []ssa.Term
	members []member
}

type member struct {
	*ssa.Value
	offset   int64
	position int // in its block
}

// findPacks looks in each block by itself.
func (k *Kernel) findPacks(block *ssa.Block) {
	var open []*run
	closeIf := func(conflicts func(r *run) bool) {
		open = slices.DeleteFunc(open, func(r *run) bool {
			if !conflicts(r) {
				return false
			}
			k.cut(r, block)
			return true
		})
	}
	for position, v := range block.Values {
		for _, inner := range v.Blocks {
			k.findPacks(inner)
		}
		switch {
		case v.Op.IsPure() || v.Op == ssa.Check || v.Array != nil && v.Array.Space == ssa.Private:
		case v.Op != ssa.Load && v.Op != ssa.Store:
			closeIf(func(*run) bool { return true })
		case v.Array.Table == nil && v.Array.Storage != ssa.StoredBool:
			index := ssa.LinearOf(v.Args[0])
			joins := func(r *run) bool {
				first := r.members[0]
				repeats := slices.ContainsFunc(r.members, func(m member) bool { return m.offset == index.Constant })
				return first.Op == v.Op && first.Array == v.Array && slices.Equal(r.terms, index.Terms) && !repeats
			}
			closeIf(func(r *run) bool {
				first := r.members[0]
				return first.Array == v.Array && (first.Op == ssa.Store || v.Op == ssa.Store) && !joins(r)
			})
			at := slices.IndexFunc(open, joins)
			if at < 0 {
				at, open = len(open), append(open, &run{terms: index.Terms})
			}
			open[at].members = append(open[at].members, member{v, index.Constant, position})
		}
	}
	closeIf(func(*run) bool { return true })
}

// cut makes the widest packs of a run that can be aligned.
func (k *Kernel) cut(r *run, block *ssa.Block) {
	array := r.members[0].Array
	zeros := alignment{kernel: k, isHopeful: array.Space == ssa.Global, depth: 8}.zerosOfSum(ssa.Linear{Terms: r.terms})
	widest := min(1<<zeros, ssa.PackBytes/array.Storage.Size())
	rest := slices.SortedFunc(slices.Values(r.members), func(a, b member) int { return cmp.Compare(a.offset, b.offset) })
	for len(rest) > 0 {
		count := widest
		for count > len(rest) || rest[0].offset%int64(count) != 0 || rest[count-1].offset != rest[0].offset+int64(count-1) {
			count /= 2
		}
		if count > 1 {
			k.addPack(rest[:count], block)
		}
		rest = rest[count:]
	}
}

func (k *Kernel) addPack(members []member, block *ssa.Block) {
	byPosition := func(a, b member) int { return a.position - b.position }
	first, last := slices.MinFunc(members, byPosition), slices.MaxFunc(members, byPosition)
	p := &pack{place: first.Value}
	if first.Op == ssa.Store {
		p.place = last.Value
	}
	for _, v := range block.Values[first.position:last.position] {
		if v.Op == ssa.Check {
			p.checks = append(p.checks, k.checks[v])
		}
	}
	for _, m := range members {
		p.members = append(p.members, m.Value)
		k.packs[m.Value] = p
	}
}

// alignment finds how many trailing zeros, up to four, an integer is sure to have.
type alignment struct {
	kernel    *Kernel
	isHopeful bool // it takes each of the launch's numbers to have four, which the launch must then bear out
	depth     int  // of the operations that it may yet look into

	// The conditions of the choices that it is within, by their value.
	holding, failing []*ssa.Value
}

const mostZeros = 4

func (a alignment) zerosOfSum(x ssa.Linear) int {
	least := min(bits.TrailingZeros64(uint64(x.Constant)), mostZeros)
	for _, term := range x.Terms {
		if zeros := bits.TrailingZeros64(uint64(term.Factor)); zeros < least {
			least = min(least, zeros+a.zerosOfTerm(term.Value))
		}
	}
	return least
}

func (a alignment) zerosOf(v *ssa.Value) int {
	a.depth--
	return a.zerosOfSum(ssa.LinearOf(v))
}

func (a alignment) zerosOfTerm(v *ssa.Value) int {
	switch k := a.kernel; {
	case a.depth == 0:
	case v.Op == ssa.Input && a.isHopeful && k.fn.Inputs[v.Aux].Kind != ssa.Item:
		return mostZeros
	case v.Op == ssa.Mul:
		return a.zerosOf(v.Args[0]) + a.zerosOf(v.Args[1])
	case v.Op == ssa.And:
		return max(a.zerosOf(v.Args[0]), a.zerosOf(v.Args[1]))
	case v.Op == ssa.Rem || v.Op == ssa.Min || v.Op == ssa.Max:
		return min(a.zerosOf(v.Args[0]), a.zerosOf(v.Args[1]))
	case k.choiceOf(v) != nil:
		return a.zerosOfChoice(k.choiceOf(v))
	case k.isCounter(v):
		rounds := ssa.CounterOf(k.owners[v])
		return min(a.zerosOf(rounds.Start), a.zerosOf(rounds.Step))
	}
	return 0
}

func (a alignment) zerosOfChoice(parts []*ssa.Value) int {
	condition, least := parts[0], mostZeros
	if !slices.Contains(a.failing, condition) {
		taken := a
		taken.holding = append(slices.Clip(a.holding), condition)
		least = taken.zerosOf(parts[1])
	}
	if !slices.Contains(a.holding, condition) {
		passed := a
		passed.failing = append(slices.Clip(a.failing), condition)
		least = min(least, passed.zerosOf(parts[2]))
	}
	return least
}

// packedArguments returns the arrays of those that have a pack, in order.
func (k *Kernel) packedArguments() (arrays []*ssa.Array) {
	for v := range k.packs {
		if v.Array.Space == ssa.Global && !slices.Contains(arrays, v.Array) {
			arrays = append(arrays, v.Array)
		}
	}
	slices.SortFunc(arrays, func(a, b *ssa.Array) int { return a.Arg - b.Arg })
	return arrays
}

// copyPacked is offered each member of a pack, and makes the access at one of them.
func (c *fitter) copyPacked(v *ssa.Value, p *pack) {
	if v != p.place {
		return
	}
	if v.Op == ssa.Load {
		index := c.index(v) // that of the lowest may be yet to come
		index = c.Op(ssa.Add, index, c.Like(index, -int64(slices.Index(p.members, v))))
		c.SetAll(p.members, c.LoadPack(v.Array, index, len(p.members)))
		return
	}
	elements := make([]*ssa.Value, len(p.members))
	for i, store := range p.members {
		elements[i] = c.Get(store.Args[1])
	}
	c.StorePack(v.Array, c.index(p.lowest()), elements)
}
