package amd64

import (
	"encoding/binary"
	"math"

	"github.com/accel/accel/internal/compiler/ssa"
)

// The methods of this file return vectors in the pool of constants.

// words are the contents of the longest vector. A shorter one has the first of them.
type words [8]uint64

func (s *selector) constant(contents words) operand {
	offset, ok := s.constants[contents]
	if !ok {
		offset = int32(len(s.pool))
		s.constants[contents] = offset
		for _, word := range contents[:s.set.vectorSize()/8] {
			s.pool = binary.LittleEndian.AppendUint64(s.pool, word)
		}
	}
	return operand{disp: offset}
}

// elements returns the vector of a type that has those bits in each lane.
func (s *selector) elements(t ssa.Type, bits func(lane int) uint64) operand {
	var contents words
	for i := range contents {
		if t.Bits() == 64 {
			contents[i] = bits(i)
		} else {
			contents[i] = bits(2*i+1)<<32 | bits(2*i)&math.MaxUint32
		}
	}
	return s.constant(contents)
}

func (s *selector) repeated(t ssa.Type, bits uint64) operand {
	return s.elements(t, func(int) uint64 { return bits })
}

func (s *selector) sequence(t ssa.Type, first, step int) operand {
	return s.elements(t, func(lane int) uint64 { return uint64(first + lane*step) })
}

func (s *selector) repeatedByte(b byte) operand { return s.repeated(ssa.I32, uint64(b)*0x01010101) }

func (s *selector) signBits(t ssa.Type) operand { return s.repeated(t, 1<<(t.Bits()-1)) }

func (s *selector) allButSignBits(t ssa.Type) operand { return s.repeated(t, 1<<(t.Bits()-1)-1) }

func (s *selector) ones() operand { return s.repeated(ssa.I64, math.MaxUint64) }
