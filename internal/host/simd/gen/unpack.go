package main

import (
	"fmt"
	"hash/fnv"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	bf "github.com/accel/accel/internal/host/simd/gen/blockformat"
)

// This file turns blocks of quantised weights into vectors.

// unpacked is a step of weights. The minima may be nil.
type unpacked struct{ low, high, scales, minima vec }

// blocks emits the loops of one format.
type blocks struct {
	*isa
	bf.Format

	// held has the constants that the function keeps in registers. Beyond its capacity they are read from memory.
	held []heldConstant
}

type heldConstant struct {
	home     Mem
	register vec
}

func (b *blocks) stepGroups() int { return b.bytes / 16 }

// isSigned reports whether levels keep their sign, since sums of products of bytes without one would overflow.
func (b *blocks) isSigned() bool { return b.LevelBits == 8 && !b.wide() }

// holding emits a function's body, which ends it. On AVX-512, up to so many of its constants are loaded first.
func (b *blocks) holding(room int, body func()) {
	if !b.wide() || room <= 0 {
		body()
		return
	}
	b.held = make([]heldConstant, 0, room)
	JMP(LabelRef("constants"))
	Label("body")
	body()
	Label("constants")
	for _, c := range b.held {
		VMOVUPS(c.home, c.register)
	}
	JMP(LabelRef("body"))
	b.held = nil
}

// table returns a vector of constants, each of so many bytes.
func (b *blocks) table(size int, element func(i int) int) Op {
	contents, name := make([]byte, b.bytes), fnv.New64a()
	for i := range contents {
		contents[i] = byte(element(i/size) >> (i % size * 8))
	}
	name.Write(contents)
	home := data(fmt.Sprintf("table%016x", name.Sum64()), func() {
		for i := 0; i < len(contents); i += 8 {
			DATA(i, String(contents[i:i+8]))
		}
	})
	if at := slices.IndexFunc(b.held, func(c heldConstant) bool { return c.home == home }); at >= 0 {
		return b.held[at].register
	}
	if len(b.held) == cap(b.held) {
		return home
	}
	register := b.vec()
	b.held = append(b.held, heldConstant{home, register})
	return register
}

func (b *blocks) inRegister(x Op) vec {
	if home, ok := x.(Mem); ok {
		return b.load(home)
	}
	return x.(vec)
}

func (b *blocks) eachByte(x int) Op { return b.table(1, func(int) int { return x }) }

// eachLane gives all the 32-bit words of a lane one value.
func (b *blocks) eachLane(value func(lane int) int) Op {
	return b.table(4, func(i int) int { return value(i / 4) })
}

func (b *blocks) keep(x vec, bits Op) vec { return b.apply(VANDPS, bits, x) }

// pickWords returns the 16-bit words at some offsets, which span at most 128 bytes. It needs AVX-512.
func (b *blocks) pickWords(at Mem, offset func(word int) int) vec {
	least, most := offset(0), offset(0)
	for word := range b.bytes / 2 {
		least, most = min(least, offset(word)), max(most, offset(word))
	}
	order := b.inRegister(b.table(2, func(word int) int { return (offset(word) - least) / 2 }))
	if most-least < b.bytes {
		return b.apply(VPERMW, at.Offset(least), order)
	}
	x := b.load(at.Offset(least))
	VPERMT2W(at.Offset(least+b.bytes), order, x)
	return x
}

// windows gives each lane the 16 bytes at an even offset.
func (b *blocks) windows(at Mem, offset func(lane int) int) vec {
	if b.wide() {
		return b.pickWords(at, func(word int) int { return offset(word/8) + word%8*2 })
	}
	x := b.vec()
	VBROADCASTI128(at.Offset(offset(0)), x)
	if offset(1) != offset(0) {
		VINSERTI128(U8(1), at.Offset(offset(1)), x, x)
	}
	return x
}

// shortScales returns those of a step of short blocks, which start with them.
func (b *blocks) shortScales(at Mem) vec {
	if b.wide() {
		return b.apply(VCVTPH2PS, b.pickWords(at, func(word int) int { return word % 16 / 4 * b.Size }).AsY())
	}
	first, second := XMM(), XMM()
	VPBROADCASTW(at, first)
	VPBROADCASTW(at.Offset(b.Size), second)
	VPUNPCKLQDQ(second, first, first)
	return b.apply(VCVTPH2PS, first)
}

// inShortBlocks returns the 16 bytes from one offset in each block of a step.
func (b *blocks) inShortBlocks(at Mem, offset int) vec {
	return b.windows(at, func(lane int) int { return lane*b.Size + offset })
}

func (b *blocks) nibbles(x vec) (low, high vec) {
	return b.keep(x, b.eachByte(15)), b.keep(b.shiftRight(x, 4), b.eachByte(15))
}

// addFifthBit adds 16 to each level whose byte of the source has the bit that is chosen for it.
func (b *blocks) addFifthBit(levels, source vec, chosen Op) vec {
	if b.wide() {
		isSet := K()
		VPTESTMB(chosen, source, isSet)
		VPADDB(b.eachByte(16), levels, isSet, levels)
		return levels
	}
	isSet := b.vec()
	VPCMPEQB(chosen, b.keep(source, chosen), isSet)
	return b.or(levels, b.keep(isSet, b.eachByte(16)))
}

// open reads what the steps of a long block share, and returns what unpacks the step that starts at a group.
func (b *blocks) open(at Mem) func(first int) unpacked {
	return map[string]func(Mem) func(int) unpacked{
		"Q80": b.openQ80, "Q40": b.openQ40, "Q50": b.openQ50, "Q4K": b.openWithMinima, "Q5K": b.openWithMinima, "Q6K": b.openQ6K,
	}[b.Name](at)
}

