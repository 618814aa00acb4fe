package ssa

import (
	"math"
	"slices"
)

// Builder makes a function. Its methods return a value that equals the one asked for, which may be an earlier one.
type Builder struct {
	fn     *Func
	stack  []*Block // the blocks being built, outermost first
	pure   map[key]*Value
	loaded map[element]*Value // from constant arrays
	facts  []fact             // conditions that hold in the block being built
	slab   []Value
}

// key is all that tells one operation without effects from another.
type key struct {
	op     Op
	t      Type
	vector bool
	args   [3]int32
	aux    uint64
}

type element struct {
	array  *Array
	index  *Value
	vector bool
}

type fact struct {
	condition *Value
	holds     bool
}

// NewBuilder starts a function whose vectors, if it will have any, have so many lanes.
func NewBuilder(name string, lanes int) *Builder {
	body := &Block{open: true}
	return &Builder{fn: &Func{Name: name, Body: body, Lanes: lanes}, stack: []*Block{body}, pure: make(map[key]*Value, 128), loaded: map[element]*Value{}}
}

// Finish returns the function, without what nothing uses.
func (b *Builder) Finish() *Func {
	removeDead(b.fn)
	return b.fn
}

func (b *Builder) newValue(op Op, t Type, vector bool, args []*Value) *Value {
	if len(b.slab) == 0 {
		b.slab = make([]Value, 64)
	}
	v := &b.slab[0]
	b.slab = b.slab[1:]
	*v = Value{ID: b.fn.Values, Op: op, Type: t, Vector: vector, Args: slices.Clone(args), Range: FullRange(t)}
	b.fn.Values++
	return v
}

func (b *Builder) current() *Block { return b.stack[len(b.stack)-1] }

// Append puts an operation last in the block being built.
func (b *Builder) Append(v *Value) *Value { return place(v, b.current()) }

// Remove takes back the operation that is last in the block being built. It may be appended again.
func (b *Builder) Remove(v *Value) {
	block := b.current()
	block.Values = slices.DeleteFunc(block.Values, func(other *Value) bool { return other == v })
}

func place(v *Value, block *Block) *Value {
	v.Block = block
	block.Values = append(block.Values, v)
	return v
}

// intern returns the one value for an operation without effects. A new one goes ahead of every loop in which its
// operands do not change.
func (b *Builder) intern(op Op, t Type, vector bool, aux uint64, args ...*Value) *Value {
	k, depth := key{op: op, t: t, vector: vector, aux: aux}, 0
	for i, arg := range args {
		k.args[i] = int32(arg.ID)
		depth = max(depth, depthOf(arg))
	}
	if v := b.pure[k]; v != nil && (v.Block == nil || v.Block.open) {
		return v
	}
	v := b.newValue(op, t, vector, args)
	v.Aux = aux
	v.Range = rangeOf(v, b.fn.Lanes)
	b.pure[k] = v
	if op == Const || op == Undef {
		return v
	}
	for depth+1 < len(b.stack) && !b.stack[depth+1].repeats {
		depth++
	}
	return place(v, b.stack[depth])
}

func depthOf(v *Value) int {
	if v.Block == nil {
		return 0
	}
	return v.Block.depth
}

// Const returns the constant with those bits.
func (b *Builder) Const(t Type, vector bool, bits uint64) *Value {
	if t == I32 {
		bits = uint64(int32(bits))
	}
	return b.intern(Const, t, vector, bits)
}

// Int returns an integer constant.
func (b *Builder) Int(t Type, n int64) *Value { return b.Const(t, false, uint64(n)) }

// Float returns a float constant.
func (b *Builder) Float(t Type, x float64) *Value {
	if t == F32 {
		return b.Const(t, false, uint64(math.Float32bits(float32(x))))
	}
	return b.Const(t, false, math.Float64bits(x))
}

// Bool returns true or false.
func (b *Builder) Bool(x bool) *Value { return b.boolean(x, false) }

func (b *Builder) boolean(x, vector bool) *Value {
	if x {
		return b.Const(Bool, vector, 1)
	}
	return b.Const(Bool, vector, 0)
}

// Like returns an integer constant of another value's type, and a vector if that is one.
func (b *Builder) Like(v *Value, n int64) *Value { return b.Const(v.Type, v.Vector, uint64(n)) }

// Undef returns a value whose contents do not matter.
func (b *Builder) Undef(t Type, vector bool) *Value { return b.intern(Undef, t, vector, 0) }

// Iota returns the vector of lane numbers.
func (b *Builder) Iota(t Type) *Value { return b.intern(Iota, t, true, 0) }

// Input returns a fact about the launch. An integer one lies in the range.
func (b *Builder) Input(source Source, t Type, r Range) *Value {
	if r.Lo == r.Hi && t.IsInteger() {
		return b.Int(t, r.Lo)
	}
	number := slices.Index(b.fn.Inputs, source)
	if number < 0 {
		number = len(b.fn.Inputs)
		b.fn.Inputs = append(b.fn.Inputs, source)
	}
	k := key{op: Input, t: t, aux: uint64(number)}
	if b.pure[k] == nil {
		v := b.newValue(Input, t, false, nil)
		v.Aux = k.aux
		b.pure[k] = place(v, b.fn.Body)
	}
	return Within(b.pure[k], r)
}

