package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// floatOps are the instructions of a matrix tile, for one element type.
type floatOps struct {
	goType              string
	size                int
	broadcast, fma, add func(...Op)

	physical bool // fma needs to know its registers' numbers
}

var (
	float32Ops = floatOps{"float32", 4, VBROADCASTSS, VFMADD231PS, VADDPS, false}
	float64Ops = floatOps{"float64", 8, VBROADCASTSD, VFMADD231PD, VADDPD, false}
	pairOps    = floatOps{"float32", 4, VBROADCASTSS, dotBF16Pairs, VADDPS, true}
)

const tileRows = 6

// matrix emits every tile. The widest fills the registers: 24 sums of 32 on
// AVX-512, and 12 of 16 on AVX2.
func (v *isa) matrix(field string, ops floatOps, transpose string) {
	entry("%s: Matrix[%s]{\nLanes: %d,\nTranspose8: %s,", field, ops.goType, v.bytes/ops.size, transpose)
	entry("Tiles: [TileRows][]Tile[%s]{", ops.goType)
	for rows := 1; rows <= tileRows; rows++ {
		var names []string
		for vectors := 1; vectors <= v.bytes/16; vectors++ {
			signature := fmt.Sprintf("func(c, a, b *%s, k, cRow, aRow, aCol, bRow int, accumulate bool)", ops.goType)
			names = append(names, v.begin(fmt.Sprintf("Tile%s_%dx%d", field, rows, vectors), signature))
			v.tile(ops, rows, vectors)
		}
		entry("{%s},", strings.Join(names, ", "))
	}
	entry("},")
	if !ops.physical {
		entry("Streams: streams%d,", 8*ops.size)
	}
	if field == "F32" {
		v.strips()
		v.copyRows()
	}
	entry("},")
}

// rowsOf addresses up to six rows through two pointers and the stride.
type rowsOf struct {
	upper, lower reg.Register
	stride       reg.Register
}

func newRows(start Mem, stride reg.Register) rowsOf {
	lower := GP64()
	LEAQ(start.Idx(stride, 2), lower)
	ADDQ(stride, lower)
	return rowsOf{start.Base, lower, stride}
}

func (r rowsOf) at(row int) Mem {
	m := Mem{Base: r.upper}
	if row >= 3 {
		m.Base = r.lower
	}
	if row%3 == 0 {
		return m
	}
	return m.Idx(r.stride, uint8(row%3))
}

func (v *isa) tile(ops floatOps, rows, vectors int) {
	a := newRows(pointer("a"), integer("aRow"))
	c := newRows(pointer("c"), integer("cRow"))
	b := pointer("b")
	k := integer("k")
	aCol := integer("aCol")
	bRow := integer("bRow")

	vector, taken := func() reg.Register { return v.vec() }, 0
	if ops.physical {
		vector = func() reg.Register {
			taken++
			if taken > 32 { // only broadcasts come so late, and each is soon done with
				taken -= 4
			}
			return reg.Vector.Lookup(reg.Index(taken-1), reg.S512)
		}
	}
	loaded := func(instruction func(...Op), from Mem) reg.Register {
		r := vector()
		instruction(from, r)
		return r
	}
	sums := make([]reg.Register, rows*vectors)
	eachSum := func(do func(sum reg.Register, home Mem)) {
		for i, sum := range sums {
			do(sum, c.at(i/vectors).Offset(i%vectors*v.bytes))
		}
	}
	for i := range sums {
		sums[i] = vector()
		VXORPS(sums[i], sums[i], sums[i])
	}
	eachSum(func(_ reg.Register, home Mem) { PREFETCHT0(home) })

	Label("term")
	right := make([]reg.Register, vectors)
	for i := range right {
		right[i] = loaded(VMOVUPS, b.Offset(i*v.bytes))
	}
	for row := range rows {
		left := loaded(ops.broadcast, a.at(row))
		for i := range right {
			ops.fma(right[i], left, sums[row*vectors+i])
		}
	}
	ADDQ(aCol, a.upper)
	ADDQ(aCol, a.lower)
	ADDQ(bRow, b.Base)
	DECQ(k)
	JNZ(LabelRef("term"))

	CMPB(paramAt("accumulate"), U8(0))
	JE(LabelRef("store"))
	eachSum(func(sum reg.Register, home Mem) { ops.add(home, sum, sum) })
	Label("store")
	eachSum(func(sum reg.Register, home Mem) { VMOVUPS(sum, home) })
	end()
}

// transpose8 loads each vector from two rows four apart, which leaves two 4 by 4
// transposes that need no step across the halves of a register.
func transpose8() {
	v := &isa{bytes: 32}
	v.begin("transpose8", "func(dst, src *float32, dstRow, srcRow, srcRows, srcCols int)")
	dst := pointer("dst")
	src := pointer("src")
	dstRow := integer("dstRow")
	srcRow := integer("srcRow")
	fourRows := func(start Mem, stride reg.Register) (rows [4]Mem, next Mem) {
		r := newRows(start, stride)
		beyond := GP64()
		LEAQ(start.Idx(stride, 4), beyond)
		return [4]Mem{r.at(0), r.at(1), r.at(2), r.at(3)}, Mem{Base: beyond}
	}
	countDown("band", integer("srcRows"), 8, func() {
		from := Mem{Base: GP64()}
		to := Mem{Base: GP64()}
		MOVQ(src.Base, from.Base)
		MOVQ(dst.Base, to.Base)
		countDown("block", integer("srcCols"), 4, func() {
			top, middle := fourRows(from, srcRow)
			bottom := newRows(middle, srcRow)
			out, next := fourRows(to, dstRow)
			load := func(i int) vec { return v.twoColumns(top[i], bottom.at(i)) }
			v.turn4(load, func(i int, x vec) { VMOVUPS(x, out[i]) })
			MOVQ(next.Base, to.Base)
			advance(16, from)
		})
		LEAQ(src.Idx(srcRow, 8), src.Base)
		advance(32, dst)
	})
	end()
}
