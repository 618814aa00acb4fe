package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const scanKeys = 128 // simd.ScanKeys

// scan emits a simd.Scan. Both its loops go along four rows of keys or values at a time, and hold a vector for each
// pair of a query and a row: its sum in one, and its weight in the other.
type scan struct {
	attender
	stored     string
	storedSize int
	widen      func(from Mem) vec
	queries    int
}

func (a attender) scans() {
	types := []scan{{a, a.suffix, a.size, a.load, 0}}
	if a.size == 4 {
		types = append(types, scan{a, "F16", 2, a.widenF16, 0}, scan{a, "BF16", 2, a.widenBF16, 0})
	}
	most := 3 // which fill the registers
	if a.wide() {
		most = 4
	}
	entry("Scans: map[dtype.DType][]Scan[%s]{", a.goType)
	for _, s := range types {
		entry("dtype.%s: {", s.stored)
		for s.queries = 1; s.queries <= most; s.queries++ {
			entry("{%s, %s},", s.score(), s.mix())
		}
		entry("},")
	}
	entry("},")
}

func (s scan) beginLoop(name, arrays, row string) string {
	signature := fmt.Sprintf("func(%s *byte, count, length, %s, stride, ahead int)", fmt.Sprintf(arrays, s.goType), row)
	return s.begin(fmt.Sprintf("%s%s_%d", name, s.stored, s.queries), signature)
}

// quad addresses up to four rows through one pointer.
type quad struct {
	first          Mem
	stride, triple reg.Register
}

func rowsFrom(first, stride string) quad {
	r := quad{pointer(first), integer(stride), GP64()}
	LEAQ(Mem{Base: r.stride}.Idx(r.stride, 2), r.triple)
	return r
}

func (r quad) at(row int) Mem {
	return [4]Mem{r.first, r.first.Idx(r.stride, 1), r.first.Idx(r.stride, 2), r.first.Idx(r.triple, 1)}[row]
}

// cursor returns the same rows through a pointer of their own.
func (r quad) cursor() quad {
	r.first = copyOf(r.first.Base)
	return r
}

// lastVector returns the last vector of rows whose elements have a size.
func (s scan) lastVector(r quad, size int) quad {
	at := integer("length")
	LEAQ(r.first.Idx(at, uint8(size)).Offset(-s.elements()*size), at)
	r.first = Mem{Base: at}
	return r
}

// eachRun runs body for four rows at a time, and then for each that is left.
func (s scan) eachRun(scores Mem, rows quad, body func(label string, together int)) {
	count := integer("count")
	for _, together := range []int{4, 1} {
		label := fmt.Sprintf("rows%d", together)
		countDown(label, count, together, func() {
			if together > 1 {
				s.prefetch(rows)
			}
			body(label, together)
			advance(together*s.size, scores)
			LEAQ(rows.first.Idx(rows.stride, uint8(together)), rows.first.Base)
		})
	}
}

func (s scan) prefetch(rows quad) {
	CMPQ(paramAt("ahead"), I8(0))
	JE(LabelRef("fetched"))
	rows = rows.cursor()
	ADDQ(paramAt("ahead"), rows.first.Base)
	left := integer("length")
	Label("fetch")
	for row := range 4 {
		PREFETCHT0(rows.at(row))
	}
	advance(64, rows.first)
	SUBQ(I32(64/s.storedSize), left)
	JG(LabelRef("fetch"))
	Label("fetched")
}

// beforeLastVector runs body for the vectors of a row that start before its last element's, and advances the pointers.
func (s scan) beforeLastVector(label string, wide, stored quad, body func()) {
	left := integer("length")
	DECQ(left)
	countDown(label+"_vector", left, s.elements(), func() {
		body()
		advance(s.bytes, wide.first)
		advance(s.elements()*s.storedSize, stored.first)
	})
}

func (s scan) scoreAt(scores Mem, query, key int) Mem {
	return scores.Offset((query*scanKeys + key) * s.size)
}

