package amd64

import "github.com/accel/accel/internal/compiler/ssa"

// lowBytes returns the low byte of each lane of a vector of I32, side by side, if a few operations on bytes that were
// loaded give that. Otherwise it returns none. Widening bytes and packing them again costs more than such work does.
func (s *selector) lowBytes(v *ssa.Value, depth int) reg {
	const deepest = 6
	op := byteOps[v.Op] // the low byte of its result follows from those of its operands
	if s.set == AVX512 {
		op = zmmByteOps[v.Op]
	}
	switch {
	case v.Op == ssa.Const:
		return s.apply(loadWhole[s.set.vectorClass()], none, s.repeatedByte(byte(v.Aux)))
	case v.Op == ssa.Load:
		return s.places[v.ID].bytes
	case op == nil || depth == deepest:
		return none
	case v.Op == ssa.And && v.Args[1].Is(0xff):
		return s.lowBytes(v.Args[0], depth+1)
	}
	x, y := s.lowBytes(v.Args[0], depth+1), s.lowBytes(v.Args[1], depth+1)
	if x == none || y == none {
		return none
	}
	return s.apply(op, x, direct(y))
}