func (b *blocks) openQ80(at Mem) func(int) unpacked {
	return func(int) unpacked {
		u := unpacked{low: b.inShortBlocks(at, 2), high: b.inShortBlocks(at, 18), scales: b.shortScales(at)}
		if !b.isSigned() {
			u.low, u.high = b.apply(VXORPS, b.eachByte(128), u.low), b.apply(VXORPS, b.eachByte(128), u.high)
		}
		return u
	}
}

func (b *blocks) openQ40(at Mem) func(int) unpacked {
	return func(int) unpacked {
		low, high := b.nibbles(b.inShortBlocks(at, 2))
		return unpacked{low: low, high: high, scales: b.shortScales(at)}
	}
}

func (b *blocks) openQ50(at Mem) func(int) unpacked {
	return func(int) unpacked {
		low, high := b.nibbles(b.inShortBlocks(at, 6))
		starts := b.inShortBlocks(at, 0)
		withFifth := func(levels vec, from int) vec {
			spread := b.apply(VPSHUFB, b.table(1, func(i int) int { return from + i%16/8 }), starts)
			return b.addFifthBit(levels, spread, b.table(1, func(i int) int { return 1 << (i % 8) }))
		}
		return unpacked{low: withFifth(low, 2), high: withFifth(high, 4), scales: b.shortScales(at)}
	}
}

// sixteen is that many floats, in one vector or two.
type sixteen []vec

// spread gives each 32-bit place one of the floats. They lie in one vector.
func (b *blocks) spread(floats sixteen, index func(place int) int) vec {
	order := b.table(4, func(place int) int { return index(place) % b.lanes() })
	return b.apply(VPERMPS, floats[index(0)/b.lanes()], b.inRegister(order))
}

// openWithMinima serves Q4_K and Q5_K.
func (b *blocks) openWithMinima(at Mem) func(int) unpacked {
	// The bytes become eight scales and then eight minima, from their low bits and their high ones.
	const none = 0x80
	quads := func(starts ...int) Op { return b.table(1, func(i int) int { return starts[i/4%4] + i%4 }) }
	header := b.windows(at, func(int) int { return 0 })
	lows := b.apply(VPSRLVD, b.table(4, func(i int) int { return i % 4 / 3 * 4 }), b.apply(VPSHUFB, quads(4, 12, 8, 12), header))
	lows = b.keep(lows, b.table(1, func(i int) int { return []int{63, 15}[i/4%2] }))
	highs := b.shiftRight(b.apply(VPSHUFB, quads(none, 4, none, 8), header), 2)
	levels := b.or(lows, b.keep(highs, b.eachByte(0x30)))

	units := sixteen{b.apply(VCVTPH2PS, b.halfOf(header))}
	var floats sixteen
	for first := 0; first < 16; first += b.lanes() {
		if first > 0 {
			levels = b.apply(fixed(VPSRLDQ), U8(first), levels)
		}
		unit := b.spread(units, func(place int) int { return (first + place) / 8 })
		floats = append(floats, b.mul(b.toFloat(b.apply(VPMOVZXBD, levels.AsX())), unit))
	}

	return func(first int) unpacked {
		half := func(offset int) vec {
			packed := b.windows(at, func(lane int) int { return b.Size - 128 + (first+lane)/2*32 + offset })
			x := b.keep(b.apply(VPSRLVD, b.eachLane(func(lane int) int { return lane % 2 * 4 }), packed), b.eachByte(15))
			if b.LevelBits == 4 {
				return x
			}
			fifths := b.windows(at, func(int) int { return 16 + offset })
			return b.addFifthBit(x, fifths, b.table(1, func(i int) int { return 1 << (first + i/16) }))
		}
		return unpacked{
			half(0), half(16),
			b.spread(floats, func(place int) int { return first + place/4 }),
			b.spread(floats, func(place int) int { return 8 + first + place/4 }),
		}
	}
}

func (b *blocks) halfOf(x vec) reg.Register {
	if b.wide() {
		return x.AsY()
	}
	return x.AsX()
}

func (b *blocks) openQ6K(at Mem) func(int) unpacked {
	unit := b.apply(VCVTPH2PS, b.halfOf(b.apply(VPBROADCASTW, at.Offset(208))))
	var floats sixteen
	for first := 0; first < 16; first += b.lanes() {
		floats = append(floats, b.mul(b.toFloat(b.apply(VPMOVSXBD, at.Offset(192+first))), unit))
	}
	return func(first int) unpacked {
		half := func(offset int) vec {
			lows := b.windows(at, func(lane int) int { return first/4*64 + lane%2*32 + offset })
			lows = b.apply(VPSRLVD, b.eachLane(func(lane int) int { return (first + lane) / 2 % 2 * 4 }), lows)
			highs := b.windows(at, func(int) int { return 128 + first/4*32 + offset })
			highs = b.apply(VPSRLVD, b.eachLane(func(lane int) int { return (first + lane) % 4 * 2 }), highs)
			return b.or(b.keep(lows, b.eachByte(15)), b.keep(b.shiftLeft(highs, 4), b.eachByte(0x30)))
		}
		front, back := half(0), half(16)
		return unpacked{
			low: b.apply(VPUNPCKLQDQ, back, front), high: b.apply(VPUNPCKHQDQ, back, front),
			scales: b.spread(floats, func(place int) int { return 2*first + place/2 }),
		}
	}
}
