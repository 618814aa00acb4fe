package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// floatOps are the instructions of a matrix tile, for one element type.
type floatOps struct {
	goType              string
	size                int
	broadcast, fma, add func(...Op)

	paired bool // an element is two bf16 terms, and fma needs to know its registers' numbers
}

var (
	float32Ops = floatOps{"float32", 4, VBROADCASTSS, VFMADD231PS, VADDPS, false}
	float64Ops = floatOps{"float64", 8, VBROADCASTSD, VFMADD231PD, VADDPD, false}
	pairOps    = floatOps{"float32", 4, VBROADCASTSS, dotBF16Pairs, VADDPS, true}
)

const tileRows = 6

// tileVectors returns those across the widest tile, which fills the registers: 24 sums of 32 on AVX-512, and 12 of 16
// on AVX2.
func (v *isa) tileVectors() int { return v.bytes / 16 }

// matrix emits a simd.Matrix.
func (v *isa) matrix(field string, ops floatOps, transpose string) {
	entry("%s: Matrix[%s]{\nLanes: %d,\nTranspose8: %s,", field, ops.goType, v.bytes/ops.size, transpose)
	for _, kind := range []string{"Tile", "Edge"} {
		signature := fmt.Sprintf("func(c, a, b *%s, k, cRow, aRow, aCol, bRow int, accumulate bool)", ops.goType)
		if kind == "Edge" {
			signature = fmt.Sprintf("func(c, a, b *%s, k, cols, cRow, aRow, aCol, bRow, count, cStep, aStep, bStep int, accumulate bool)", ops.goType)
		}
		entry("%ss: [TileRows][]%[1]s[%s]{", kind, ops.goType)
		for rows := 1; rows <= tileRows; rows++ {
			var names []string
			for vectors := 1; vectors <= v.tileVectors(); vectors++ {
				names = append(names, v.begin(fmt.Sprintf("%s%s_%dx%d", kind, field, rows, vectors), signature))
				v.tile(ops, rows, vectors, kind == "Edge")
			}
			entry("{%s},", strings.Join(names, ", "))
		}
		entry("},")
	}
	v.strips(field, ops, "Strip")
	if !ops.paired {
		v.strips(field, ops, "PackingStrip")
		v.streams(ops)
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

func (r rowsOf) advance(bytes int) { advance(bytes, Mem{Base: r.upper}, Mem{Base: r.lower}) }

// tile emits a simd.Tile, or a simd.Edge.
func (v *isa) tile(ops floatOps, rows, vectors int, isEdge bool) {
	whole := v.storedTypes(ops)[0]
	var last firstElements
	if isEdge {
		count := integer("cols")
		SUBQ(I8((vectors-1)*whole.elements()), count)
		last = whole.first(count)
	}
	isCut := func(vector int) bool { return isEdge && vector == vectors-1 }
	load := func(row Mem, vector int, to reg.Register) {
		if isCut(vector) {
			last.load(row.Offset(vector*v.bytes), to)
		} else {
			VMOVUPS(row.Offset(vector*v.bytes), to)
		}
	}
	Label("tile")
	a := newRows(pointer("a"), integer("aRow"))
	c := newRows(pointer("c"), integer("cRow"))
	b := pointer("b")
	k := integer("k")
	aCol := integer("aCol")
	bRow := integer("bRow")

	sum := func(row, vector int) reg.Register { return v.register(row*vectors + vector) }
	right := func(vector int) reg.Register { return sum(rows, vector) }
	left := right(vectors)
	eachSum := func(do func(sum reg.Register, row Mem, vector int)) {
		for i := range rows * vectors {
			do(sum(0, i), c.at(i/vectors), i%vectors)
		}
	}
	eachSum(func(sum reg.Register, row Mem, vector int) {
		VXORPS(sum, sum, sum)
		if vector*v.bytes%64 == 0 {
			PREFETCHT0(row.Offset(vector * v.bytes))
		}
	})

	alignLoop()
	Label("term")
	for i := range vectors {
		load(b, i, right(i))
	}
	for row := range rows {
		ops.broadcast(a.at(row), left)
		for i := range vectors {
			ops.fma(right(i), left, sum(row, i))
		}
	}
	if isEdge && rows > tileRows/2 { // each of the rows below in turn, for the next edge
		below := copyOf(k).Base
		ANDQ(I8(7), below)
		ADDQ(I8(rows), below)
		IMULQ(a.stride, below)
		PREFETCHT1(Mem{Base: a.upper}.Idx(below, 1))
	}
	ADDQ(aCol, a.upper)
	ADDQ(aCol, a.lower)
	ADDQ(bRow, b.Base)
	DECQ(k)
	JNZ(LabelRef("term"))

	CMPB(paramAt("accumulate"), U8(0))
	JE(LabelRef("store"))
	eachSum(func(sum reg.Register, row Mem, vector int) {
		load(row, vector, left)
		ops.add(left, sum, sum)
	})
	Label("store")
	storeWhole := func(sum reg.Register, row Mem, vector int) { VMOVUPS(sum, row.Offset(vector*v.bytes)) }
	if !isEdge {
		eachSum(storeWhole)
		end()
		return
	}
	if !v.wide() { // Zen 3 takes a dozen cycles for a store under a mask
		CMPQ(paramAt("cols"), I8(vectors*whole.elements()))
		JNE(LabelRef("cut"))
		eachSum(storeWhole)
		JMP(LabelRef("stored"))
		Label("cut")
	}
	eachSum(func(sum reg.Register, row Mem, vector int) {
		if isCut(vector) {
			last.store(row.Offset(vector*v.bytes), sum)
		} else {
			storeWhole(sum, row, vector)
		}
	})
	Label("stored")
	for _, matrix := range []string{"c", "a", "b"} {
		ADDQ(integer(matrix+"Step"), paramAt(matrix))
	}
	DECQ(paramAt("count"))
	JNZ(LabelRef("tile"))
	end()
}

func alignLoop() { Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(32)}}) }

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

