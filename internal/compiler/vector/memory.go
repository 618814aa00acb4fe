package vector

import (
	"math"

	"github.com/accel/accel/internal/compiler/ssa"
)

// address is where the lanes of an access lie.
type address struct {
	array *ssa.Array
	index *ssa.Value // a vector if the shape varies
	shape shape
}

// addressOf takes an access of the source. The lanes' own arrays are interleaved, so that an index which they have in
// common reaches consecutive elements.
func (l *lanewise) addressOf(from *ssa.Value) address {
	a := address{from.Array, l.Get(from.Args[0]), l.of(from.Args[0])}
	all := l.interleaved[a.array]
	switch {
	case all == nil:
		return a
	case a.shape == uniform:
		return address{all, l.Op(ssa.Mul, a.index, l.Like(a.index, l.lanes)), consecutive}
	}
	index := l.To(ssa.I32, ssa.Truncate, l.vector(from.Args[0]))
	index = l.Op(ssa.Add, l.Op(ssa.Mul, index, l.Like(index, l.lanes)), l.Iota(ssa.I32))
	return address{all, l.To(ssa.I64, ssa.Extend, index), varying}
}

func (l *lanewise) clear(own *ssa.Array) {
	if l.interleaved == nil {
		l.interleaved = map[*ssa.Array]*ssa.Array{}
	}
	if l.interleaved[own] == nil {
		all := *own
		all.Len *= int(l.lanes)
		l.interleaved[own] = &all
	}
	l.Access(ssa.Clear, l.interleaved[own], false)
}

// withMask appends the mask to the operands of an access, if there is one.
func (l *lanewise) withMask(args ...*ssa.Value) []*ssa.Value {
	if l.isUnmasked() {
		return args
	}
	return append(args, l.mask)
}

func (l *lanewise) load(from *ssa.Value) *ssa.Value {
	a := l.addressOf(from)
	switch {
	case a.shape == uniform:
		return l.Load(a.array, a.index)
	case l.isShortTable(a.array) && a.shape != consecutive:
		return l.lookUp(a)
	case a.shape == consecutive && (a.array.Storage.Size() >= 4 || l.predicated):
		return l.Access(ssa.Load, a.array, true, l.withMask(a.index)...)
	case a.shape == consecutive:
		return l.usually(l.all(l.mask), func() *ssa.Value { return l.Access(ssa.Load, a.array, true, a.index) }, func() *ssa.Value { return l.gather(a) })
	case l.isClose(a):
		return l.loadClose(a)
	case l.words[from].words != nil:
		return l.gatherByte(l.words[from])
	}
	gathered := l.gather(a)
	if l.walksRows(from) {
		gathered.Aux = alongRows
	}
	return gathered
}

// alongRows marks a Gather in whose every round each lane goes on along a row of its own. Those rows compete for the
// cache, where scalar code would have one at a time.
const alongRows = 1

func (l *lanewise) walksRows(load *ssa.Value) bool {
	index := load.Args[0]
	return index.Op == ssa.Add && index.Args[0].Op == ssa.Param && l.of(index.Args[0]) == uniform && !l.loop.Blocks[0].Outside(index.Args[0])
}

// gather gives inactive lanes the first element, which there is since some lane is active.
func (l *lanewise) gather(a address) *ssa.Value {
	indices := l.spread(a.index, a.shape)
	if a.array.Small {
		indices = l.To(ssa.I32, ssa.Truncate, indices)
	}
	return l.Access(ssa.Gather, a.array, true, l.Op(ssa.Select, l.mask, indices, l.Like(indices, 0)))
}

func (l *lanewise) store(from *ssa.Value) {
	a, value := l.addressOf(from), from.Args[1]
	oneByOne := func() {
		index, element := l.lanesOf(a.index, a.shape), l.lanesOf(l.Get(value), l.of(value))
		l.eachLane(ssa.Void, func(lane *ssa.Value) *ssa.Value {
			l.Store(a.array, index(lane), element(lane))
			return nil
		})
	}
	switch {
	case a.shape == uniform && l.of(value) == uniform:
		l.Store(a.array, a.index, l.Get(value))
		return
	case l.isClose(a) && (a.shape.stride == -1 || a.shape.stride > 1 && l.predicated && a.shape.stride*int64(a.array.Storage.Size()) <= 16):
		l.storeClose(a, l.vector(value))
		return
	case a.shape != consecutive:
		oneByOne()
		return
	}
	elements := l.vector(value)
	if l.predicated {
		l.Access(ssa.Store, a.array, true, l.withMask(a.index, elements)...)
		return
	}
	// Some CPUs are many times slower with a mask, even a full one.
	l.If(l.all(l.mask), func() []*ssa.Value {
		l.Store(a.array, a.index, elements)
		return nil
	}, func() []*ssa.Value {
		if a.array.Storage.Size() < 4 {
			oneByOne()
		} else {
			l.Access(ssa.Store, a.array, true, a.index, elements, l.mask)
		}
		return nil
	})
}

