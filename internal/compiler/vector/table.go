package vector

import "github.com/accel/accel/internal/compiler/ssa"

// isShortTable reports whether an array is a table that a few vectors hold, so that lanes can look it up without a gather.
func (l *lanewise) isShortTable(array *ssa.Array) bool {
	return array.Table != nil && int64(array.Len) <= min(4*l.lanes, ssa.TableRoom) && (array.Storage.Size() < 8 || l.predicated)
}

func (l *lanewise) lookUp(a address) (result *ssa.Value) {
	indices := l.To(ssa.I32, ssa.Truncate, l.spread(a.index, a.shape))
	for first := int64(0); first < int64(a.array.Len); first += l.lanes {
		some := l.permute(l.Access(ssa.Load, a.array, true, l.Int(ssa.I64, first)), indices)
		if result != nil {
			some = l.Op(ssa.Select, l.Op(ssa.Less, indices, l.Like(indices, first)), result, some)
		}
		result = some
	}
	return result
}
