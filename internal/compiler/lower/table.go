package lower

import (
	"math"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
)

// table returns the memory of a variable that is one. Its elements are stored as they are held, at least 32 bits wide.
func (l *lowerer) table(v *ir.Var) *ssa.Array {
	storage := ssa.StorageOf(typeOf(v.Type))
	if v.Type == ir.Bool {
		storage = ssa.StoredI32
	}
	elements := slices.Clone(v.Table)
	for i := 0; v.Type == ir.F32 && i < len(elements); i++ {
		elements[i] = uint64(math.Float32bits(float32(math.Float64frombits(elements[i]))))
	}
	for _, known := range l.tables {
		if known.Storage == storage && slices.Equal(known.Table, elements) {
			return known
		}
	}
	table := &ssa.Array{Name: v.Name, Storage: storage, Arg: ^len(l.tables), Len: v.Len, Small: true, Constant: true, Table: elements}
	l.tables = append(l.tables, table)
	return table
}

// load returns an element, of type t, at an index that is in range.
func (l *lowerer) load(array *ssa.Array, t ir.Scalar, index *ssa.Value) *ssa.Value {
	if array.Table == nil {
		return l.Load(array, index)
	}
	var element *ssa.Value
	if index.IsConst() && index.Aux < uint64(array.Len) {
		element = l.Const(array.Storage.Type(), false, array.Table[index.Aux])
	} else {
		element = ssa.Within(l.Load(array, index), rangeOfTable(array))
	}
	if t == ir.Bool {
		return l.convert(ir.Bool, ir.I32, element)
	}
	return element
}

// rangeOfTable returns the least and the greatest element, if they are integers.
func rangeOfTable(array *ssa.Array) ssa.Range {
	r := ssa.Range{Lo: math.MaxInt64, Hi: math.MinInt64}
	for _, bits := range array.Table {
		n := int64(bits)
		if array.Storage == ssa.StoredI32 {
			n = int64(int32(n))
		}
		r = ssa.Range{Lo: min(r.Lo, n), Hi: max(r.Hi, n)}
	}
	return r
}
