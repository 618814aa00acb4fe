package vector

import "github.com/accel/accel/internal/compiler/ssa"

// This file reaches elements that lie a few apart, such as the fields of an array of structures, through the whole
// vectors that cover them.

// isClose reports whether an access may be made in that way.
func (l *lanewise) isClose(a address) bool {
	const most = 4
	storage := a.array.Storage
	canPermute := storage != ssa.StoredBool && (storage.Size() < 8 || l.predicated)
	return !a.shape.varies && max(a.shape.stride, -a.shape.stride) <= most && canPermute && l.isUnmasked()
}

// cover returns how far the lowest element of an access lies from lane 0's, and how many elements it spans.
func (l *lanewise) cover(a address) (lowest, span int64) {
	reach := a.shape.stride * (l.lanes - 1)
	return min(reach, 0), max(reach, -reach) + 1
}

// permute takes lanes that are I32, whatever x is.
func (l *lanewise) permute(x, lanes *ssa.Value) *ssa.Value {
	if x.Type.Bits() == 64 {
		lanes = l.To(ssa.I64, ssa.Extend, lanes)
	}
	return l.To(x.Type, ssa.Permute, x, lanes)
}

// loadClose touches nothing beyond the first and the last lane's elements, so its last vector overlaps the one before.
func (l *lanewise) loadClose(a address) (result *ssa.Value) {
	lowest, span := l.cover(a)
	lanes := l.Iota(ssa.I32)
	places := l.Op(ssa.Sub, l.Op(ssa.Mul, lanes, l.Like(lanes, a.shape.stride)), l.Like(lanes, lowest))
	for covered := int64(0); covered < span; covered += l.lanes {
		offset := min(covered, span-l.lanes)
		whole := l.Access(ssa.Load, a.array, true, l.Op(ssa.Add, a.index, l.Like(a.index, lowest+offset)))
		some := l.permute(whole, l.Op(ssa.Sub, places, l.Like(places, offset)))
		if result != nil {
			some = l.Op(ssa.Select, l.Op(ssa.Less, places, l.Like(places, covered)), result, some)
		}
		result = some
	}
	return result
}

// storeClose takes a stride of -1, or else one that is positive, for which it needs masks.
func (l *lanewise) storeClose(a address, elements *ssa.Value) {
	lowest, span := l.cover(a)
	lanes := l.Iota(ssa.I32)
	if a.shape.stride < 0 {
		l.Store(a.array, l.Op(ssa.Add, a.index, l.Like(a.index, lowest)), l.permute(elements, l.Op(ssa.Sub, l.Like(lanes, -lowest), lanes)))
		return
	}
	const shift = 16 // a reciprocal with so many bits divides such small numbers exactly
	for offset := int64(0); offset < span; offset += l.lanes {
		places := l.Op(ssa.Add, lanes, l.Like(lanes, offset))
		sources := l.Op(ssa.ShiftRight, l.Op(ssa.Mul, places, l.Like(places, 1<<shift/a.shape.stride+1)), l.Like(places, shift))
		isOwn := l.Op(ssa.Equal, l.Op(ssa.Mul, sources, l.Like(sources, a.shape.stride)), places)
		l.Access(ssa.Store, a.array, true, l.Op(ssa.Add, a.index, l.Like(a.index, offset)), l.permute(elements, sources), isOwn)
	}
}
