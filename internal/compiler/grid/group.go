package grid

import (
	"errors"
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// group copies the body of a group kernel for one of its items.
type group struct {
	*ssa.Copier
	kernel *kernel.Kernel
	target Target
	item   *ssa.Value

	last   *ssa.Value                // the operation that nothing follows
	flags  map[*ssa.Value]*ssa.Array // of each phase after which the group may have to stop
	borrow bool                      // the flags are an element of one of the kernel's own arrays

	// What other items may still be doing, since there has been no barrier.
	reading  []*ssa.Array
	clearing bool

	err error
}

func newGroup(c *ssa.Copier, k *kernel.Kernel, target Target) *group {
	item := c.Input(ssa.Source{Kind: ssa.Item}, ssa.I64, ssa.Range{Hi: int64(k.GroupSize() - 1)})
	return &group{Copier: c, kernel: k, target: target, item: item}
}

func (g *group) run(body *ssa.Block) error {
	if len(body.Values) > 0 {
		g.last = body.Values[len(body.Values)-1]
	}
	g.chooseFlags(body)
	g.Rewrite = g.betweenPhases
	g.Block(body)
	return g.err
}

// betweenPhases is offered each operation that all the items run.
func (g *group) betweenPhases(v *ssa.Value) bool {
	switch {
	case v.Op.IsPure() || v.Array != nil && v.Array.Space == ssa.Private:
		return false
	case v.Op == ssa.Clear:
		g.clear(v.Array)
		return true
	}
	g.finishClearing()
	switch {
	case v.Op == ssa.Check || v.Op == ssa.Shuffle:
		return false
	case isPhase(v):
		g.phase(v)
	case v.Op == ssa.If:
		g.branch(v)
	case v.Op == ssa.For || v.Op == ssa.Loop:
		g.loop(v)
	case v.Op == ssa.LoadPack:
		g.noteReading([]*ssa.Array{v.Array})
		return false
	case v.Op == ssa.Load:
		g.Set(v, g.load(v.Array, g.Get(v.Args[0])))
	default: // only a damaged file has this
		g.err = errors.New("it writes to memory outside its phases")
		return false
	}
	return true
}

func isPhase(v *ssa.Value) bool { return v.Op == ssa.For && ssa.ForKind(v.Aux) == ssa.Phase }

func (g *group) load(array *ssa.Array, index *ssa.Value) *ssa.Value {
	g.noteReading([]*ssa.Array{array})
	return g.Load(array, index)
}

// clear zeroes the item's part of a shared array.
func (g *group) clear(array *ssa.Array) {
	g.awaitReaders([]*ssa.Array{array})
	zero := g.Const(array.Storage.Type(), false, 0)
	size := g.Int(ssa.I64, int64(array.Len))
	if array.Len <= g.kernel.GroupSize() {
		g.storeIf(g.Op(ssa.Less, g.item, size), array, g.item, zero)
	} else {
		rounds := ssa.Counter{Start: g.item, Limit: size, Step: g.Int(ssa.I64, int64(g.kernel.GroupSize()))}
		g.For(ssa.Sequence, rounds, nil, func(index *ssa.Value, _ []*ssa.Value) []*ssa.Value {
			g.Store(array, index, zero)
			return nil
		})
	}
	g.clearing = true
}

func (g *group) storeIf(condition *ssa.Value, array *ssa.Array, index, value *ssa.Value) {
	g.If(condition, func() []*ssa.Value {
		g.Store(array, index, value)
		return nil
	}, nil)
}

func (g *group) phase(v *ssa.Value) {
	g.awaitReaders(g.writesOf(v))
	body := v.Blocks[0]
	g.Set(body.Params[0], g.item)
	g.Rewrite = nil
	failed := g.Try(func() { g.Block(body) })
	g.Rewrite = g.betweenPhases

	reach := g.reachOf(body.Arrays())
	switch flag := g.flags[v]; {
	case v == g.last && !g.target.EndsAtBarrier:
	case flag == nil:
		g.barrier(reach)
	case g.borrow:
		g.barrier(reach)
		g.StopIf(g.voteInBorrowed(flag, failed))
	default:
		g.StopIf(g.vote(flag, failed, reach))
	}
}

// block copies one that all the items run, and returns what it yields.
func (g *group) block(block *ssa.Block) []*ssa.Value {
	yields := g.Block(block)
	g.finishClearing()
	return yields
}

func (g *group) branch(v *ssa.Value) {
	before := g.reading
	var after []*ssa.Array
	side := func(block *ssa.Block) func() []*ssa.Value {
		return func() []*ssa.Value {
			g.reading = before
			yields := g.block(block)
			after = slices.Concat(after, g.reading)
			return yields
		}
	}
	g.SetAll(v.Results, g.If(g.Get(v.Args[0]), side(v.Blocks[0]), side(v.Blocks[1])))
	g.noteReading(after)
}

func (g *group) loop(v *ssa.Value) {
	atExit := g.reading
	round := func() []*ssa.Value {
		next := g.block(v.Blocks[len(v.Blocks)-1])
		g.awaitReaders(g.firstWrites(v.Blocks))
		return next
	}
	args := g.GetAll(v.Args)
	params := v.Blocks[0].Params
	var loop *ssa.Value
	if v.Op == ssa.For {
		rounds := ssa.Counter{Start: args[0], Limit: args[1], Step: args[2]}
		loop = g.For(ssa.Sequence, rounds, args[3:], func(counter *ssa.Value, values []*ssa.Value) []*ssa.Value {
			g.Set(params[0], ssa.Within(counter, params[0].Range))
			g.SetAll(params[1:], values)
			return round()
		})
	} else {
		loop = g.Loop(args, func(values []*ssa.Value) *ssa.Value {
			g.SetAll(params, values)
			condition := g.block(v.Blocks[0])[0]
			atExit = g.reading
			return condition
		}, round)
	}
	g.SetAll(v.Results, loop.Results)
	g.noteReading(atExit)
}
