package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// streams emits a simd.Streams for each type that is computed with those instructions.
func (v *isa) streams(ops floatOps) {
	entry("Streams: map[dtype.DType]*Streams[%s]{", ops.goType)
	for _, s := range v.storedTypes(ops) {
		entry("dtype.%s: {\nStep: %d,", s.dtype, s.elements())
		s.forEachHeight("ByColumns", dots{s, s.size}.emit)
		s.forEachHeight("ByRows", s.byRows)
		s.copyRows()
		entry("},")
	}
	entry("},")
}

func (s *stored) forEachHeight(field string, body func(rows int)) {
	signature := fmt.Sprintf("func(sums, a *%s, b *byte, terms, cols, sumsRow, aRow, stride int)", s.goType)
	var names []string
	for rows := 1; rows <= tileRows; rows++ {
		names = append(names, s.begin(fmt.Sprintf("Stream%s%s_%d", s.dtype, field, rows), signature))
		body(rows)
		end()
	}
	entry("%s: [TileRows]Stream[%s]{%s},", field, s.goType, strings.Join(names, ", "))
}

// eachRow gives a place in each row of the sums.
func eachRow(first Mem, rows int, do func(row int, home Mem)) {
	home := copyOf(first.Base)
	for row := range rows {
		if row > 0 {
			ADDQ(paramAt("sumsRow"), home.Base)
		}
		do(row, home)
	}
}

// byRows goes along a few rows of b at a time, a tile's width in each step.
func (s *stored) byRows(rows int) {
	const together = 8
	a, last := newRows(pointer("a"), integer("aRow")), s.lastOfRow()
	stride, terms := integer("stride"), GP64()

	Label("band")
	MOVQ(I32(together), terms)
	CMPQ(terms, paramAt("terms"))
	CMOVQGT(paramAt("terms"), terms)
	home, b := pointer("sums"), pointer("b")
	widths := []int{s.tileVectors(), 1}
	if !s.wide() && rows <= 2 {
		widths = []int{4, 1}
	} else if !s.wide() && rows == tileRows {
		widths = []int{1} // the mask needs a register
	}
	s.acrossRow("band", widths, []Mem{home, b}, []int{s.size, s.storedSize}, last, func(vectors int, cut *firstElements) {
		sum := func(row, i int) reg.Register { return s.register(row*vectors + i) }
		eachSum := func(do func(sum reg.Register, home Mem)) {
			eachRow(home, rows, func(row int, home Mem) {
				for i := range vectors {
					do(sum(row, i), home.Offset(i*s.bytes))
				}
			})
		}
		masked := cut != nil && s.wide()
		eachSum(func(sum reg.Register, home Mem) {
			if masked {
				VMOVUPS_Z(home, cut.active, sum)
			} else {
				VMOVUPS(home, sum)
			}
		})

		label := fmt.Sprintf("term%d_%t", vectors, cut != nil)
		from, left := copyOf(b.Base), copyOf(terms).Base
		Label(label)
		for i := range vectors {
			s.read(from, i, cut, sum(rows, i))
			s.prefetchBelow(from, i, stride)
		}
		for row := range rows {
			x := s.apply(s.floatOps.broadcast, a.at(row))
			for i := range vectors {
				s.floatOps.fma(sum(rows, i), x, sum(row, i))
			}
		}
		ADDQ(stride, from.Base)
		a.advance(s.size)
		DECQ(left)
		JNZ(LabelRef(label))
		MOVQ(terms, left)
		SHLQ(log2(s.size), left)
		SUBQ(left, a.upper)
		SUBQ(left, a.lower)

		eachSum(func(sum reg.Register, home Mem) {
			if masked {
				VMOVUPS(sum, cut.active, home)
			} else {
				VMOVUPS(sum, home)
			}
		})
	})
	a.advance(together * s.size)
	next := pointer("b")
	LEAQ(next.Idx(stride, together), next.Base)
	MOVQ(next.Base, paramAt("b"))
	SUBQ(I8(together), paramAt("terms"))
	JG(LabelRef("band"))
}

// dots emits the streams by columns, in which each lane of a sum has its own share of the terms.
type dots struct {
	*stored
	termSize int // in a
}

const dotColumns = 4

func (d dots) step() int { return d.bytes / d.termSize }

func (d dots) emit(rows int) {
	Label("columns")
	if d.wide() || rows <= 3 {
		d.pass(0, rows)
	} else { // there are registers for three rows
		d.pass(0, rows/2)
		d.pass(rows/2, rows-rows/2)
	}
	ADDQ(I8(dotColumns*d.size), paramAt("sums"))
	stride := integer("stride")
	SHLQ(log2(dotColumns), stride)
	ADDQ(stride, paramAt("b"))
	SUBQ(I8(dotColumns), paramAt("cols"))
	JG(LabelRef("columns"))
}

