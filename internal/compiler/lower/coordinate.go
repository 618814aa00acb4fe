package lower

import (
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

// coordinate is [ir.RowOf] or [ir.ColumnOf]. Machine code divides, since its loops are then cut into rows, with one
// division to each, and so does code that is yet to be fitted. Any other multiplies instead, which is exact for an index below 2^32.
func (l *lowerer) coordinate(name string, index, dimension, reciprocal *ssa.Value) *ssa.Value {
	dimension = ssa.Within(dimension, dimensions)
	divides := l.target == MachineCode || l.target.Fitted
	if divides && name == ir.RowOf {
		return l.Op(ssa.Div, index, dimension)
	} else if divides {
		return l.Op(ssa.Rem, index, dimension)
	}
	row := l.If(l.Op(ssa.Equal, reciprocal, l.Like(reciprocal, 0)), func() []*ssa.Value {
		l.MarkCold()
		return []*ssa.Value{l.Op(ssa.Div, index, dimension)}
	}, func() []*ssa.Value {
		half, next := l.Like(index, 32), l.Op(ssa.Add, index, l.Like(index, 1))
		low := l.Op(ssa.Mul, l.Op(ssa.And, reciprocal, l.Like(index, 1<<32-1)), next)
		high := l.Op(ssa.Mul, l.Op(ssa.ShiftRight, reciprocal, half), next)
		return []*ssa.Value{l.Op(ssa.ShiftRight, l.Op(ssa.Add, high, l.Op(ssa.ShiftRight, low, half)), half)}
	})[0]
	if name == ir.RowOf {
		return row
	}
	return l.Op(ssa.Sub, index, l.Op(ssa.Mul, row, dimension))
}
