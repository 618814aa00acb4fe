package lower

import (
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// The ranges of a count of elements, which the core bounds, and of a dimension.
var (
	counts     = ssa.Range{Lo: 0, Hi: 1 << 59}
	dimensions = ssa.Range{Lo: 1, Hi: counts.Hi}
)

// entry builds the loop over a launch's elements or groups.
func (l *lowerer) entry(fn *ir.Func) {
	kind := ssa.Elements
	if l.kernel.GroupSize() > 0 {
		kind = ssa.Groups
	}
	if l.layout.ByRows && l.layout.Row < exactly { // a row is long enough to be vectors by itself
		kind = ssa.Groups
	}
	l.each(kind, l.countInput(ssa.Begin), l.countInput(ssa.End), func(index *ssa.Value) {
		if l.layout.Pack > 0 {
			l.pack(fn, index)
			return
		}
		if !l.layout.ByRows {
			l.round(fn, index, l.position(index, int(l.layout.Rank)))
			return
		}
		last := int(l.layout.Rank) - 1
		width, outer := l.dimension(last), l.position(index, last)
		first := ssa.Within(l.Op(ssa.Mul, index, width), l.layout.Count.within(counts))
		l.each(ssa.Elements, l.Like(width, 0), width, func(column *ssa.Value) {
			l.round(fn, ssa.Within(l.Op(ssa.Add, first, column), l.layout.Count.within(counts)), append(outer, column))
		})
	})
}

func (l *lowerer) each(kind ssa.ForKind, start, limit *ssa.Value, round func(counter *ssa.Value)) {
	l.For(kind, ssa.Counter{Start: start, Limit: limit, Step: l.Like(start, 1)}, nil, func(counter *ssa.Value, _ []*ssa.Value) []*ssa.Value {
		round(counter)
		return nil
	})
}

func (l *lowerer) countInput(kind ssa.InputKind) *ssa.Value {
	return l.Input(ssa.Source{Kind: kind}, ssa.I64, l.layout.Count.within(counts))
}

// pack runs the elements that an item of a packed launch stands for. It makes all their loads first and all their stores
// last, so that neighbouring ones can become one.
func (l *lowerer) pack(fn *ir.Func, item *ssa.Value) {
	size, count := int64(l.layout.Pack), l.countInput(ssa.Count)
	first := l.Op(ssa.Mul, item, l.Like(item, size))
	whole := func() []*ssa.Value {
		origin := l.position(first, int(l.layout.Rank))
		rounds := make([]round, size)
		for i := range rounds {
			step, position := l.Like(first, int64(i)), slices.Clone(origin)
			if last := len(position) - 1; last >= 0 {
				position[last] = l.Op(ssa.Add, position[last], step)
			}
			rounds[i] = l.loadRound(fn, l.Op(ssa.Add, first, step), position)
		}
		for i := range rounds {
			l.computeRound(fn, &rounds[i])
		}
		for i := range rounds {
			l.storeRound(&rounds[i])
		}
		return nil
	}
	rest := func() []*ssa.Value {
		if l.layout.Rank == 0 {
			l.each(ssa.Sequence, first, count, func(index *ssa.Value) { l.round(fn, index, nil) })
		}
		return nil
	}
	l.If(l.Op(ssa.Less, l.Op(ssa.Add, first, l.Like(first, size-1)), count), whole, rest)
}

// round is the run of the kernel's function for one element or group.
type round struct {
	frame    *frame
	own      []*ir.Var // the parameters that are arguments
	elements []element // by argument
	results  []*ssa.Value
}

// round loads every element before it stores any, since a result may lie where an operand does.
func (l *lowerer) round(fn *ir.Func, index *ssa.Value, position []*ssa.Value) {
	r := l.loadRound(fn, index, position)
	l.computeRound(fn, &r)
	l.storeRound(&r)
}

func (l *lowerer) loadRound(fn *ir.Func, index *ssa.Value, position []*ssa.Value) round {
	params, f := l.kernel.Params(), newFrame()
	builtins := len(fn.Params) + len(fn.Results) - len(params)
	for i, v := range []*ssa.Value{index, l.countInput(ssa.Count)}[:builtins] {
		f.slots[fn.Params[i]] = l.newSlot(v)
	}
	r := round{frame: f, own: fn.Params[builtins:], elements: make([]element, len(params))}
	for n := range params {
		if params[n].Role == kernel.Element && l.layout.Operands[n].Form != Value {
			r.elements[n] = l.element(n, index, position)
		}
	}

	for i, v := range r.own {
		n := len(fn.Results) + i
		switch e := r.elements[n]; {
		case v.Form == ir.Slice:
			length := l.Input(ssa.Source{Kind: ssa.ArgLen, Arg: n}, ssa.I64, l.layout.Operands[n].Size.within(counts))
			f.arrays[v] = array{l.global(n, v.Type), length}
		case e.array == nil:
			f.slots[v] = l.newSlot(l.value(n, v.Type))
		default:
			f.slots[v] = l.newSlot(l.convert(v.Type, e.stored, l.Load(e.array, e.index)))
		}
	}
	return r
}

func (l *lowerer) computeRound(fn *ir.Func, r *round) {
	r.results = l.inline(fn, r.frame)
	for _, v := range r.own {
		r.results = append(r.results, l.slots[r.frame.slots[v]])
	}
}

func (l *lowerer) storeRound(r *round) {
	params := l.kernel.Params()
	for n, e := range r.elements {
		if e.array != nil && params[n].Write {
			l.Store(e.array, e.index, l.convert(e.stored, ir.ScalarOf(params[n].DType), r.results[n]))
		}
	}
}

// value returns an argument that is a number.
func (l *lowerer) value(n int, t ir.Scalar) *ssa.Value {
	r := l.layout.Operands[n].Size.within(ssa.Int64Range)
	switch {
	case t == ir.Bool && r.Lo == r.Hi:
		return l.Bool(r.Lo != 0)
	case t.IsHalf():
		r = ssa.StoredU16.Range()
	}
	return l.wrap(t, l.Input(ssa.Source{Kind: ssa.ArgValue, Arg: n}, typeOf(t), r))
}

// global returns the one array of an argument.
func (l *lowerer) global(n int, stored ir.Scalar) *ssa.Array {
	if l.globals[n] == nil {
		operand, param := l.layout.Operands[n], l.kernel.Params()[n]
		l.globals[n] = &ssa.Array{
			Name: param.Name, Storage: storageOf(stored), Arg: n, Small: operand.Size != Unknown, Traffic: operand.Traffic,
			Constant: param.Role == kernel.Slice && !param.Write,
		}
	}
	return l.globals[n]
}

// element is where one element argument lies.
type element struct {
	array  *ssa.Array
	index  *ssa.Value
	stored ir.Scalar
}

func (l *lowerer) element(n int, index *ssa.Value, position []*ssa.Value) element {
	operand := l.layout.Operands[n]
	stored := ir.ScalarOf(l.kernel.Params()[n].DType)
	if operand.Storage != 0 {
		stored = ir.ScalarOf(operand.Storage)
	}
	if operand.Form == Contiguous {
		return element{l.global(n, stored), index, stored}
	}
	offset := l.Int(ssa.I64, 0)
	for d, at := range position {
		strides := operand.Size.within(counts)
		if d == len(position)-1 && operand.Form == Rows {
			strides = ssa.Range{Lo: 1, Hi: 1}
		} else if d == len(position)-1 && operand.Form == RepeatedRow {
			strides = ssa.Range{}
		}
		stride := l.Input(ssa.Source{Kind: ssa.ArgStride, Arg: n, Dim: d}, ssa.I64, strides)
		offset = l.Op(ssa.Add, offset, l.Op(ssa.Mul, at, stride))
	}
	return element{l.global(n, stored), offset, stored}
}

// position splits an index among the first so many dimensions.
func (l *lowerer) position(index *ssa.Value, rank int) []*ssa.Value {
	position := make([]*ssa.Value, rank)
	for d := rank - 1; d > 0; d-- {
		position[d] = l.Op(ssa.Rem, index, l.dimension(d))
		index = l.Op(ssa.Div, index, l.dimension(d))
	}
	if rank > 0 {
		position[0] = index
	}
	return position
}

func (l *lowerer) dimension(d int) *ssa.Value {
	magnitude := min(l.layout.Count, Small)
	if d == int(l.layout.Rank)-1 {
		magnitude = l.layout.Row
	}
	return l.Input(ssa.Source{Kind: ssa.Dim, Dim: d}, ssa.I64, magnitude.within(dimensions))
}
