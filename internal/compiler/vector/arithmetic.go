package vector

import (
	"math"
	"slices"

	"github.com/accel/accel/internal/compiler/ssa"
)

// vectorOp copies an operation without effects whose result varies among the lanes.
func (l *lanewise) vectorOp(from *ssa.Value) *ssa.Value {
	args := l.vectors(from.Args)
	switch {
	case from.Op.IsDivision() && from.Type.IsInteger():
		return l.divide(from, args[0], args[1])
	case from.Op == ssa.ToFloat && args[0].Type == ssa.I64:
		return l.longToFloat(from, args[0])
	case from.Op == ssa.ToInteger && from.Type == ssa.I64 && !l.convertsLongs:
		return l.floatToLong(args[0])
	case narrows(from):
		return l.narrowly(from, args)
	}
	return l.To(from.Type, from.Op, args...)
}

// narrows reports whether an operation on I64 gives the same result on I32, of which a register holds twice as many.
func narrows(from *ssa.Value) bool {
	last := from.Args[len(from.Args)-1]
	isWide := func(v *ssa.Value) bool { return v.Type == ssa.I64 && !v.Range.In(ssa.Int32Range) }
	if last.Type != ssa.I64 || len(from.Args) == 1 || isWide(from) || slices.ContainsFunc(from.Args, isWide) {
		return false
	}
	switch from.Op {
	case ssa.ShiftLeft, ssa.ShiftRightSigned:
		return last.Range.In(ssa.Range{Lo: 0, Hi: 31})
	case ssa.ShiftRight:
		return last.Range.In(ssa.Range{Lo: 0, Hi: 31}) && from.Args[0].Range.Lo >= 0
	}
	return true
}

func (l *lanewise) narrowly(from *ssa.Value, args []*ssa.Value) *ssa.Value {
	for i, arg := range args {
		args[i] = l.narrow(arg)
	}
	return l.widenAs(from.Type, l.Op(from.Op, args...))
}

// narrow returns the low half of an I64, and any other value as it is.
func (l *lanewise) narrow(x *ssa.Value) *ssa.Value {
	if x.Type != ssa.I64 {
		return x
	}
	return l.To(ssa.I32, ssa.Truncate, x)
}

// widenAs undoes narrow for a result of a type.
func (l *lanewise) widenAs(t ssa.Type, x *ssa.Value) *ssa.Value {
	if t != ssa.I64 {
		return x
	}
	return l.To(t, ssa.Extend, x)
}

// holds reports whether a condition holds in every active lane.
func (l *lanewise) holds(condition *ssa.Value) *ssa.Value {
	return l.Op(ssa.Not, l.any(l.failing(condition)))
}

// divide goes by way of F64, which is exact for 32 bits. Larger numbers are divided a lane at a time.
func (l *lanewise) divide(from, x, y *ssa.Value) *ssa.Value {
	dividend, divisor := from.Args[0], from.Args[1]
	isSigned := from.Op == ssa.Div || from.Op == ssa.Rem
	isSmall := dividend.Range.In(ssa.SmallRange) && divisor.Range.In(ssa.SmallRange)
	finish := func(quotient *ssa.Value) *ssa.Value {
		return l.widenAs(from.Type, l.fromQuotient(from.Op, l.narrow(x), l.narrow(y), quotient))
	}
	small := func() *ssa.Value { return finish(l.smallQuotient(l.narrow(x), divisor)) }
	switch {
	case isSmall:
		return small()
	case isSigned && from.Type == ssa.I32 && (dividend.Range.Lo > math.MinInt32 || divisor.Range.Lo > -1):
		return finish(l.floatQuotient(x, y))
	}
	fits := l.Op(ssa.Equal, l.Op(ssa.ShiftRight, l.Op(ssa.Or, x, y), l.Like(x, 31)), l.Like(x, 0))
	return l.usually(l.holds(fits), small, func() *ssa.Value {
		operands := []laneReader{l.lanesOf(l.Get(dividend), l.of(dividend)), l.lanesOf(l.Get(divisor), l.of(divisor))}
		return l.eachLane(from.Type, func(lane *ssa.Value) *ssa.Value { return l.scalarOp(from, readAll(operands, lane)) })
	})
}

func (l *lanewise) floatQuotient(x, y *ssa.Value) *ssa.Value {
	return l.To(ssa.I32, ssa.ToInteger, l.Op(ssa.Div, l.To(ssa.F64, ssa.ToFloat, x), l.To(ssa.F64, ssa.ToFloat, y)))
}

// smallQuotient divides I32 that are not negative by a value of the source. If that is uniform it multiplies by the
// reciprocal. Half is added first, which keeps the product further from an integer than rounding can move it.
func (l *lanewise) smallQuotient(x, divisor *ssa.Value) *ssa.Value {
	if l.of(divisor) != uniform {
		return l.floatQuotient(x, l.narrow(l.vector(divisor)))
	}
	reciprocal := l.Op(ssa.Div, l.Float(ssa.F64, 1), l.To(ssa.F64, ssa.ToFloat, l.Get(divisor)))
	half := l.Op(ssa.Mul, reciprocal, l.Float(ssa.F64, 0.5))
	return l.To(ssa.I32, ssa.ToInteger, l.Op(ssa.FMA, l.To(ssa.F64, ssa.ToFloat, x), l.Op(ssa.Splat, reciprocal), l.Op(ssa.Splat, half)))
}

// An integer of less than magicLimit, added to the bits of magic, gives those of their sum.
const (
	magic      = 0x1.8p52
	magicLimit = 1 << 51
)

func (l *lanewise) longToFloat(from, x *ssa.Value) *ssa.Value {
	source := from.Args[0]
	if x.Op == ssa.Extend || source.Range.In(ssa.Int32Range) {
		return l.To(from.Type, ssa.ToFloat, l.narrow(x))
	}
	if l.convertsLongs {
		return l.To(from.Type, ssa.ToFloat, x)
	}
	exactly := func() *ssa.Value {
		offset := l.Op(ssa.Splat, l.Float(ssa.F64, magic))
		wide := l.Op(ssa.Sub, l.To(ssa.F64, ssa.Bitcast, l.Op(ssa.Add, x, l.To(ssa.I64, ssa.Bitcast, offset))), offset)
		if from.Type == ssa.F32 {
			return l.To(ssa.F32, ssa.Resize, wide)
		}
		return wide
	}
	if source.Range.In(ssa.Range{Lo: -magicLimit, Hi: magicLimit}) {
		return exactly()
	}
	fits := l.Op(ssa.LessUnsigned, l.Op(ssa.Add, x, l.Like(x, magicLimit)), l.Like(x, 2*magicLimit))
	return l.usually(l.holds(fits), exactly, func() *ssa.Value { return l.convertEach(from.Type, ssa.ToFloat, x) })
}

func (l *lanewise) floatToLong(x *ssa.Value) *ssa.Value {
	fits := l.Op(ssa.Less, l.Op(ssa.Abs, x), l.Op(ssa.Splat, l.Float(x.Type, 1<<31)))
	return l.usually(l.holds(fits),
		func() *ssa.Value { return l.To(ssa.I64, ssa.Extend, l.To(ssa.I32, ssa.ToInteger, x)) },
		func() *ssa.Value { return l.convertEach(ssa.I64, ssa.ToInteger, x) })
}

func (l *lanewise) convertEach(to ssa.Type, op ssa.Op, x *ssa.Value) *ssa.Value {
	read := l.lanesOf(x, varying)
	return l.eachLane(to, func(lane *ssa.Value) *ssa.Value { return l.To(to, op, read(lane)) })
}
