package lower

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

var (
	// simpleIntrinsics are those that are one operation.
	simpleIntrinsics = map[string]ssa.Op{
		"Select": ssa.Select, "Sqrt": ssa.Sqrt, "Floor": ssa.Floor, "Ceil": ssa.Ceil, "Round": ssa.Round, "FMA": ssa.FMA,
		"Float32bits": ssa.Bitcast, "Float32frombits": ssa.Bitcast, "Float64bits": ssa.Bitcast, "Float64frombits": ssa.Bitcast,
	}

	// renamed has the functions of package math whose names mean something else here.
	renamed = map[string]string{"math.Round": "RoundAway", "math.RoundToEven": "Round"}

	atomics = map[string]ssa.AtomicOp{
		"AtomicAdd": ssa.AtomicAdd, "AtomicMin": ssa.AtomicMin, "AtomicMax": ssa.AtomicMax,
		"AtomicExchange": ssa.AtomicExchange, "AtomicCompareExchange": ssa.AtomicCompareExchange,
	}
)

func (l *lowerer) intrinsic(e *ir.Expr) *ssa.Value {
	if op, ok := atomics[e.Name]; ok {
		return l.atomic(op, e)
	}
	if e.IsCollective() {
		return l.collective(e)
	}
	name, args := cmp.Or(renamed[e.Name], strings.TrimPrefix(e.Name, "math.")), l.values(e.Args)
	if op, ok := simpleIntrinsics[name]; ok {
		return l.To(typeOf(e.Type), op, args...)
	}
	switch name {
	case "Inf":
		return l.Float(typeOf(e.Type), math.Inf(1))
	case "IsNaN":
		return l.Op(ssa.Not, l.Op(ssa.Equal, args[0], args[0]))
	case "Bound":
		l.checkIndex(e, args[0], args[1])
		return args[0]
	case ir.SliceEnd:
		l.checkBound(e, args[0], args[1])
		return args[0]
	case ir.SliceLen:
		return l.sliceLen(e, args[0], args[1])
	case ir.SameBits:
		return args[0]
	case ir.RowOf, ir.ColumnOf:
		return l.coordinate(name, args[0], args[1], args[2])
	case "Abs":
		return l.abs(e.Type, args[0])
	case "min", "max":
		x := args[0]
		for _, y := range args[1:] {
			x = l.extreme(e.Name, e.Type, x, y)
		}
		return x
	}
	return l.maths(fmt.Sprint(name, 8*e.Type.Size()), args)
}

func (l *lowerer) abs(t ir.Scalar, x *ssa.Value) *ssa.Value {
	switch {
	case t.IsFloat():
		return l.Op(ssa.Abs, x)
	case t.IsSigned():
		return l.wrap(t, l.Op(ssa.Max, x, l.Op(ssa.Sub, l.Like(x, 0), x)))
	}
	return x
}

func (l *lowerer) extreme(which string, t ir.Scalar, x, y *ssa.Value) *ssa.Value {
	isSigned := t.IsFloat() || t.IsSigned() || t.Size() < 4 || x.Range.Lo >= 0 && y.Range.Lo >= 0
	switch {
	case isSigned && which == "min":
		return l.Op(ssa.Min, x, y)
	case isSigned:
		return l.Op(ssa.Max, x, y)
	case which == "min":
		return l.Op(ssa.Select, l.Op(ssa.LessUnsigned, x, y), x, y)
	}
	return l.Op(ssa.Select, l.Op(ssa.LessUnsigned, x, y), y, x)
}

func (l *lowerer) atomic(op ssa.AtomicOp, e *ir.Expr) *ssa.Value {
	a, operands := l.frame.arrays[e.Args[0].Var], l.values(e.Args[1:])
	l.checkIndex(e, operands[0], a.len)
	if op == ssa.AtomicCompareExchange {
		index, expected, value := operands[0], operands[1], operands[2]
		return l.Atomic(op, a.Array, index, value, expected)
	}
	return l.Atomic(op, a.Array, operands...)
}
