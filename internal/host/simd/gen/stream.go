package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// stream emits the loops of a simd.Streams. Memory bounds them, so those for AVX2 serve both sets.
type stream struct {
	*isa
	floatOps
	stored     string // the name of b's type
	storedSize int

	step int // the terms that turn gives

	// widen loads a vector of neighbouring elements.
	widen func(from Mem) vec

	// turn loads the next terms of a vector of columns, each of which is contiguous, and uses a vector for each term.
	turn func(column func(int) Mem, use func(term int, x vec))
}

func streams() {
	v := &isa{bytes: 32}
	entry("\nvar streams32 = map[dtype.DType]*Streams[float32]{")
	(&stream{v, float32Ops, "F32", 4, 4, v.load, v.turnF32}).emit()
	(&stream{v, float32Ops, "F16", 2, 4, v.widenF16, v.turnF16}).emit()
	(&stream{v, float32Ops, "BF16", 2, 8, v.widenBF16, v.turnBF16}).emit()
	entry("}\n\nvar streams64 = map[dtype.DType]*Streams[float64]{")
	(&stream{v, float64Ops, "F64", 8, 2, v.load, v.turnF64}).emit()
	entry("}")
}

func (s *stream) emit() {
	entry("dtype.%s: {\nStep: %d,", s.stored, s.step)
	s.forEachHeight("ByColumns", s.byColumns)
	s.forEachHeight("ByRows", s.byRows)
	entry("},")
}

func (s *stream) forEachHeight(field string, body func(rows int)) {
	signature := fmt.Sprintf("func(sums, a *%s, b *byte, terms, cols, sumsRow, aRow, stride int)", s.goType)
	var names []string
	for rows := 1; rows <= tileRows; rows++ {
		names = append(names, s.begin(fmt.Sprintf("stream%s%s_%d", s.stored, field, rows), signature))
		body(rows)
		end()
	}
	entry("%s: [TileRows]Stream[%s]{%s},", field, s.goType, strings.Join(names, ", "))
}

func (s *stream) columns() int { return s.bytes / s.size }

func copyOf(r reg.Register) Mem {
	to := GP64()
	MOVQ(r, to)
	return Mem{Base: to}
}

// eachSum gives a vector's place in each row of the sums.
func eachSum(first Mem, rows int, do func(row int, home Mem)) {
	home := copyOf(first.Base)
	for row := range rows {
		if row > 0 {
			ADDQ(paramAt("sumsRow"), home.Base)
		}
		do(row, home)
	}
}

func (s *stream) loadSums(first Mem, rows int) []vec {
	sums := make([]vec, rows)
	eachSum(first, rows, func(row int, home Mem) { sums[row] = s.load(home) })
	return sums
}

func storeSums(first Mem, sums []vec) {
	eachSum(first, len(sums), func(row int, home Mem) { VMOVUPS(sums[row], home) })
}

// addTerm adds to each row's sum x times that row's element of a.
func (s *stream) addTerm(sums []vec, a rowsOf, term int, x vec) {
	for row, sum := range sums {
		s.floatOps.fma(x, s.apply(s.floatOps.broadcast, a.at(row).Offset(term*s.size)), sum)
	}
}

// byColumns takes a cache line of a vector of columns, and then the same terms of the next vector. Their sums are
// chains of their own, which the core overlaps.
func (s *stream) byColumns(rows int) {
	lineTerms := 64 / s.storedSize
	stride, triple := integer("stride"), GP64()
	LEAQ(Mem{Base: stride}.Idx(stride, 2), triple)
	aRow := integer("aRow")
	columnsAt := func(first Mem) (column func(int) Mem, bases []Mem) {
		bases = []Mem{first}
		if s.columns() > 4 {
			bases = append(bases, Mem{Base: GP64()})
			LEAQ(first.Idx(stride, 4), bases[1].Base)
		}
		return func(i int) Mem {
			from := bases[i/4]
			return [4]Mem{from, from.Idx(stride, 1), from.Idx(stride, 2), from.Idx(triple, 1)}[i%4]
		}, bases
	}

	Label("line")
	home, b := pointer("sums"), pointer("b")
	countDown("vector", integer("cols"), s.columns(), func() {
		sums := s.loadSums(home, rows)
		terms := GP64()
		MOVQ(I32(lineTerms), terms)
		CMPQ(terms, paramAt("terms"))
		CMOVQGT(paramAt("terms"), terms)
		column, bases := columnsAt(copyOf(b.Base))
		a := newRows(pointer("a"), aRow)
		countDown("term", terms, s.step, func() {
			s.turn(column, func(term int, x vec) { s.addTerm(sums, a, term, x) })
			advance(s.step*s.storedSize, bases...)
			advance(s.step*s.size, Mem{Base: a.upper}, Mem{Base: a.lower})
		})
		storeSums(home, sums)
		advance(s.bytes, home)
		LEAQ(b.Idx(stride, uint8(s.columns())), b.Base)
	})
	ADDQ(I32(64), paramAt("b"))
	ADDQ(I32(lineTerms*s.size), paramAt("a"))
	SUBQ(I32(lineTerms), paramAt("terms"))
	JG(LabelRef("line"))
}

// byRows goes along four rows of b at a time.
func (s *stream) byRows(rows int) {
	stride, terms := integer("stride"), integer("terms")
	a := newRows(pointer("a"), integer("aRow"))
	for _, together := range []int{4, 1} {
		label := fmt.Sprintf("terms%d", together)
		countDown(label, terms, together, func() {
			home, b := pointer("sums"), newRows(pointer("b"), stride)
			countDown(label+"_vector", integer("cols"), s.columns(), func() {
				sums := s.loadSums(home, rows)
				for term := range together {
					s.addTerm(sums, a, term, s.widen(b.at(term)))
				}
				storeSums(home, sums)
				advance(s.bytes, home)
				advance(s.columns()*s.storedSize, Mem{Base: b.upper}, Mem{Base: b.lower})
			})
			advance(together*s.size, Mem{Base: a.upper}, Mem{Base: a.lower})
			next := pointer("b")
			LEAQ(next.Idx(stride, uint8(together)), next.Base)
			MOVQ(next.Base, paramAt("b"))
		})
	}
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

func (v *isa) turnF32(column func(int) Mem, use func(int, vec)) {
	v.turn4(func(i int) vec { return v.twoColumns(column(i), column(i+4)) }, use)
}

func (v *isa) turnF16(column func(int) Mem, use func(int, vec)) {
	v.turn4(func(i int) vec {
		narrow := XMM()
		VMOVQ(column(i), narrow)
		VMOVHPS(column(i+4), narrow, narrow)
		return v.apply(VCVTPH2PS, narrow)
	}, use)
}

// turnBF16 turns pairs of terms, and then parts them.
func (v *isa) turnBF16(column func(int) Mem, use func(int, vec)) {
	upperBits := v.bits(0xffff0000)
	v.turnF32(column, func(pair int, x vec) {
		use(2*pair, v.shiftLeft(x, 16))
		use(2*pair+1, v.and(x, upperBits))
	})
}

func (v *isa) turnF64(column func(int) Mem, use func(int, vec)) {
	even, odd := v.twoColumns(column(0), column(2)), v.twoColumns(column(1), column(3))
	use(0, v.apply(VUNPCKLPD, odd, even))
	use(1, v.apply(VUNPCKHPD, odd, even))
}
