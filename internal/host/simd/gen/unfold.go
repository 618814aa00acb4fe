package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// laneMoves are the instructions that move elements of one size.
type laneMoves struct {
	size                 int
	load, store, permute func(...Op)
	number               func(int) Constant
}

// unfolds emits simd.Unfolds. Only AVX-512 has them, since only its masks are cheap.
func (v *isa) unfolds() {
	if !v.wide() {
		return
	}
	entry("Unfolds: Unfolds{")
	for _, moves := range []laneMoves{
		{2, fixed(VMOVDQU16_Z), VMOVDQU16, VPERMT2W, func(n int) Constant { return U16(n) }},
		{4, fixed(VMOVDQU32_Z), VMOVDQU32, VPERMT2D, func(n int) Constant { return U32(n) }},
		{8, fixed(VMOVDQU64_Z), VMOVDQU64, VPERMT2Q, func(n int) Constant { return U64(n) }},
	} {
		entry("%d: {1: %s, 2: %s},", moves.size, v.unfold(moves, 1), v.unfold(moves, 2))
	}
	entry("},")
}

// unfold emits one, and returns its name.
func (v *isa) unfold(moves laneMoves, stride int) string {
	const columnsAt, firstAt, offsetAt, pieceSize = 0, 8, 16, 24
	panelBytes := v.tileVectors() * v.bytes
	name := v.begin(fmt.Sprintf("Unfold%dBy%d", moves.size, stride),
		"func(dst, src *byte, pieces []struct{Columns uint64; First, Offset int}, valid uint64, offset, dstRow, srcRow, rows int)")
	lanes, scale := v.bytes/moves.size, uint8(moves.size)
	piece, dstRow, srcRow := base("pieces"), integer("dstRow"), integer("srcRow")
	var evens vec
	if stride == 2 {
		evens = v.load(data(fmt.Sprint("evens", moves.size), func() {
			for lane := range lanes {
				DATA(lane*moves.size, moves.number(2*lane))
			}
		}))
	}
	countDown("piece", length("pieces"), 1, func() {
		first, written, read, offset := GP64(), GP64(), integer("valid"), integer("offset")
		MOVQ(piece.Offset(firstAt), first)
		MOVQ(piece.Offset(columnsAt), written)
		ANDQ(written, read)
		SHRXQ(first, written, written)
		SHRXQ(first, read, read)
		ADDQ(piece.Offset(offsetAt), offset)
		to, from := pointer("dst"), pointer("src")
		LEAQ(to.Idx(first, scale), to.Base)
		LEAQ(from.Idx(offset, scale), from.Base)

		stored, low := maskOf(written), maskOf(read)
		var high mask
		if stride == 2 {
			spread := GP64()
			MOVQ(U64(0x5555555555555555), spread)
			PDEPQ(spread, read, read)
			low = maskOf(read)
			SHRQ(U8(lanes), read)
			high = maskOf(read)
		}
		countDown("row", integer("rows"), 1, func() {
			x := v.apply(moves.load, from, low)
			if stride == 2 {
				moves.permute(v.apply(moves.load, from.Offset(v.bytes), high), evens, x)
			}
			moves.store(x, stored, to)
			PREFETCHT1(from.Offset(stride * panelBytes)) // for the next panel, since the core foresees no row of so many
			ADDQ(srcRow, from.Base)
			ADDQ(dstRow, to.Base)
		})
		advance(pieceSize, piece)
	})
	end()
	return name
}

func maskOf(bits reg.Register) mask {
	m := K()
	KMOVQ(bits, m)
	return m
}
