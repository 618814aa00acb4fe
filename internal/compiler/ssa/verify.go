package ssa

import (
	"errors"
	"fmt"
	"slices"
)

// Verify reports each value that is used where it has not been computed, and each operation whose operands have the
// wrong types. A function that passes is safe to emit.
func (fn *Func) Verify() error {
	c := verifier{visible: make([]bool, fn.Values)}
	c.block(fn.Body, nil)
	if c.errs != nil {
		return fmt.Errorf("%s is ill-formed: %w", fn.Name, errors.Join(c.errs...))
	}
	return nil
}

type verifier struct {
	visible []bool // by ID
	errs    []error
}

// block checks one, and then another that can use its values, unless that is nil.
func (c *verifier) block(block, inner *Block) {
	c.show(true, block.Params...)
	for _, v := range block.Values {
		c.use(v.Args)
		if !wellTyped(v) {
			c.errs = append(c.errs, fmt.Errorf("%s:%s = %s %s has operands of the wrong types", v, v.Type, v.Op, operands(v.Args)))
		}
		if v.Op == Loop {
			c.block(v.Blocks[0], v.Blocks[1])
		} else {
			for _, b := range v.Blocks {
				c.block(b, nil)
			}
		}
		c.show(true, v)
		c.show(true, v.Results...)
	}
	c.use(block.Yields)
	if inner != nil {
		c.block(inner, nil)
	}
	c.show(false, block.Params...)
	for _, v := range block.Values {
		c.show(false, v)
		c.show(false, v.Results...)
	}
}

func (c *verifier) show(visible bool, values ...*Value) {
	for _, v := range values {
		c.visible[v.ID] = visible
	}
}

func (c *verifier) use(values []*Value) {
	for _, v := range values {
		if v.Op != Const && v.Op != Undef && !c.visible[v.ID] {
			c.errs = append(c.errs, fmt.Errorf("%s is used where it has not been computed", v))
		}
	}
}

func alike(x, y *Value) bool { return x.Type == y.Type && x.Vector == y.Vector }

func isScalar(v *Value, t Type) bool { return v.Type == t && !v.Vector }

// allLike reports whether there are count values, each like the model.
func allLike(values []*Value, count int, model *Value) bool {
	return len(values) == count && !slices.ContainsFunc(values, func(v *Value) bool { return !alike(v, model) })
}

func wellTyped(v *Value) bool {
	args := v.Args
	switch op := v.Op; {
	case op == Input || op == Iota || op == Clear || op == Barrier || op == Stop || op == Try:
		return len(args) == 0
	case op == Loop || op == For || op == If:
		return wellTypedControl(v)
	case len(args) == 0:
		return false
	case op == Unpack:
		return args[0].Op == LoadPack && v.Aux < args[0].Aux
	case op == Shuffle:
		return isScalar(v, I32) && allLike(args, 2, v)
	case op == Check:
		return len(args) == 3 && isScalar(args[0], Bool) && isScalar(args[1], I64) && isScalar(args[2], I64)
	case !op.IsPure():
		return wellTypedAccess(v)
	case op.IsComparison():
		numbers := args[0].Type.IsInteger() && op != LessEqual || args[0].Type.IsFloat() && op != LessUnsigned
		return numbers && allLike(args, 2, args[0]) && v.Vector == args[0].Vector
	case op == Select:
		return args[0].Type == Bool && args[0].Vector == v.Vector && allLike(args[1:], 2, v)
	case op == Call:
		return v.Type.IsFloat() && allLike(args, len(args), v)
	case op == Permute:
		return v.Vector && len(args) == 2 && alike(args[0], v) && args[1].Type.IsInteger() && args[1].Type.Bits() == v.Type.Bits()
	case op == ZipLow || op == ZipHigh:
		return v.Vector && v.Type.Bits() == 32 && allLike(args, 2, v)
	case op == FMA:
		return v.Type.IsFloat() && allLike(args, 3, v)
	case op == Not:
		return v.Type == Bool && allLike(args, 1, v)
	case op >= Neg && op <= Round:
		return v.Type.IsFloat() && allLike(args, 1, v)
	case op == And || op == Or || op == Xor:
		return !v.Type.IsFloat() && allLike(args, 2, v)
	case op >= Add && op <= Div || op == Min || op == Max:
		return v.Type != Bool && allLike(args, 2, v)
	case op <= ShiftRightSigned:
		return v.Type.IsInteger() && allLike(args, 2, v)
	}
	return len(args) == 1 && wellTypedConversion(v, args[0])
}

func wellTypedConversion(v, x *Value) bool {
	to, from := v.Type, x.Type
	switch v.Op {
	case Splat:
		return to == from && !x.Vector
	case Reduce:
		return to == from && x.Vector
	case LaneBits:
		return to == I32 && from == Bool && x.Vector
	case TrailingZeros:
		return to == I32 && isScalar(x, I32)
	case Extend, ExtendUnsigned:
		return to == I64 && from == I32
	case Truncate:
		return to == I32 && from == I64
	case ToFloat:
		return to.IsFloat() && from.IsInteger()
	case ToInteger:
		return to.IsInteger() && from.IsFloat()
	case Resize:
		return to.IsFloat() && from.IsFloat() && to != from
	case Bitcast:
		return to.Bits() == from.Bits() && (to.IsFloat() && from.IsInteger() || to.IsInteger() && from.IsFloat())
	case FromHalf:
		return to == F32 && from == I32
	}
	return (v.Op == ToHalf || v.Op == ToBFloat) && to == I32 && from == F32
}

func wellTypedAccess(v *Value) bool {
	index, rest := v.Args[0], v.Args[1:]
	if v.Op == GatherQuads {
		return index.Vector && index.Type == I64 && len(rest) == 1 && isScalar(rest[0], I64) && v.Array.Storage.Size() == 4
	}
	if !index.Type.IsInteger() || index.Vector != (v.Op == Gather) || v.Vector && v.Op != Gather && index.Type != I64 {
		return false
	}
	element := &Value{Type: v.Array.Storage.Type(), Vector: v.Vector}
	switch {
	case v.Op == StorePack:
		return allLike(rest, int(v.Aux), element)
	case v.Op == Atomic && AtomicOp(v.Aux) == AtomicCompareExchange:
		return element.Type.IsInteger() && allLike(rest, 2, element)
	case v.Op == Atomic:
		return v.Array.Storage.Size() >= 4 && allLike(rest, 1, element)
	case v.Op == Store && (len(rest) == 0 || !alike(rest[0], element)):
		return false
	case v.Op == Store:
		rest = rest[1:]
	}
	return len(rest) == 0 || v.Vector && allLike(rest, 1, &Value{Type: Bool, Vector: true})
}

func wellTypedControl(v *Value) bool {
	if v.Op == If {
		return isScalar(v.Args[0], Bool) && slices.EqualFunc(v.Blocks[0].Yields, v.Results, alike) && slices.EqualFunc(v.Blocks[1].Yields, v.Results, alike)
	}
	initial, params, next := v.Carried()
	if !slices.EqualFunc(initial, params, alike) || !slices.EqualFunc(next, params, alike) || !slices.EqualFunc(v.Results, params, alike) {
		return false
	}
	if v.Op == Loop {
		return isScalar(v.Blocks[0].Yields[0], Bool)
	}
	counter := v.Blocks[0].Params[0]
	return counter.Type.IsInteger() && !counter.Vector && allLike(v.Args[:3], 3, counter)
}