// score starts with the last vector of the rows, and drops its lanes that the others cover.
func (s scan) score() string {
	name := s.beginLoop("Score", "scores, queries *%s, keys", "queryRow")
	scores, queries, keys := pointer("scores"), rowsFrom("queries", "queryRow"), rowsFrom("keys", "stride")
	own := s.ownLanes()
	s.eachRun(scores, keys, func(label string, together int) {
		sums := make([][4]vec, s.queries)
		products := func(queries, keys quad, use func(q, k vec, sum *vec)) {
			q := make([]vec, s.queries)
			for i := range q {
				q[i] = s.load(queries.at(i))
			}
			for key := range together {
				k := s.widen(keys.at(key))
				for i := range q {
					use(q[i], k, &sums[i][key])
				}
			}
		}
		products(s.lastVector(queries, s.size), s.lastVector(keys, s.storedSize), func(q, k vec, sum *vec) {
			*sum = s.apply(s.multiply, q, k)
		})
		TESTQ(I32(s.elements()-1), paramAt("length"))
		JZ(LabelRef(label + "_whole"))
		kept := s.load(own)
		for _, row := range sums {
			for _, sum := range row[:together] {
				VANDPS(kept, sum, sum)
			}
		}
		Label(label + "_whole")
		q, k := queries.cursor(), keys.cursor()
		s.beforeLastVector(label, q, k, func() {
			products(q, k, func(q, k vec, sum *vec) { s.floatOps.fma(q, k, *sum) })
		})
		for query, row := range sums {
			for key := together; key < len(row); key++ {
				row[key] = row[0]
			}
			s.storeTotals(s.scoreAt(scores, query, 0), row, together == 1)
		}
	})
	end()
	return name
}

// ownLanes returns where to load a vector that has ones in as many of its last lanes as the rows have beyond whole vectors.
func (s scan) ownLanes() Mem {
	table := data("zerosThenOnes", func() {
		for i := range 16 {
			DATA(8*i, I64(-(i / 8)))
		}
	})
	at, beyond := Mem{Base: GP64()}, integer("length")
	LEAQ(table, at.Base)
	ANDQ(I32(s.elements()-1), beyond)
	LEAQ(at.Idx(beyond, uint8(s.size)).Offset(64-s.bytes), at.Base)
	return at
}

// storeTotals stores the sum of each vector's lanes, or only of the first's.
func (s scan) storeTotals(to Mem, x [4]vec, onlyFirst bool) {
	add := s.floatOps.add
	pairs := func(low, high func(...Op), a, b vec) vec {
		return s.apply(add, s.apply(low, b, a), s.apply(high, b, a))
	}
	store := func(to Mem, parts vec) { // adds up its parts of 128 bits
		upper := XMM()
		if s.wide() {
			half := YMM()
			VEXTRACTF64X4(U8(1), parts, half)
			add(parts.AsY(), half, half)
			VEXTRACTF32X4(U8(1), half, upper)
			parts = half
		} else {
			VEXTRACTF128(U8(1), parts, upper)
		}
		add(parts.AsX(), upper, upper)
		switch {
		case !onlyFirst:
			VMOVUPS(upper, to)
		case s.size == 8:
			VMOVSD(upper, to)
		default:
			VMOVSS(upper, to)
		}
	}
	if s.size == 8 {
		store(to, pairs(VUNPCKLPD, VUNPCKHPD, x[0], x[1]))
		if !onlyFirst {
			store(to.Offset(16), pairs(VUNPCKLPD, VUNPCKHPD, x[2], x[3]))
		}
		return
	}
	store(to, pairs(VUNPCKLPD, VUNPCKHPD, pairs(VUNPCKLPS, VUNPCKHPS, x[0], x[1]), pairs(VUNPCKLPS, VUNPCKHPS, x[2], x[3])))
}

// mix adds up the rows' terms before it adds them to mixed, so that each run waits little for the one before.
func (s scan) mix() string {
	name := s.beginLoop("Mix", "weights, mixed *%s, values", "mixedRow")
	weights, mixed, values := pointer("weights"), rowsFrom("mixed", "mixedRow"), rowsFrom("values", "stride")
	s.eachRun(weights, values, func(label string, together int) {
		held := make([][4]vec, s.queries)
		for query := range held {
			for key := range together {
				held[query][key] = s.apply(s.floatOps.broadcast, s.scoreAt(weights, query, key))
			}
		}
		addVector := func(mixed, values quad) {
			sums := make([]vec, s.queries)
			for key := range together {
				x := s.widen(values.at(key))
				for query := range sums {
					if key == 0 {
						sums[query] = s.apply(s.multiply, x, held[query][key])
					} else {
						s.floatOps.fma(x, held[query][key], sums[query])
					}
				}
			}
			for query, sum := range sums {
				s.floatOps.add(mixed.at(query), sum, sum)
				s.store(mixed.at(query), sum)
			}
		}
		to, from := mixed.cursor(), values.cursor()
		s.beforeLastVector(label, to, from, func() { addVector(to, from) })
		addVector(to, s.lastVector(values, s.storedSize))
	})
	end()
	return name
}
