package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lookup ends each row with a vector that overlaps the one before. As it copies a row, it prefetches a later one.
func (v *isa) lookup() {
	const (
		shortest = 32 // simd.LookupBytes
		lead     = 8  // rows
	)
	v.field("Lookup", "func(out, table *byte, index []int64, rows, bytes int) int")
	out, table, index, count := pointer("out"), pointer("table"), base("index"), length("index")
	rows, bytes := integer("rows"), integer("bytes")
	done := GP64()
	XORQ(done, done)
	rowAt := func(pick reg.Register) Mem {
		IMULQ(bytes, pick)
		ADDQ(table.Base, pick)
		return Mem{Base: pick}
	}
	copyRows := func(label string, v *isa) {
		Label(label + "s")
		last := GP64()
		LEAQ(Mem{Base: bytes, Disp: -v.bytes}, last)
		Label(label)
		CMPQ(done, count)
		JGE(LabelRef("done"))
		pick, later := GP64(), GP64()
		MOVQ(index.Idx(done, 8), pick)
		CMPQ(pick, rows)
		JAE(LabelRef("done"))
		LEAQ(Mem{Base: done, Disp: lead}, later)
		CMPQ(later, count)
		CMOVQGE(done, later)
		MOVQ(index.Idx(later, 8), later)
		from, ahead, at := rowAt(pick), rowAt(later), GP64()
		move := func(at reg.Register) {
			PREFETCHT0(ahead.Idx(at, 1))
			v.store(out.Idx(at, 1), v.load(from.Idx(at, 1)))
		}
		XORQ(at, at)
		Label(label + "_vector")
		move(at)
		ADDQ(I32(v.bytes), at)
		CMPQ(at, last)
		JL(LabelRef(label + "_vector"))
		move(last)
		ADDQ(bytes, out.Base)
		INCQ(done)
		JMP(LabelRef(label))
	}
	if v.bytes > shortest {
		CMPQ(bytes, I32(v.bytes))
		JGE(LabelRef("rows"))
		copyRows("short", &isa{bytes: shortest})
	}
	copyRows("row", v)
	Label("done")
	Store(done, ReturnIndex(0))
	end()
}

// indexLoops emits the simd.AlongRows loops. They use no vectors, since plain loads are faster than gathers.
func (v *isa) indexLoops() {
	entry("Gathers: map[int]AlongRows{")
	for _, size := range []int{1, 2, 4, 8} {
		entry("%d: %s,", size, v.alongRows(fmt.Sprint("Gather", size), size, func(element, picked Mem) {
			store := map[int]func(from, to Op){1: MOVB, 2: MOVW, 4: MOVL, 8: MOVQ}[size]
			store(loadInteger(picked, size), element)
		}))
	}
	entry("},\nScatterAdds: map[dtype.DType]AlongRows{")
	scatterAdd := func(name string, size int, add func(element, picked Mem)) {
		entry("dtype.%s: %s,", name, v.alongRows("ScatterAdd"+name, size, add))
	}
	floats := func(move, add func(...Op)) func(element, picked Mem) {
		return func(element, picked Mem) {
			sum := XMM()
			move(picked, sum)
			add(element, sum, sum)
			move(sum, picked)
		}
	}
	scatterAdd("F32", 4, floats(VMOVSS, VADDSS))
	scatterAdd("F64", 8, floats(VMOVSD, VADDSD))
	scatterAdd("U8", 1, func(element, picked Mem) { ADDB(loadInteger(element, 1), picked) })
	scatterAdd("I32", 4, func(element, picked Mem) { ADDL(loadInteger(element, 4), picked) })
	scatterAdd("I64", 8, func(element, picked Mem) { ADDQ(loadInteger(element, 8), picked) })
	entry("},")
}

// loadInteger writes a whole register, and returns its part of that size.
func loadInteger(from Mem, size int) reg.Register {
	x := GP64()
	map[int]func(from, to Op){1: MOVBQZX, 2: MOVWQZX, 4: MOVLQZX, 8: MOVQ}[size](from, x)
	return map[int]reg.Register{1: x.As8(), 2: x.As16(), 4: x.As32(), 8: x}[size]
}

func (v *isa) alongRows(name string, bytes int, step func(element, picked Mem)) string {
	const unroll, lead = 8, 128 // elements
	name = v.begin(name, "func(elements, rows *byte, index []int64, size, picks, left int) int")
	elements, row, index, count := pointer("elements"), pointer("rows"), base("index"), length("index")
	size, picks, rowEnd := integer("size"), integer("picks"), integer("left")
	done, scale := GP64(), uint8(bytes)
	XORQ(done, done)
	steps := func(n int) {
		for range n {
			pick := GP64()
			MOVQ(index.Idx(done, 8), pick)
			CMPQ(pick, size)
			JAE(LabelRef("done"))
			step(elements.Idx(done, scale), row.Idx(pick, scale))
			INCQ(done)
		}
	}

	Label("row")
	CMPQ(rowEnd, count)
	CMOVQGT(count, rowEnd)
	left, next := copyOf(rowEnd).Base, Mem{Base: GP64()}
	SUBQ(done, left)
	LEAQ(row.Idx(size, scale), next.Base)
	ahead := copyOf(next.Base)
	prefetch := func() {
		PREFETCHT0(index.Idx(done, 8).Offset(8 * lead))
		PREFETCHT0(elements.Idx(done, scale).Offset(bytes * lead))
		PREFETCHT0(ahead.Offset(bytes * lead))
	}
	countDown("unrolled", left, unroll, func() {
		prefetch()
		advance(unroll*bytes, ahead)
		steps(unroll)
	})
	prefetch()
	for n := unroll / 2; n > 0; n /= 2 {
		skip := fmt.Sprint("fewerThan", n)
		TESTQ(I32(n), left)
		JZ(LabelRef(skip))
		steps(n)
		Label(skip)
	}
	MOVQ(next.Base, row.Base)
	ADDQ(picks, rowEnd)
	CMPQ(done, count)
	JL(LabelRef("row"))
	Label("done")
	Store(done, ReturnIndex(0))
	RET()
	return name
}