// pass multiplies some of a's rows by the next columns.
func (d dots) pass(top, rows int) {
	first, aRow, stride := pointer("a"), integer("aRow"), integer("stride")
	for range top {
		ADDQ(aRow, first.Base)
	}
	a := newRows(first, aRow)
	columns := []Mem{pointer("b")}
	for i := 1; i < dotColumns; i++ { // the last column stands in for any beyond it
		column := Mem{Base: GP64()}
		LEAQ(columns[i-1].Idx(stride, 1), column.Base)
		CMPQ(paramAt("cols"), I8(i))
		CMOVQLE(columns[i-1].Base, column.Base)
		columns = append(columns, column)
	}
	sum := func(row, col int) reg.Register { return d.register(row*dotColumns + col) }
	left := func(row int) reg.Register { return sum(rows, row) }
	right := left(rows)
	for i := range rows * dotColumns {
		VXORPS(sum(0, i), sum(0, i), sum(0, i))
	}
	multiply := func(loaded func(reg.Register)) {
		for row := range rows {
			VMOVUPS(a.at(row), left(row))
			loaded(left(row))
		}
		for col, column := range columns {
			d.widen(column, right)
			loaded(right)
			for row := range rows {
				d.floatOps.fma(right, left(row), sum(row, col))
			}
		}
	}

	terms, label := integer("terms"), fmt.Sprint("terms", top)
	countDown(label, terms, d.step(), func() {
		multiply(func(reg.Register) {})
		if top == 0 {
			for _, column := range columns {
				PREFETCHT0(column.Idx(stride, dotColumns))
			}
		}
		a.advance(d.bytes)
		advance(d.step()*d.storedSize, columns...)
	})

	// The last vector ends with the last term, and the terms in it that have been added are made zero.
	TESTQ(terms, terms)
	JZ(LabelRef(label + "_summed"))
	fresh := Mem{Base: GP64()}
	LEAQ(zerosThenOnes(), fresh.Base)
	SUBQ(I8(d.step()), terms)
	LEAQ(fresh.Idx(terms, uint8(d.termSize)).Offset(64), fresh.Base)
	for _, row := range []reg.Register{a.upper, a.lower} {
		LEAQ(Mem{Base: row}.Idx(terms, uint8(d.termSize)), row)
	}
	for _, column := range columns {
		LEAQ(column.Idx(terms, uint8(d.storedSize)), column.Base)
	}
	multiply(func(x reg.Register) { VANDPS(fresh, x, x) })
	Label(label + "_summed")

	eachRow(pointer("sums"), top+rows, func(row int, home Mem) {
		if row >= top {
			d.addLanes(home, (row-top)*dotColumns, rows*dotColumns)
		}
	})
}

// addLanes adds the lanes of each of four registers, from the first, to an element at home.
func (d dots) addLanes(home Mem, first, spare int) {
	x := func(i int) reg.Register { return d.register(first + i) }
	t := d.register(spare)
	low := func(r reg.Register, size reg.Spec) reg.Register {
		return reg.Vector.Lookup(r.(reg.Physical).PhysicalIndex(), size)
	}
	// merge leaves in a the sums of what two shuffles pick from a and b.
	merge := func(a, b reg.Register, shuffle func(...Op), one, other uint8) {
		shuffle(U8(one), b, a, t)
		shuffle(U8(other), b, a, a)
		d.floatOps.add(t, a, a)
	}
	if d.size == 4 {
		merge(x(0), x(1), VSHUFPS, 0x44, 0xee)
		merge(x(2), x(3), VSHUFPS, 0x44, 0xee)
		merge(x(0), x(2), VSHUFPS, 0x88, 0xdd)
	} else {
		merge(x(0), x(1), VSHUFPD, 0x00, 0xff)
		merge(x(2), x(3), VSHUFPD, 0x00, 0xff)
	}
	for i := 0; i < dotColumns; i += 16 / d.size { // each 128 bits now have parts of neighbouring sums
		half, quarter := low(x(i), reg.S256), low(x(i), reg.S128)
		if d.wide() {
			VEXTRACTF64X4(U8(1), x(i), low(t, reg.S256))
			d.floatOps.add(low(t, reg.S256), half, half)
			VEXTRACTF32X4(U8(1), half, low(t, reg.S128))
		} else {
			VEXTRACTF128(U8(1), half, low(t, reg.S128))
		}
		d.floatOps.add(low(t, reg.S128), quarter, quarter)
		d.floatOps.add(home.Offset(i*d.size), quarter, quarter)
		VMOVUPS(quarter, home.Offset(i*d.size))
	}
}

// zerosThenOnes has 64 bytes of each.
func zerosThenOnes() Mem {
	return data("zerosThenOnes", func() {
		for i := range 16 {
			DATA(8*i, U64(-uint64(i/8)))
		}
	})
}