// Op returns an operation without effects whose result has the type of its last operand, or Bool for a comparison.
// Its operands are all vectors or all scalars.
func (b *Builder) Op(op Op, args ...*Value) *Value {
	t := args[len(args)-1].Type
	if op.IsComparison() {
		t = Bool
	}
	return b.To(t, op, args...)
}

// To is [Builder.Op] for a result of any type.
func (b *Builder) To(t Type, op Op, args ...*Value) *Value {
	if op.Commutes() && !args[0].Type.IsFloat() && comesFirst(args[1], args[0]) {
		args = []*Value{args[1], args[0]}
	}
	v := b.simplify(op, t, args)
	if v == nil {
		v = b.intern(op, t, op == Splat || args[0].Vector && op != LaneBits, 0, args...)
	}
	if v.Type.IsInteger() && v.Range.Lo == v.Range.Hi {
		return b.Like(v, v.Range.Lo)
	}
	return b.resolve(v)
}

// comesFirst orders the operands of an operation that commutes: what changes most often first, and constants last.
func comesFirst(x, y *Value) bool {
	switch {
	case x.IsConst() || y.IsConst():
		return !x.IsConst()
	case depthOf(x) != depthOf(y):
		return depthOf(x) > depthOf(y)
	}
	return x.ID < y.ID
}

// Reduce combines the lanes of a vector.
func (b *Builder) Reduce(op Op, x *Value) *Value {
	return b.intern(Reduce, x.Type, false, uint64(op), x)
}

// resolve returns a constant for a condition that is known here.
func (b *Builder) resolve(v *Value) *Value {
	if v.Type == Bool {
		for _, f := range b.facts {
			if f.condition == v {
				return b.boolean(f.holds, v.Vector)
			}
			if f.holds && bounds(f.condition, v) {
				return b.boolean(true, v.Vector)
			}
		}
	}
	return v
}

// bounds reports whether two conditions put one value above a constant, and the first's is no lower. So a check of a
// slice's last element serves the others.
func bounds(known, v *Value) bool {
	if known.Op != v.Op || v.Op != Less && v.Op != LessUnsigned || known.Args[1] != v.Args[1] || !v.Args[1].Type.IsInteger() {
		return false
	}
	higher, lower := known.Args[0], v.Args[0]
	return higher.IsConst() && lower.IsConst() && lower.Int() >= 0 && higher.Int() >= lower.Int()
}

// Assume notes what a scalar condition is, for the rest of the block being built.
func (b *Builder) Assume(condition *Value, holds bool) {
	b.facts = append(b.facts, fact{condition, holds})
	switch {
	case condition.Op == Not:
		b.Assume(condition.Args[0], !holds)
	case condition.Op == And && holds, condition.Op == Or && !holds:
		b.Assume(condition.Args[0], holds)
		b.Assume(condition.Args[1], holds)
	}
}

// Access appends a [Load], [Gather], [Store] or [Clear]. A result is a vector if vector is true. It may return an
// earlier load of a constant array instead.
func (b *Builder) Access(op Op, array *Array, vector bool, args ...*Value) *Value {
	t := Void
	if op == Load || op == Gather || op == GatherQuads {
		t = array.Storage.Type()
	}
	isShared := (op == Load || op == Gather) && array.Constant && len(args) == 1
	if isShared {
		if v := b.loaded[element{array, args[0], vector}]; v != nil && v.Block.open {
			return v
		}
	}
	v := b.newValue(op, t, vector, args)
	v.Array = array
	if isShared {
		b.loaded[element{array, args[0], vector}] = v
	}
	if t == I32 {
		v.Range = array.Storage.Range()
	}
	return b.Append(v)
}

// Load appends the load of one element.
func (b *Builder) Load(array *Array, index *Value) *Value { return b.Access(Load, array, false, index) }

// Store appends the store of an element, or of all the lanes of a vector.
func (b *Builder) Store(array *Array, index, value *Value) {
	b.Access(Store, array, value.Vector, index, value)
}

// Atomic appends one.
func (b *Builder) Atomic(op AtomicOp, array *Array, args ...*Value) *Value {
	v := b.newValue(Atomic, array.Storage.Type(), false, args)
	v.Array, v.Aux = array, uint64(op)
	return b.Append(v)
}

// Check appends a check, unless the condition is known to hold.
func (b *Builder) Check(fault Fault, condition, index, size *Value) {
	condition = b.resolve(condition)
	if condition.Is(1) {
		return
	}
	b.Append(b.newValue(Check, Void, false, []*Value{condition, index, size})).Aux = uint64(fault)
	if !condition.IsConst() {
		b.Assume(condition, true)
	}
}