// transpose8F64 takes four rows by two columns at a time, and loads each vector from two rows.
func transpose8F64() {
	v := &isa{bytes: 32}
	v.begin("transpose8F64", "func(dst, src *float64, dstRow, srcRow, srcRows, srcCols int)")
	dst := pointer("dst")
	src := pointer("src")
	dstRow := integer("dstRow")
	srcRow := integer("srcRow")
	countDown("band", integer("srcRows"), 8, func() {
		to, below := copyOf(dst.Base), Mem{Base: GP64()}
		LEAQ(src.Idx(srcRow, 4), below.Base)
		halves := []rowsOf{newRows(copyOf(src.Base), srcRow), newRows(below, srcRow)}
		countDown("block", integer("srcCols"), 2, func() {
			for i, rows := range halves {
				even, odd := v.twoColumns(rows.at(0), rows.at(2)), v.twoColumns(rows.at(1), rows.at(3))
				VMOVUPS(v.apply(VUNPCKLPD, odd, even), to.Offset(i*v.bytes))
				VMOVUPS(v.apply(VUNPCKHPD, odd, even), to.Idx(dstRow, 1).Offset(i*v.bytes))
				rows.advance(16)
			}
			LEAQ(to.Idx(dstRow, 2), to.Base)
		})
		LEAQ(src.Idx(srcRow, 8), src.Base)
		advance(64, dst)
	})
	end()
}

// twoColumns loads 128 bits of one column, and above them 128 bits of another.
func (v *isa) twoColumns(low, high Mem) vec {
	x := v.vec()
	VBROADCASTF128(low, x) // avo would take a register that is only half written to be live throughout
	VINSERTF128(U8(1), high, x, x)
	return x
}

// turn4 transposes 4 by 4 lanes within each half of the vectors.
func (v *isa) turn4(load func(i int) vec, use func(i int, x vec)) {
	x0, x1 := load(0), load(1)
	low01, high01 := v.apply(VUNPCKLPS, x1, x0), v.apply(VUNPCKHPS, x1, x0)
	x2, x3 := load(2), load(3)
	low23, high23 := v.apply(VUNPCKLPS, x3, x2), v.apply(VUNPCKHPS, x3, x2)
	use(0, v.shuffle(low01, low23, 0x44))
	use(1, v.shuffle(low01, low23, 0xee))
	use(2, v.shuffle(high01, high23, 0x44))
	use(3, v.shuffle(high01, high23, 0xee))
}
