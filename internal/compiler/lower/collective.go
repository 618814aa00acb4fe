package lower

import (
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

// collective builds GroupSum or one of its like. Each form keeps the order that package kernel defines.
type collective struct {
	*lowerer
	name   string
	t      ir.Scalar
	values *ssa.Array
	first  *ssa.Value // the index of the first of them
	items  int64
}

func (l *lowerer) collective(e *ir.Expr) *ssa.Value {
	c := collective{l, e.Name, e.Type, l.frame.arrays[e.Args[0].Var].Array, l.expr(e.Args[1]), int64(e.Args[2].Bits)}
	if c.items != int64(l.kernel.GroupSize()) {
		panic(errDamaged)
	}
	c.values.Sliced = true
	anyOrder := c.t.IsInteger() || c.name == "GroupMin" || c.name == "GroupMax"
	switch {
	case anyOrder && !l.target.Grid:
		return c.inTurn()
	case c.name == "GroupScan":
		return c.scan()
	case c.shuffles():
		return c.reduceByShuffles()
	}
	return c.reduceByColumns()
}

func (c collective) shuffles() bool {
	return c.target.Subgroup > 0 && c.items%int64(c.target.Subgroup) == 0
}

func (c collective) int(n int64) *ssa.Value { return c.Int(ssa.I64, n) }

func (c collective) plus(index *ssa.Value, n int64) *ssa.Value { return c.Op(ssa.Add, index, c.int(n)) }

func (c collective) value(item *ssa.Value) *ssa.Value {
	return c.load(c.values, c.t, c.Op(ssa.Add, item, c.first))
}

// combine leaves a sum of narrow integers for its caller to wrap.
func (c collective) combine(x, y *ssa.Value) *ssa.Value {
	switch c.name {
	case "GroupMin":
		return c.extreme("min", c.t, x, y)
	case "GroupMax":
		return c.extreme("max", c.t, x, y)
	}
	return c.Op(ssa.Add, x, y)
}

// halves combines the terms numbered first, first+step and so on, below count.
func (c collective) halves(first, step, count int64, term func(int64) *ssa.Value) *ssa.Value {
	if first+step >= count {
		return term(first)
	}
	return c.combine(c.halves(first, 2*step, count, term), c.halves(first+step, 2*step, count, term))
}

// column combines the values whose numbers differ from an item's by a multiple of width.
func (c collective) column(item *ssa.Value, width int64) *ssa.Value {
	return c.halves(0, width, c.items, func(offset int64) *ssa.Value { return c.value(c.plus(item, offset)) })
}

// scratch returns an array of the group's, which holds values as registers do.
func (c collective) scratch(length int64) *ssa.Array {
	array := &ssa.Array{Name: "partial", Storage: ssa.StorageOf(typeOf(c.t)), Space: ssa.Shared, Len: int(length), Small: true}
	c.Access(ssa.Clear, array, false)
	return array
}

// eachItem builds a phase for the first so many items.
func (c collective) eachItem(count int64, build func(item *ssa.Value)) {
	if !c.target.Grid {
		c.each(ssa.Phase, c.int(0), c.int(count), build)
		return
	}
	c.each(ssa.Phase, c.int(0), c.int(c.items), func(item *ssa.Value) {
		c.If(c.Op(ssa.Less, item, c.int(count)), func() []*ssa.Value {
			build(item)
			return nil
		}, nil)
	})
}

// inTurn is a plain loop, which a CPU's compiler makes a vector reduction of.
func (c collective) inTurn() *ssa.Value {
	start, initial := c.int(0), c.value(c.int(0))
	if c.name == "GroupSum" || c.name == "GroupScan" {
		initial = c.Like(initial, 0)
	}
	rounds := ssa.Counter{Start: start, Limit: c.int(c.items), Step: c.int(1)}
	loop := c.For(ssa.Sequence, rounds, []*ssa.Value{initial}, func(item *ssa.Value, soFar []*ssa.Value) []*ssa.Value {
		next := c.combine(soFar[0], c.value(item))
		if c.name == "GroupScan" {
			c.Store(c.values, c.Op(ssa.Add, item, c.first), c.wrap(c.t, next))
		}
		return []*ssa.Value{next}
	})
	return c.wrap(c.t, loop.Results[0])
}

// reduceByShuffles has each subgroup find the whole result for itself, and so needs no barrier.
func (c collective) reduceByShuffles() *ssa.Value {
	width := int64(c.target.Subgroup)
	lane := c.Op(ssa.And, c.Input(ssa.Source{Kind: ssa.Item}, ssa.I64, ssa.Range{Hi: c.items - 1}), c.int(width-1))
	result := c.column(lane, width)
	for half := width / 2; half > 0; half /= 2 {
		result = c.combine(result, c.shuffle(result, c.Op(ssa.Xor, lane, c.int(half))))
	}
	return c.wrap(c.t, result)
}

// reduceByColumns has a few items, or the lanes of a vector, take a column each.
func (c collective) reduceByColumns() *ssa.Value {
	const width = ir.ReductionRoom
	if c.items <= width || c.items%width != 0 || c.target.Grid && c.items <= 2*width { // which is not worth a barrier
		return c.wrap(c.t, c.column(c.int(0), 1))
	}
	columns := c.scratch(width)
	c.eachItem(width, func(item *ssa.Value) { c.Store(columns, item, c.column(item, width)) })
	return c.wrap(c.t, c.halves(0, 1, width, func(i int64) *ssa.Value { return c.Load(columns, c.int(i)) }))
}

// shuffle returns the x of a lane, which is an I64.
func (c collective) shuffle(x, lane *ssa.Value) *ssa.Value {
	switch x.Type {
	case ssa.F32:
		return c.To(ssa.F32, ssa.Bitcast, c.shuffle(c.To(ssa.I32, ssa.Bitcast, x), lane))
	case ssa.F64:
		return c.To(ssa.F64, ssa.Bitcast, c.shuffle(c.To(ssa.I64, ssa.Bitcast, x), lane))
	case ssa.I64:
		word := func(x *ssa.Value) *ssa.Value {
			return c.To(ssa.I64, ssa.ExtendUnsigned, c.shuffle(c.To(ssa.I32, ssa.Truncate, x), lane))
		}
		return c.Op(ssa.Or, word(x), c.Op(ssa.ShiftLeft, word(c.Op(ssa.ShiftRight, x, c.int(32))), c.int(32)))
	}
	return c.Shuffle(x, c.To(ssa.I32, ssa.Truncate, lane))
}

// scanRun is how many values are scanned by doubling.
const scanRun = 32

func (c collective) scan() *ssa.Value {
	sums := c.scanRuns()
	sumAt := func(item *ssa.Value) *ssa.Value { return c.Load(sums, c.plus(item, ir.ScanMargin)) }
	var carries []*ssa.Value // the last sum of each run
	for start := int64(0); start < c.items; start += scanRun {
		last := sumAt(c.int(min(start+scanRun, c.items) - 1))
		if start > 0 {
			last = c.combine(last, carries[len(carries)-1])
		}
		carries = append(carries, last)
	}
	c.eachItem(c.items, func(item *ssa.Value) {
		sum, carry := sumAt(item), carries[0]
		for run := 1; run < len(carries)-1; run++ {
			carry = c.Op(ssa.Select, c.Op(ssa.Less, item, c.int(int64(run+1)*scanRun)), carry, carries[run])
		}
		sum = c.Op(ssa.Select, c.Op(ssa.Less, item, c.int(scanRun)), sum, c.combine(sum, carry))
		c.Store(c.values, c.Op(ssa.Add, item, c.first), c.wrap(c.t, sum))
	})
	return c.wrap(c.t, carries[len(carries)-1])
}

// scanRuns returns an array that has the scan of each run by itself, after a margin.
func (c collective) scanRuns() *ssa.Array {
	// step adds an earlier sum, unless that would be from before the item's run.
	step := func(item, sum, earlier *ssa.Value, distance int64) *ssa.Value {
		place := c.Op(ssa.And, c.To(ssa.I32, ssa.Truncate, item), c.Int(ssa.I32, scanRun-1))
		return c.Op(ssa.Select, c.Op(ssa.Less, place, c.Like(place, distance)), sum, c.combine(sum, earlier))
	}
	shuffles := c.shuffles() && c.target.Subgroup == scanRun
	sums := c.scratch(c.items + ir.ScanMargin)
	c.eachItem(c.items, func(item *ssa.Value) {
		sum := c.value(item)
		for distance := int64(1); shuffles && distance < scanRun; distance *= 2 {
			sum = step(item, sum, c.shuffle(sum, c.Op(ssa.And, c.plus(item, -distance), c.int(scanRun-1))), distance)
		}
		c.Store(sums, c.plus(item, ir.ScanMargin), sum)
	})
	if shuffles {
		return sums
	}
	next := c.scratch(c.items + ir.ScanMargin)
	for distance := int64(1); distance < min(scanRun, c.items); distance *= 2 {
		c.eachItem(c.items, func(item *ssa.Value) {
			own := c.plus(item, ir.ScanMargin)
			c.Store(next, own, step(item, c.Load(sums, own), c.Load(sums, c.plus(own, -distance)), distance))
		})
		sums, next = next, sums
	}
	return sums
}
