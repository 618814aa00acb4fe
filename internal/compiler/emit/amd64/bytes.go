package amd64

import "github.com/accel/accel/internal/compiler/ssa"

// byteOps are those whose result's low byte follows from the low bytes of their operands.
var byteOps = map[ssa.Op]*opcode{
	ssa.Add: avx("vpaddb", p66, e0F, 0xFC).xmm(),
	ssa.Sub: avx("vpsubb", p66, e0F, 0xF8).xmm(),
	ssa.And: vpand.xmm(), ssa.Or: vpor.xmm(), ssa.Xor: vpxor.xmm(),
}

// lowBytes returns the low byte of each lane of a vector of I32, side by side, if a few operations on bytes that were
// loaded give that. Otherwise it returns none. Widening bytes and packing them again costs more than such work does.
func (s *selector) lowBytes(v *ssa.Value, depth int) reg {
	const deepest = 6
	op := byteOps[v.Op]
	switch {
	case v.Op == ssa.Const:
		return s.apply(load128, none, s.repeated(ssa.I32, v.Aux&0xff*0x01010101))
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
