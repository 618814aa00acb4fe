package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// The constants of Philox4x32-10, as in internal/base/philox.
const (
	philoxRounds = 10
	philoxMul0   = 0xD2511F53
	philoxMul1   = 0xCD9E8D57
	philoxBump0  = 0x9E3779B9
	philoxBump1  = 0xBB67AE85
)

func (v *isa) draws() {
	unit := func(words vec) vec { return v.mul(v.toFloat(v.shiftRight(words, 8)), v.constant(0x1p-24)) }

	v.field("Uniform", "func(out []float32, words []uint32, low, high float32)")
	out := base("out")
	words := base("words")
	low := v.broadcast(paramAt("low"))
	high := v.broadcast(paramAt("high"))
	span := v.sub(high, low)
	v.sweep(length("out"), 2, []Mem{out, words}, func(w window) {
		x := v.add(v.mul(unit(w.get(words)), span), low)
		w.put(out, v.choose(v.compare(x, greaterEqual, high), low, x))
	})
	end()

	v.field("Normal", "func(out []float32, words []uint32, mean, std float32)")
	out = base("out")
	words = base("words")
	mean := v.broadcast(paramAt("mean"))
	std := v.broadcast(paramAt("std"))
	countDown("pair", length("out"), 2*v.lanes(), func() {
		a := v.load(words)
		b := v.load(words.Offset(v.bytes))
		even := unit(v.shuffle(a, b, 0x88))
		odd := unit(v.shuffle(a, b, 0xdd))
		radius := v.mul(v.sqrt(v.mul(v.logNormal(v.sub(v.constant(1), even)), v.constant(-2))), std)
		sin, cos := v.sinCosTurns(odd)
		first := v.fma(radius, cos, mean)
		second := v.fma(radius, sin, mean)
		v.store(out, v.apply(VUNPCKLPS, second, first))
		v.store(out.Offset(v.bytes), v.apply(VUNPCKHPS, second, first))
		advance(2*v.bytes, out, words)
	})
	end()
}

// philox keeps each word of a block in the low half of a 64-bit lane, where
// VPMULUDQ takes it from and whatever lies above it does no harm.
func (v *isa) philox() {
	v.field("Philox", "func(words []uint32, seed, first uint64)")
	words := base("words")
	blocks := v.bytes / 8
	chains := v.bytes / 16

	keys := AllocLocal(8 * philoxRounds)
	k0 := GP64()
	k1 := GP64()
	MOVQ(paramAt("seed"), k0)
	MOVQ(paramAt("seed"), k1)
	SHRQ(U8(32), k1)
	for round := range philoxRounds {
		MOVL(k0.As32(), keys.Offset(8*round))
		MOVL(k1.As32(), keys.Offset(8*round+4))
		ADDL(U32(philoxBump0), k0.As32())
		ADDL(U32(philoxBump1), k1.As32())
	}

	// Lanes take the blocks in the order that unpacking puts right.
	order := data(fmt.Sprint("blockOrder", blocks), func() {
		for lane := range blocks {
			DATA(8*lane, U64(lane/2+lane%2*blocks/2))
		}
	})
	stride := data(fmt.Sprint("blockStride", blocks), func() { DATA(0, U64(blocks)) })
	counter := v.apply(VPADDQ, order, v.apply(VPBROADCASTQ, paramAt("first")))
	high := func(x vec) vec { return v.apply(VPSRLQ, U8(32), x) }

	countDown("blocks", length("words"), 4*blocks*chains, func() {
		state := make([][4]vec, chains)
		for i := range state {
			state[i] = [4]vec{v.clone(counter), high(counter), v.bits(0), v.bits(0)}
			VPADDQ(v.apply(VPBROADCASTQ, stride), counter, counter)
		}
		for round := range philoxRounds {
			key0 := v.broadcast(keys.Offset(8 * round))
			key1 := v.broadcast(keys.Offset(8*round + 4))
			mul0 := v.bits(philoxMul0)
			mul1 := v.bits(philoxMul1)
			for i, c := range state {
				p := v.apply(VPMULUDQ, mul0, c[0])
				q := v.apply(VPMULUDQ, mul1, c[2])
				state[i] = [4]vec{v.xorInto(high(q), c[1], key0), q, v.xorInto(high(p), c[3], key1), p}
			}
		}
		for i, c := range state {
			// Each holds two words of each of two blocks within 128 bits.
			front := v.shuffle(c[0], c[1], 0x88)
			back := v.shuffle(c[2], c[3], 0x88)
			VMOVUPS(v.shuffle(front, back, 0x88), words.Offset(2*i*v.bytes))
			VMOVUPS(v.shuffle(front, back, 0xdd), words.Offset((2*i+1)*v.bytes))
		}
		advance(2*chains*v.bytes, words)
	})
	end()
}

// xorInto returns x^a^b, and may overwrite x.
func (v *isa) xorInto(x, a, b vec) vec {
	if v.wide() {
		VPTERNLOGD(U8(0x96), a, b, x)
		return x
	}
	return v.apply(fixed(VPXOR), x, v.apply(fixed(VPXOR), a, b))
}
