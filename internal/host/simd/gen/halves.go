package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (v *isa) halves() {
	const widening, narrowing = "func(dst []float32, src []uint16)", "func(dst []uint16, src []float32)"
	convert := func(name, signature string, body func(dst, src Mem)) {
		entry("%s: %s,", name, v.begin("_"+name, signature))
		dst := base("dst")
		src := base("src")
		full, half := dst, src
		if signature == narrowing {
			full, half = src, dst
		}
		countDown("vector", length("dst"), v.lanes(), func() {
			body(dst, src)
			advance(v.bytes, full)
			advance(v.bytes/2, half)
		})
		end()
	}

	entry("Halves: Halves{")
	convert("fromF16", widening, func(dst, src Mem) { v.store(dst, v.widenF16(src)) })
	convert("fromBF16", widening, func(dst, src Mem) { v.store(dst, v.widenBF16(src)) })
	convert("toF16", narrowing, func(dst, src Mem) {
		narrow := v.lowerHalf(v.vec())
		VCVTPS2PH(U8(0), v.load(src), narrow)
		v.store(dst, narrow)
	})
	convert("toBF16", narrowing, func(dst, src Mem) { v.store(dst, v.pack16(v.roundToBF16(v.load(src)))) })
	entry("},")
}

func (v *isa) widenF16(from Mem) vec  { return v.apply(VCVTPH2PS, from) }
func (v *isa) widenBF16(from Mem) vec { return v.shiftLeft(v.apply(VPMOVZXWD, from), 16) }

// roundToBF16 uses integers, since VCVTNEPS2BF16 flushes subnormals to zero.
func (v *isa) roundToBF16(x vec) vec {
	upper := v.shiftRight(x, 16)
	rounded := v.shiftRight(v.addInt(v.addInt(x, v.bits(0x7fff)), v.and(upper, v.bits(1))), 16)
	return v.choose(v.compare(x, unordered, x), v.or(upper, v.bits(0x40)), rounded)
}

func (v *isa) lowerHalf(x vec) reg.Register {
	if v.wide() {
		return x.AsY()
	}
	return x.AsX()
}

// pack16 returns the low 16 bits of each lane, side by side.
func (v *isa) pack16(x vec) reg.Register {
	if !v.wide() {
		return v.lowerHalf(v.apply(VPERMQ, U8(0x08), v.apply(VPACKUSDW, x, x)))
	}
	packed := YMM()
	VPMOVDW(x, packed)
	return packed
}
