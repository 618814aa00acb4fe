package main

import (
	"fmt"
	"math"
	"strings"
)

// precision is a type that is computed in, and the constants of its exponential.
type precision struct {
	element
	suffix, goType string

	fractionBits, bias int
	negligible         float64 // the exponent below which a weight is 0
	ln2High, ln2Low    float64 // the first has so few bits that its product with an exponent is exact
	degree             int
}

var (
	single = &precision{
		element: 4, suffix: "F32", goType: "float32",
		fractionBits: 23, bias: 127, negligible: -80, ln2High: 0x1.63p-1, ln2Low: math.Ln2 - 0x1.63p-1, degree: 5,
	}
	double = &precision{
		element: 8, suffix: "F64", goType: "float64",
		fractionBits: 52, bias: 1023, negligible: -700, ln2High: 0x1.62e42feep-1, ln2Low: math.Ln2 - 0x1.62e42feep-1, degree: 10,
	}
)

func (p *precision) size() int { return int(p.element) }

// function takes a signature in which T stands for the type.
func (p *precision) function(name, signature string, body func()) string {
	return function(name, strings.ReplaceAll(signature, "T", p.goType), body)
}

// stored is a type that a matrix is stored as.
type stored struct {
	*precision
	dtype      string
	storedSize int
	widen      func(vec)
}

var (
	f16  = stored{single, "F16", 2, widenF16}
	bf16 = stored{single, "BF16", 2, widenBF16}
)

func (p *precision) wide() stored { return stored{p, p.suffix, p.size(), func(vec) {}} }

func (p *precision) storedTypes() []stored {
	if p == single {
		return []stored{p.wide(), f16, bf16}
	}
	return []stored{p.wide()}
}

// storedBytes returns those that make so many vectors.
func (s stored) storedBytes(vectors int) int { return vectors * s.lanes() * s.storedSize }

// read loads and widens the first elements of one of a row's vectors. The other lanes become zero.
func (s stored) read(to vec, row gpr, vector, elements int) {
	loadFirst(to, row.at(s.storedBytes(vector)), elements*s.storedSize)
	s.widen(to)
}

// prefetchAhead asks for what lies so many bytes on from some vectors of a row.
func (s stored) prefetchAhead(row, ahead gpr, vectors int) {
	prefetch(row.plus(ahead))
	for offset := cacheLine; offset < s.storedBytes(vectors); offset += cacheLine {
		scope(func() { prefetch(sumOf(row, ahead).at(offset)) })
	}
}

// cursor is a place in an array whose elements have a size.
type cursor struct {
	gpr
	size int
}

// acrossRow emits a pass over n elements of some arrays, which uses n up and moves the cursors. It takes the widest steps
// that it can, and then single vectors. NEON has no masks, so it ends with a step for each count of elements that can be left.
func (p *precision) acrossRow(n gpr, widest int, arrays []cursor, step func(vectors, elements int)) {
	for _, vectors := range []int{widest, 1} {
		countDown(n, vectors*p.lanes(), func() {
			step(vectors, p.lanes())
			for _, array := range arrays {
				advance(array.gpr, vectors*p.lanes()*array.size)
			}
		})
	}
	done := newLabel("done")
	emit("CBZ %s, %s", n, done)
	for elements := 1; elements < p.lanes(); elements++ {
		ifEqual(n, elements, func() { step(1, elements) })
	}
	mark(done)
}

func (s stored) copyRows() string {
	return s.function("CopyRows"+s.dtype, "func(dst *T, src *byte, dstRow, srcRow, rows, cols int)", func() {
		dst, src, dstRow, srcRow := param("dst"), param("src"), param("dstRow"), param("srcRow")
		ahead := times(srcRow, 8)
		repeat(param("rows"), 1, func() {
			to, from := copyOf(dst), copyOf(src)
			s.acrossRow(param("cols"), tileVectors, []cursor{{to, s.size()}, {from, s.storedSize}}, func(vectors, elements int) {
				s.prefetchAhead(from, ahead, vectors)
				for i := range vectors {
					s.read(vec(i), from, i, elements)
				}
				for i := range vectors {
					store(vec(i), to.at(i*vectorBytes))
				}
			})
			advanceBy(dst, dstRow)
			advanceBy(src, srcRow)
		})
	})
}

// halves emits a simd.Halves.
func halves() {
	entry("\nvar neonHalves = Halves{")
	for _, s := range []stored{f16, bf16} {
		entry("from%s: %s,", s.dtype, s.widening())
	}
	entry("toF16: %s,", f16.narrowing(func() func(vec) { return narrowF16 }))
	entry("toBF16: %s,", bf16.narrowing(roundingToBF16))
	entry("}")
}

// halvesVectors hold the 16 elements that a simd.Halves takes at a time.
const halvesVectors = 4

func (s stored) widening() string {
	return function(fmt.Sprint("From", s.dtype), "func(dst []float32, src []uint16)", func() {
		dst, src := base("dst"), base("src")
		countDown(length("dst"), halvesVectors*s.lanes(), func() {
			for i := range halvesVectors {
				s.read(vec(i), src, i, s.lanes())
				store(vec(i), dst.at(i*vectorBytes))
			}
			advance(dst, halvesVectors*vectorBytes)
			advance(src, s.storedBytes(halvesVectors))
		})
	})
}

// narrowing calls prepare before its loop, for the conversion to use in it.
func (s stored) narrowing(prepare func() (narrow func(vec))) string {
	return function(fmt.Sprint("To", s.dtype), "func(dst []uint16, src []float32)", func() {
		dst, src, narrow := base("dst"), base("src"), prepare()
		countDown(length("dst"), halvesVectors*s.lanes(), func() {
			for i := range halvesVectors {
				load(vec(i), src.at(i*vectorBytes))
				narrow(vec(i))
				storeFirst(vec(i), dst.at(s.storedBytes(i)), s.storedBytes(1))
			}
			advance(dst, s.storedBytes(halvesVectors))
			advance(src, halvesVectors*vectorBytes)
		})
	})
}

// roundingToBF16 rounds to even with integers, and makes a NaN quiet.
func roundingToBF16() func(vec) {
	const one, belowHalf, quiet, rounded, isNumber vec = 16, 17, 18, 19, 20
	words, constants := single.element, newPool()
	constants.load(one, words, 1)
	constants.load(belowHalf, words, 0x7fff)
	constants.load(quiet, words, 1<<22)
	return func(x vec) {
		words.ushr(rounded, x, 16)
		and(rounded, rounded, one)
		words.add(rounded, rounded, belowHalf)
		words.add(rounded, rounded, x)
		words.fcmeq(isNumber, x, x)
		orr(x, x, quiet)
		bit(x, rounded, isNumber)
		upperHalves(x)
	}
}
