package amd64

import (
	"slices"

	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// This file joins loads of neighbouring bytes, by which kernels read packed formats. The joined load comes later than
// its parts, which are dropped if nothing else uses them.

// loadsBytes reports whether v is a whole load, in a block, of bytes that may as well be read later in it.
func loadsBytes(v *ssa.Value, block *ssa.Block) bool {
	if v.Op != ssa.Load || v.Block != block || v.Mask() != nil || !v.Array.Constant {
		return false
	}
	return v.Array.Storage == ssa.StoredU8 || v.Array.Storage == ssa.StoredI8
}

// follows reports whether a load is of the same array as another, and so many elements on.
func follows(later, earlier *ssa.Value, distance int) bool {
	laterBase, laterOffset := machine.SplitIndex(later.Args[0])
	earlierBase, earlierOffset := machine.SplitIndex(earlier.Args[0])
	return later.Array == earlier.Array && laterBase == earlierBase && laterOffset == earlierOffset+distance
}

// littleEndianPair returns the load of the low byte, if v is b[i] | b[i+1]<<8, and otherwise nil.
func littleEndianPair(v *ssa.Value) *ssa.Value {
	if v.Op != ssa.Or {
		return nil
	}
	low, shifted := v.Args[0], v.Args[1]
	if low.Op == ssa.ShiftLeft {
		low, shifted = shifted, low
	}
	if shifted.Op != ssa.ShiftLeft || !shifted.Args[1].Is(8) {
		return nil
	}
	high := shifted.Args[0]
	if loadsBytes(low, v.Block) && loadsBytes(high, v.Block) && low.Array.Storage == ssa.StoredU8 && follows(high, low, 1) {
		return low
	}
	return nil
}

// halfInLane returns a vector register whose first 16 bits are the low ones of a scalar I32.
func (s *selector) halfInLane(x *ssa.Value, block *ssa.Block) reg {
	if low := littleEndianPair(x); low != nil && x.Block == block {
		return s.apply(vpbroadcastw, none, s.element(low.Array, low.Args[0]))
	}
	return s.apply(fromGeneral[0], none, s.operand(x, 0))
}

// reduced returns the first part of a Reduce's operand, or another vector that reduces to the same. In a sum of
// products of bytes, each two neighbouring vectors of them become one multiplication of 16-bit numbers. Ops are the set's own.
func (s *selector) reduced(reduce *ssa.Value, ops map[ssa.Op]sized) reg {
	x := reduce.Args[0]
	if ssa.Op(reduce.Aux) != ssa.Add || x.Type != ssa.I32 {
		return s.reg(x, 0)
	}
	isProduct := func(v *ssa.Value) bool {
		return v.Op == ssa.Mul && loadsBytes(v.Args[0], reduce.Block) && loadsBytes(v.Args[1], reduce.Block)
	}
	terms := s.termsOf(x, reduce.Block)
	if !slices.ContainsFunc(terms, isProduct) {
		return s.reg(x, 0)
	}

	sum := none
	for len(terms) > 0 {
		term := terms[0]
		terms = terms[1:]
		next := slices.IndexFunc(terms, func(v *ssa.Value) bool {
			return isProduct(term) && isProduct(v) && follows(v.Args[0], term.Args[0], s.Func.Lanes) && follows(v.Args[1], term.Args[1], s.Func.Lanes)
		})
		addend := s.reg(term, 0)
		if next >= 0 {
			terms = slices.Delete(terms, next, next+1)
			addend = s.apply(wordOps[s.set].dot, s.asWords(term.Args[0]), direct(s.asWords(term.Args[1])))
		}
		if sum == none {
			sum = addend
		} else {
			sum = s.apply(ops[ssa.Add].of(x.Type), sum, direct(addend))
		}
	}
	return sum
}

// termsOf returns what v adds up in a block, leaving whole any partial sum that has another use.
func (s *selector) termsOf(v *ssa.Value, block *ssa.Block) []*ssa.Value {
	if v.Op != ssa.Add || v.Block != block || s.Uses[v.ID] > 1 {
		return []*ssa.Value{v}
	}
	return append(s.termsOf(v.Args[0], block), s.termsOf(v.Args[1], block)...)
}

// asWords reads a load's bytes and as many after them, as 16 bits each.
func (s *selector) asWords(load *ssa.Value) reg {
	widen := wordOps[s.set].fromUnsigned
	if load.Array.Storage == ssa.StoredI8 {
		widen = wordOps[s.set].fromSigned
	}
	return s.apply(widen, none, s.element(load.Array, load.Args[0]))
}

// wordOpcodes make 16-bit numbers of bytes, and add their products in pairs.
type wordOpcodes struct{ fromUnsigned, fromSigned, dot *opcode }

func wordOpcodesOf(encode func(name string, p prefix, e escape, code byte) *opcode) wordOpcodes {
	return wordOpcodes{
		fromUnsigned: encode("vpmovzxbw", p66, e0F38, 0x30), fromSigned: encode("vpmovsxbw", p66, e0F38, 0x20),
		dot: encode("vpmaddwd", p66, e0F, 0xF5),
	}
}

var wordOps = [...]wordOpcodes{AVX2: wordOpcodesOf(avx), AVX512: wordOpcodesOf(avx512)}
