package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// pairs emits the loops of simd.Pairs.
func pairs() {
	v := &isa{name: "pairs", bytes: 64}
	entry("\nvar pairs = &Pairs{")
	v.matrix("Matrix", pairOps, "transpose8")

	terms := &stored{v, pairOps, "BF16", 2, move}
	terms.forEachHeight("ByColumns", dots{terms, 2}.emit)
	v.interleave()
	v.flushingHalves()
	entry("}")
}

func (v *isa) interleave() {
	entry("Interleave: %s,", v.begin("Interleave", "func(dst *float32, even, odd *uint16, dstRow, srcRow, rows, cols int)"))
	s := &stored{v, pairOps, "BF16", 2, func(from Op, to reg.Register) { VPMOVZXWD(from, to) }}
	dst, even, odd, last := pointer("dst"), pointer("even"), pointer("odd"), s.lastOfRow()
	srcRow := integer("srcRow")
	countDown("row", integer("rows"), 1, func() {
		to, first, second := copyOf(dst.Base), copyOf(even.Base), copyOf(odd.Base)
		s.acrossRow("row", []int{v.tileVectors(), 1}, []Mem{to, first, second}, []int{4, 2, 2}, last, func(vectors int, cut *firstElements) {
			for i := range vectors {
				low, high := v.vec(), v.vec()
				s.read(first, i, cut, low)
				s.read(second, i, cut, high)
				s.prefetchBelow(first, i, srcRow)
				s.prefetchBelow(second, i, srcRow)
				v.store(to.Offset(i*v.bytes), v.or(low, v.shiftLeft(high, 16)))
			}
		})
		ADDQ(paramAt("dstRow"), dst.Base)
		ADDQ(srcRow, even.Base)
		ADDQ(srcRow, odd.Base)
	})
	end()
}

func (v *isa) flushingHalves() {
	entry("Halves: Halves{toBF16: %s},", v.begin("ToBF16", "func(dst []uint16, src []float32)"))
	dst, src := base("dst"), base("src")
	countDown("vector", length("dst"), v.lanes(), func() {
		VMOVUPS(src, reg.Z0)
		bf16Instruction(0x72, reg.Z0, reg.Z0, reg.Z0) // VCVTNEPS2BF16, which has no second source
		VMOVUPS(reg.Y0, dst)
		advance(v.bytes, src)
		advance(v.bytes/2, dst)
	})
	end()
}

// dotBF16Pairs is VDPBF16PS on three ZMM registers, the sum last.
func dotBF16Pairs(operands ...Op) { bf16Instruction(0x52, operands...) }

// bf16Instruction spells out EVEX.512.F3.0F38.W0 opcode /r, which Go's assembler lacks. The high bits of the
// registers' numbers are stored inverted.
func bf16Instruction(opcode uint32, operands ...Op) {
	number := func(i int) uint32 { return uint32(operands[i].(reg.Physical).PhysicalIndex()) }
	rm := number(0)
	vvvv := number(1)
	result := number(2)
	inverse := func(n uint32, bit int) uint32 { return ^n >> bit & 1 }
	p0 := inverse(result, 3)<<7 | inverse(rm, 4)<<6 | inverse(rm, 3)<<5 | inverse(result, 4)<<4 | 0b10
	p1 := ^vvvv&15<<3 | 0b110
	p2 := 0b10<<5 | inverse(vvvv, 4)<<3
	Instruction(&ir.Instruction{Opcode: "LONG", Operands: []Op{U32(0x62 | p0<<8 | p1<<16 | p2<<24)}})
	Instruction(&ir.Instruction{Opcode: "WORD", Operands: []Op{U16(opcode | (0xc0|result&7<<3|rm&7)<<8)}})
}
