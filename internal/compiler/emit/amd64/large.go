package amd64

import "github.com/accel/accel/internal/compiler/ssa"

// This file is about memory that is not in the cache.

// fetchAhead asks for what an access of a vector will reach some rounds from now. In a large array a long round would
// otherwise fill the core's window before it comes to the next line. And some CPUs fetch nothing ahead of masked
// accesses, which are all that a short row has.
func (s *selector) fetchAhead(v *ssa.Value, m operand) {
	const line = 64
	distance := 768 // arrays that are a power of two apart share sets of the cache, so several cannot all be far ahead
	switch isSwept := v.Op == ssa.Load && v.Array.Traffic != ssa.Cached; {
	case isSwept && s.sweptArrays == 1:
		distance = 4 << 10
	case !isSwept && (v.Mask() == nil || v.Array.Space != ssa.Global):
		return
	}
	for offset := 0; offset < s.Func.Lanes*v.Array.Storage.Size(); offset += line {
		s.Emit(inst{op: prefetcht0, m: m.plus(distance + offset)})
	}
}

// storeRegister adds the instruction that stores one register of v. If it can, it stores past the cache instead, which
// saves reading each line before it is overwritten.
func (s *selector) storeRegister(v *ssa.Value, in inst) {
	size := min(s.Func.Lanes*v.Array.Storage.Size(), s.set.vectorSize())
	streaming := streamingStores[s.set][size]
	if v.Array.Traffic != ssa.Overwritten || v.Mask() != nil || streaming == nil {
		s.Emit(in)
		return
	}
	unaligned, end := s.NewLabel(), s.NewLabel()
	s.Emit(inst{op: lea[1], r: rax, m: in.m})
	s.Emit(inst{op: integerOps[ssa.And].constant[0], m: direct(rax), imm: int64(size - 1)})
	s.jumpOn(notEqual, unaligned)
	s.Emit(inst{op: streaming, r: in.r, m: in.m})
	s.OutOfLine(unaligned, func() {
		s.Emit(in)
		s.Jump(end)
	})
	s.Place(end)
	s.hasStreamed = true
}

var (
	prefetcht0 = &opcode{name: "prefetcht0", escape: e0F, code: 0x18, digit: 1, hasEffect: true}
	sfence     = &opcode{name: "sfence", escape: e0F, code: 0xAE, digit: 7, hasEffect: true} // its m is rax

	streamYMM = avx("vmovntps", noPrefix, e0F, 0x2B).stores()
	streamZMM = avx512("vmovntps", noPrefix, e0F, 0x2B).stores()

	// streamingStores are by the bytes that they store.
	streamingStores = [...]map[int]*opcode{
		AVX2:   {16: streamYMM.xmm(), 32: streamYMM},
		AVX512: {16: streamZMM.xmm(), 32: streamZMM.ymm(), 64: streamZMM},
	}
)
