package amd64

import (
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// gather loads a lane at a time. That is twice as quick as the gather instructions on AMD's CPUs, close to them on
// Intel's, and serves elements of every size.
func (s *selector) gather(v *ssa.Value) {
	size := v.Array.Storage.Size()
	element := s.elementsAt(s.start(v.Array), v.Args[0], v.Array.Scale())
	lanes := s.Func.Lanes / machine.PartsOf(v)
	stored := func(part int) operand { return direct(s.loadLanes(element, part*lanes, lanes, size)) }
	switch {
	case size >= 4:
		s.Define(v, func(part int) reg { return stored(part).reg })
	case s.set == AVX512:
		zmmSelector{s}.load(v, stored(0))
	default:
		s.loadVector(v, stored(0))
	}
}

// elementsAt puts a vector of indices in memory, and returns a function that gives one lane's element. That holds until
// the next call. The start must have no index of its own.
func (s *selector) elementsAt(start operand, indices *ssa.Value, size int) func(lane int) operand {
	vectorSize := s.set.vectorSize()
	if s.laneRoom == (operand{}) {
		s.laneRoom = inState(s.Reserve(2 * vectorSize))
	}
	for part := range machine.PartsOf(indices) {
		s.Emit(inst{op: storeWhole[s.set.vectorClass()], r: s.reg(indices, part), m: s.laneRoom.plus(part * vectorSize)})
	}
	return func(lane int) operand {
		start.index = s.toGeneral(sized{movsxd, moveGeneral}.of(indices.Type), s.laneRoom.plus(lane*indices.Type.Bits()/8))
		start.scale = uint8(size)
		return start
	}
}

func (s *selector) gatherQuads(v *ssa.Value) reg {
	element := s.elementsAt(operand{base: s.toGeneral(lea[1], s.element(v.Array, v.Args[1]))}, v.Args[0], 4)
	r := s.apply(load128, none, element(int(v.Aux)))
	for quad := 1; quad < s.Func.Lanes/4; quad++ {
		r = s.applyImm([...]*opcode{AVX2: vinserti128, AVX512: vinserti32x4}[s.set], r, element(4*quad+int(v.Aux)), int64(quad))
	}
	return r
}

// loadLanes returns a register with so many elements side by side.
func (s *selector) loadLanes(element func(lane int) operand, first, count, size int) reg {
	if bytes := count * size; bytes > 16 {
		low, high := s.loadLanes(element, first, count/2, size), s.loadLanes(element, first+count/2, count/2, size)
		return s.applyImm(map[int]*opcode{32: vinserti128, 64: vinserti64x4}[bytes], low, direct(high), 1)
	}
	var r reg
	lane := 0
	if size >= 4 {
		r, lane = s.apply(loadFloat[size/8], none, element(first)), 1
	} else {
		r = s.apply(load128, none, s.repeated(ssa.I64, 0))
	}
	for ; lane < count; lane++ {
		r = s.applyImm(vpinsr[size], r, element(first+lane), int64(lane))
	}
	return r
}

// vpinsr replaces a lane, by its size.
var vpinsr = [...]*opcode{
	1: avx("vpinsrb", p66, e0F3A, 0x20).xmm().imm(1), 2: avx("vpinsrw", p66, e0F, 0xC4).xmm().imm(1),
	4: avx("vpinsrd", p66, e0F3A, 0x22).xmm().imm(1), 8: avx("vpinsrq", p66, e0F3A, 0x22).xmm().w().imm(1),
}
