package amd64

import (
	"math"

	"github.com/accel/accel/internal/compiler/ssa"
)

// The methods of this file return vectors in the pool of constants.

// elements returns the vector of a type that has those bits in each lane.
func (s *selector) elements(t ssa.Type, bits func(lane int) uint64) operand {
	return operand{disp: int32(s.pool.Vector(t, bits))}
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