func (l *lanewise) atomicInLanes(from *ssa.Value) *ssa.Value {
	a := l.addressOf(from)
	if l.combinesAtomic(from, a) {
		return nil
	}
	operands := []laneReader{l.lanesOf(a.index, a.shape)}
	for _, arg := range from.Args[1:] {
		operands = append(operands, l.lanesOf(l.Get(arg), l.of(arg)))
	}
	result := from.Type
	if l.uses[from.ID] == 0 {
		result = ssa.Void
	}
	return l.eachLane(result, func(lane *ssa.Value) *ssa.Value {
		return l.atomic(ssa.AtomicOp(from.Aux), a.array, readAll(operands, lane))
	})
}

// combinesAtomic makes one atomic operation serve all the lanes, if they share an element and none uses what it held.
func (l *lanewise) combinesAtomic(from *ssa.Value, a address) bool {
	op, value := ssa.AtomicOp(from.Aux), from.Args[1]
	if a.shape != uniform || l.uses[from.ID] > 0 || op > ssa.AtomicMax || op == ssa.AtomicAdd && value.Type.IsFloat() {
		return false
	}
	reducer := [...]ssa.Op{ssa.AtomicAdd: ssa.Add, ssa.AtomicMin: ssa.Min, ssa.AtomicMax: ssa.Max}[op]
	terms := l.Op(ssa.Select, l.mask, l.vector(value), l.Op(ssa.Splat, l.neutral(reducer, value.Type)))
	l.atomic(op, a.array, []*ssa.Value{a.index, l.Reduce(reducer, terms)})
	return true
}

// neutral returns the scalar that changes no sum of integers, or no extreme.
func (l *lanewise) neutral(reducer ssa.Op, t ssa.Type) *ssa.Value {
	highest := int64(math.MaxInt64) >> (64 - t.Bits())
	switch {
	case reducer == ssa.Min && t.IsFloat():
		return l.Float(t, math.Inf(1))
	case reducer == ssa.Max && t.IsFloat():
		return l.Float(t, math.Inf(-1))
	case reducer == ssa.Min:
		return l.Int(t, highest)
	case reducer == ssa.Max:
		return l.Int(t, ^highest)
	}
	return l.Int(t, 0)
}

// laneReader gives one lane of a value, by an I64.
type laneReader func(lane *ssa.Value) *ssa.Value

func readAll(readers []laneReader, lane *ssa.Value) []*ssa.Value {
	values := make([]*ssa.Value, len(readers))
	for i, read := range readers {
		values[i] = read(lane)
	}
	return values
}

// lanesOf returns the reader of a copy that has a shape. It passes a vector through memory.
func (l *lanewise) lanesOf(x *ssa.Value, s shape) laneReader {
	if !x.Vector {
		return func(lane *ssa.Value) *ssa.Value {
			if s == uniform {
				return x
			}
			if x.Type == ssa.I32 {
				lane = l.To(ssa.I32, ssa.Truncate, lane)
			}
			return l.Op(ssa.Add, x, l.Op(ssa.Mul, lane, l.Like(lane, s.stride)))
		}
	}
	if x.Op == ssa.Extend {
		narrow := l.lanesOf(x.Args[0], s)
		return func(lane *ssa.Value) *ssa.Value { return l.To(ssa.I64, ssa.Extend, narrow(lane)) }
	}
	spilled := l.laneArray(x.Type)
	l.Store(spilled, l.Int(ssa.I64, 0), x)
	return func(lane *ssa.Value) *ssa.Value { return l.Load(spilled, lane) }
}

func (l *lanewise) laneArray(t ssa.Type) *ssa.Array {
	return &ssa.Array{Name: "lanes", Storage: ssa.StorageOf(t), Space: ssa.Lanes, Len: int(l.lanes), Small: true}
}

// eachLane runs scalar code for each active lane in turn. It returns what that gives as a vector, unless the type is
// Void.
func (l *lanewise) eachLane(t ssa.Type, run laneReader) *ssa.Value {
	var results *ssa.Array
	if t != ssa.Void {
		results = l.laneArray(t)
	}
	one := func(lane *ssa.Value) {
		result := run(lane)
		if results != nil {
			l.Store(results, lane, result)
		}
	}
	if l.isUnmasked() {
		lanes := ssa.Counter{Start: l.Int(ssa.I64, 0), Limit: l.Int(ssa.I64, l.lanes), Step: l.Int(ssa.I64, 1)}
		l.For(ssa.Sequence, lanes, nil, func(lane *ssa.Value, _ []*ssa.Value) []*ssa.Value {
			one(lane)
			return nil
		})
	} else {
		var left *ssa.Value // a bit for each lane still to run
		loop := l.Loop([]*ssa.Value{l.To(ssa.I32, ssa.LaneBits, l.mask)}, func(values []*ssa.Value) *ssa.Value {
			left = values[0]
			return l.Op(ssa.Not, l.Op(ssa.Equal, left, l.Like(left, 0)))
		}, func() []*ssa.Value {
			one(l.To(ssa.I64, ssa.Extend, l.Op(ssa.TrailingZeros, left)))
			return []*ssa.Value{l.Op(ssa.And, left, l.Op(ssa.Sub, left, l.Like(left, 1)))}
		})
		brief(loop, float32(l.lanes)*0.75)
	}
	if results == nil {
		return nil
	}
	return l.Access(ssa.Load, results, true, l.Int(ssa.I64, 0))
}
