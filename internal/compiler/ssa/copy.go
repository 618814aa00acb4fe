package ssa

import "slices"

// Copier builds a function from another. It is the frame of a pass.
type Copier struct {
	*Builder
	From *Func

	// Rewrite is offered each operation. It returns false to have it copied. Otherwise it has built its own form, and
	// has called Set for the operation, or for each of its results.
	Rewrite func(v *Value) bool

	// KeepsRanges is for a pass that computes each value only where the original is, and as the same number.
	KeepsRanges bool

	copies []*Value // by ID
}

// NewCopier starts a function whose vectors will have so many lanes.
func NewCopier(from *Func, lanes int) *Copier {
	return &Copier{Builder: NewBuilder(from.Name, lanes), From: from, copies: make([]*Value, from.Values)}
}

// Fork returns a copier for the same function that starts with the same copies, and then has its own.
func (c *Copier) Fork() *Copier {
	return &Copier{Builder: c.Builder, From: c.From, copies: slices.Clone(c.copies)}
}

// Get returns the latest copy of a value.
func (c *Copier) Get(v *Value) *Value {
	switch v.Op {
	case Const:
		return c.Const(v.Type, v.Vector, v.Aux)
	case Undef:
		return c.Undef(v.Type, v.Vector)
	}
	return c.copies[v.ID]
}

// GetAll is [Copier.Get] for a list.
func (c *Copier) GetAll(values []*Value) []*Value {
	copies := make([]*Value, len(values))
	for i, v := range values {
		copies[i] = c.Get(v)
	}
	return copies
}

// Set makes one value the copy of another.
func (c *Copier) Set(v, copied *Value) { c.copies[v.ID] = copied }

// SetAll is [Copier.Set] for two lists.
func (c *Copier) SetAll(values, copies []*Value) {
	for i, v := range values {
		c.Set(v, copies[i])
	}
}

// Block copies the operations of a block into the one being built, and returns the copies of what it yields. Its
// parameters must have been set.
func (c *Copier) Block(block *Block) []*Value {
	for _, v := range block.Values {
		if c.Rewrite == nil || !c.Rewrite(v) {
			c.Copy(v)
		}
	}
	return c.GetAll(block.Yields)
}

// Copy builds an operation as it is, and offers those within it to Rewrite.
func (c *Copier) Copy(v *Value) {
	args := c.GetAll(v.Args)
	switch v.Op {
	case Input:
		c.Set(v, c.Input(c.From.Inputs[v.Aux], v.Type, v.Range))
	case Load, Store, Clear, Atomic:
		c.CopyAccess(v, v.Array, args)
	case LoadPack:
		c.Set(v, c.loadPack(v.Array, args[0], v.Aux))
	case Unpack:
		c.Set(v, c.unpack(args[0], v.Aux))
	case StorePack:
		c.StorePack(v.Array, args[0], args[1:])
	case Call:
		c.Set(v, c.Call(c.From.Callees[v.Aux], args...))
	case Shuffle:
		c.Set(v, c.Shuffle(args[0], args[1]))
	case Check:
		c.Check(Fault(v.Aux), args[0], args[1], args[2])
	case If:
		c.SetAll(v.Results, c.If(args[0], c.side(v.Blocks[0]), c.side(v.Blocks[1])))
	case For:
		c.SetAll(v.Results, c.CopyFor(v, Counter{args[0], args[1], args[2]}, args[3:]).Results)
	case Loop:
		head := func(values []*Value) *Value {
			c.SetAll(v.Blocks[0].Params, values)
			return c.Block(v.Blocks[0])[0]
		}
		c.SetAll(v.Results, c.Loop(args, head, func() []*Value { return c.Block(v.Blocks[1]) }).Results)
	default:
		copied := c.To(v.Type, v.Op, args...)
		if c.KeepsRanges && !copied.IsConst() {
			Within(copied, v.Range)
		}
		c.Set(v, copied)
	}
}

// CopyAccess builds a scalar [Load], [Store], [Atomic] or [Clear] with another array or other operands.
func (c *Copier) CopyAccess(v *Value, array *Array, args []*Value) {
	if v.Op == Atomic {
		c.Set(v, c.Atomic(AtomicOp(v.Aux), array, args...))
	} else {
		c.Set(v, c.Access(v.Op, array, false, args...))
	}
}

func (c *Copier) side(block *Block) func() []*Value {
	return func() []*Value {
		if block.Cold {
			c.MarkCold()
		}
		return c.Block(block)
	}
}

// CopyFor builds a [For] with the body of another, for some of its rounds.
func (c *Copier) CopyFor(v *Value, rounds Counter, initial []*Value) *Value {
	body := v.Blocks[0]
	return c.For(ForKind(v.Aux), rounds, initial, func(counter *Value, values []*Value) []*Value {
		c.Set(body.Params[0], Within(counter, body.Params[0].Range))
		c.SetAll(body.Params[1:], values)
		return c.Block(body)
	})
}
