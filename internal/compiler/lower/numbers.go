package lower

import (
	"math"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

// This file has the rules of the kernel language for numbers: those of Go, with floats saturating as they become
// integers.

// wrap brings the result of an operation on an integer narrower than 32 bits back into its type's range.
func (l *lowerer) wrap(t ir.Scalar, x *ssa.Value) *ssa.Value {
	if !t.IsInteger() || t.Size() >= 4 || x.Range.In(storageOf(t).Range()) {
		return x
	}
	if !t.IsSigned() {
		return l.Op(ssa.And, x, l.Like(x, storageOf(t).Range().Hi))
	}
	unused := l.Like(x, int64(32-8*t.Size()))
	return l.Op(ssa.ShiftRightSigned, l.Op(ssa.ShiftLeft, x, unused), unused)
}

func (l *lowerer) divide(e *ir.Expr, x, y *ssa.Value) *ssa.Value {
	operator, t := e.Name, e.Args[0].Type
	if t.IsFloat() {
		return l.Op(ssa.Div, x, y)
	}
	zero := l.Int(ssa.I64, 0)
	l.Check(l.faultOf(fault.Division, e), l.Op(ssa.Not, l.Op(ssa.Equal, y, l.Like(y, 0))), zero, zero)
	switch {
	case operator == "/" && t.IsSigned():
		return l.wrap(t, l.Op(ssa.Div, x, y))
	case operator == "/":
		return l.Op(ssa.DivUnsigned, x, y)
	case t.IsSigned():
		return l.Op(ssa.Rem, x, y)
	}
	return l.Op(ssa.RemUnsigned, x, y)
}

// shift takes a count of any integer type. One that is negative is a fault, and a long one shifts everything out.
func (l *lowerer) shift(e *ir.Expr, x, count *ssa.Value) *ssa.Value {
	operator, t, countType := e.Name, e.Args[0].Type, e.Args[1].Type
	if countType.IsSigned() {
		l.Check(l.faultOf(fault.Shift, e), l.Op(ssa.Not, l.Op(ssa.Less, count, l.Like(count, 0))), l.convert(ir.Int, countType, count), l.Int(ssa.I64, 0))
	}
	width := int64(x.Type.Bits())
	isShort := l.Op(ssa.LessUnsigned, count, l.Like(count, width))
	count = l.resize(x.Type, false, count)
	switch {
	case operator == "<<":
		return l.wrap(t, l.Op(ssa.Select, isShort, l.Op(ssa.ShiftLeft, x, count), l.Like(x, 0)))
	case t.IsSigned():
		return l.Op(ssa.ShiftRightSigned, x, l.Op(ssa.Select, isShort, count, l.Like(x, width-1)))
	}
	return l.Op(ssa.Select, isShort, l.Op(ssa.ShiftRight, x, count), l.Like(x, 0))
}

// resize gives an integer another width.
func (l *lowerer) resize(to ssa.Type, signed bool, x *ssa.Value) *ssa.Value {
	switch {
	case x.Type == to:
		return x
	case to == ssa.I32:
		return l.To(to, ssa.Truncate, x)
	case signed:
		return l.To(to, ssa.Extend, x)
	}
	return l.To(to, ssa.ExtendUnsigned, x)
}

// convert is kernel.Convert.
func (l *lowerer) convert(to, from ir.Scalar, x *ssa.Value) *ssa.Value {
	held := typeOf(to)
	switch {
	case to == from:
		return x
	case from.IsHalf():
		return l.convert(to, ir.F32, l.widenHalf(from, x))
	case to.IsHalf():
		return l.narrowHalf(to, l.convert(ir.F32, from, x))
	case to == ir.Bool:
		return l.Op(ssa.Not, l.Op(ssa.Equal, x, l.Const(x.Type, false, 0)))
	case from == ir.Bool && to.IsFloat():
		return l.Op(ssa.Select, x, l.Float(held, 1), l.Float(held, 0))
	case from == ir.Bool:
		return l.Op(ssa.Select, x, l.Int(held, 1), l.Int(held, 0))
	case from.IsFloat() && to.IsFloat():
		return l.To(held, ssa.Resize, x)
	case from.IsFloat():
		return l.saturate(to, x)
	case to.IsFloat():
		return l.toFloat(held, from, x)
	}
	return l.wrap(to, l.resize(held, from.IsSigned(), x))
}

func (l *lowerer) toFloat(to ssa.Type, from ir.Scalar, x *ssa.Value) *ssa.Value {
	switch {
	case from.IsSigned() || x.Range.Lo >= 0:
		return l.To(to, ssa.ToFloat, x)
	case x.Type == ssa.I32:
		return l.To(to, ssa.ToFloat, l.To(ssa.I64, ssa.ExtendUnsigned, x))
	}
	// One with the top bit set is halved. Its last bit sticks, so that the sum rounds as the whole would.
	one, isLarge := l.Like(x, 1), l.Op(ssa.Less, x, l.Like(x, 0))
	halved := l.Op(ssa.Or, l.Op(ssa.ShiftRight, x, one), l.Op(ssa.And, x, one))
	converted := l.To(to, ssa.ToFloat, l.Op(ssa.Select, isLarge, halved, x))
	return l.Op(ssa.Select, isLarge, l.Op(ssa.Add, converted, converted), converted)
}

// saturate is kernel.Saturate.
func (l *lowerer) saturate(to ir.Scalar, x *ssa.Value) *ssa.Value {
	held := typeOf(to)
	lowest, highest := to.Range()
	var n *ssa.Value
	switch {
	case to.IsSigned() || to.Size() < 4:
		n = l.To(held, ssa.ToInteger, x)
	default: // the top bit is converted apart
		top := l.Float(x.Type, math.Ldexp(1, held.Bits()-1))
		isLarge := l.Op(ssa.LessEqual, top, x)
		n = l.To(held, ssa.ToInteger, l.Op(ssa.Select, isLarge, l.Op(ssa.Sub, x, top), x))
		n = l.Op(ssa.Select, isLarge, l.Op(ssa.Xor, n, l.Like(n, -1<<(held.Bits()-1))), n)
	}
	low := l.Op(ssa.Select, l.Op(ssa.Equal, x, x), l.Int(held, lowest), l.Int(held, 0))
	n = l.Op(ssa.Select, l.Op(ssa.Less, l.Float(x.Type, float64(lowest)), x), n, low)
	n = l.Op(ssa.Select, l.Op(ssa.LessEqual, l.Float(x.Type, float64(highest)+1), x), l.Const(held, false, highest), n)
	return ssa.Within(n, storageRange(to))
}

// storageRange returns the range in which an integer is held.
func storageRange(t ir.Scalar) ssa.Range {
	if t.Size() == 8 {
		return ssa.Int64Range
	}
	return storageOf(t).Range()
}

func (l *lowerer) widenHalf(from ir.Scalar, bits *ssa.Value) *ssa.Value {
	if from == ir.F16 {
		return l.To(ssa.F32, ssa.FromHalf, bits)
	}
	return l.To(ssa.F32, ssa.Bitcast, l.Op(ssa.ShiftLeft, bits, l.Like(bits, 16)))
}

// narrowHalf rounds to nearest even, and keeps a NaN one.
func (l *lowerer) narrowHalf(to ir.Scalar, x *ssa.Value) *ssa.Value {
	if to == ir.F16 {
		return l.To(ssa.I32, ssa.ToHalf, x)
	}
	if l.target.BFloats {
		return l.To(ssa.I32, ssa.ToBFloat, x)
	}
	bits := l.To(ssa.I32, ssa.Bitcast, x)
	isOdd := l.Op(ssa.And, l.Op(ssa.ShiftRight, bits, l.Like(bits, 16)), l.Like(bits, 1))
	rounded := l.Op(ssa.Add, l.Op(ssa.Add, bits, l.Like(bits, 0x7fff)), isOdd)
	quiet := l.Op(ssa.Or, bits, l.Like(bits, 1<<22))
	return l.Op(ssa.ShiftRight, l.Op(ssa.Select, l.Op(ssa.Equal, x, x), rounded, quiet), l.Like(bits, 16))
}
