package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/accel/accel/internal/host/simd/gen/chebyshev"
)

const (
	scanKeys    = 128 // simd.ScanKeys
	scanQueries = 4

	// interleaved is how many vectors a loop takes at a time, so that its operations need not wait for each other.
	interleaved = 4
)

// attention emits a simd.Attention.
func (p *precision) attention() {
	entry("\nvar neonAttention%s = Attention[%s]{", p.suffix, p.goType)
	entry("Absorb: %s,", p.function("Absorb"+p.suffix, "func(scores, mixed, peaks, sums *T, keys, width, row int, oneQuery bool)", p.absorb))
	entry("Scale: %s,", p.function("Scale"+p.suffix, "func(out, x []T, factor T)", p.scale))
	entry("Add: %s,", p.function("AddBias"+p.suffix, "func(scores, bias []T)", p.addBias))
	entry("Hide: hideWith(%s),", p.function("Hide"+p.suffix, "func(scores []T, keep []bool)", p.hide))
	entry("Scans: map[dtype.DType][]Scan[%s]{", p.goType)
	for _, s := range p.storedTypes() {
		entry("dtype.%s: {", s.dtype)
		for queries := 1; queries <= scanQueries; queries++ {
			entry("{%s, %s},", s.score(queries), s.mix(queries))
		}
		entry("},")
	}
	entry("},\n}")
}

func (s stored) score(queries int) string {
	const signature = "func(scores, queries *T, keys *byte, count, length, queryRow, stride, ahead int)"
	return s.function(fmt.Sprint("Score", s.dtype, "_", queries), signature, func() {
		product := stream{
			stored: s, rows: queries,
			sums: param("scores"), a: param("queries"), b: param("keys"), terms: param("length"), cols: param("count"),
			sumsRow: integer(scanKeys * s.size()), aRow: param("queryRow"), stride: param("stride"), ahead: param("ahead"),
		}
		product.byColumns(false)
	})
}

func (s stored) mix(queries int) string {
	const (
		signature = "func(weights, mixed *T, values *byte, count, length, mixedRow, stride, ahead int)"
		band      = 16
	)
	return s.function(fmt.Sprint("Mix", s.dtype, "_", queries), signature, func() {
		product := stream{
			stored: s, rows: queries,
			sums: param("mixed"), a: param("weights"), b: param("values"), terms: param("count"), cols: param("length"),
			sumsRow: param("mixedRow"), aRow: integer(scanKeys * s.size()), stride: param("stride"), ahead: param("ahead"),
		}
		product.byRows(band, true)
	})
}

// number loads a vector that has x in each lane.
func (p *precision) number(to vec, constants pool, x float64) {
	if p == single {
		constants.load(to, p.element, uint64(math.Float32bits(float32(x))))
	} else {
		constants.load(to, p.element, math.Float64bits(x))
	}
}

// downRows loads the first vector of a matrix's rows into the first registers, a few rows at a time and then singly.
func downRows(matrix, count string, stride gpr, body func(rows []gpr)) {
	scope(func() {
		first, n := param(matrix), param(count)
		for _, together := range []int{interleaved, 1} {
			countDown(n, together, func() {
				rows := rowsFrom(first, stride, together)
				for i, row := range rows {
					load(vec(i), row.at(0))
				}
				body(rows)
				advanceRows(first, stride, together)
			})
		}
	})
}

// weigher takes e^(x-shift) in the first registers, for an x that is at most shift or NaN. It writes x-shift as
// n ln 2 + r, and multiplies 2^n by a polynomial in r.
type weigher struct {
	*precision
	constants pool
}

// The registers of a weigher. Each of the first five is followed by one for each further vector that is interleaved.
const (
	exponents vec = iota * interleaved
	dropped
	powersOfTwo
	partial
	nextPartial
	shift
)

const (
	negligible = shift + 1 + iota
	rounder
	log2E
	minusLn2High
	minusLn2Low
	afterWeigher
)

// rounding leaves the nearest integer to what it is added to in the low bits, with the bias of an exponent.
func (w weigher) rounding() float64 { return math.Ldexp(1.5, w.fractionBits) + float64(w.bias) }

func (w weigher) prepare() {
	w.number(negligible, w.constants, w.negligible)
	w.number(rounder, w.constants, w.rounding())
	w.number(log2E, w.constants, math.Log2E)
	w.number(minusLn2High, w.constants, -w.ln2High)
	w.number(minusLn2Low, w.constants, -w.ln2Low)
}

// weigh replaces so many vectors. fmla overwrites its addend, so each is loaded anew: a copy would take a vector pipe.
func (w weigher) weigh(vectors int) {
	each := func(step func(i vec)) {
		for i := range vec(vectors) {
			step(i)
		}
	}
	each(func(i vec) { w.fsub(exponents+i, exponents+i, shift) })
	each(func(i vec) {
		w.fcmge(dropped+i, negligible, exponents+i)
		w.number(powersOfTwo+i, w.constants, w.rounding())
		w.fmla(powersOfTwo+i, exponents+i, log2E)
	})
	each(func(i vec) { w.fsub(partial+i, powersOfTwo+i, rounder) })
	each(func(i vec) { w.fmla(exponents+i, partial+i, minusLn2High) })
	each(func(i vec) {
		w.fmla(exponents+i, partial+i, minusLn2Low)
		w.shl(powersOfTwo+i, powersOfTwo+i, w.fractionBits)
	})

	slope := chebyshev.Fit(func(r float64) float64 { return math.Expm1(r) / r }, -math.Ln2/2, math.Ln2/2, w.degree)
	series := append([]float64{1}, slope...)
	slices.Reverse(series)
	sum, next := partial, nextPartial
	each(func(i vec) { w.number(sum+i, w.constants, series[0]) })
	for _, coefficient := range series[1:] {
		each(func(i vec) {
			w.number(next+i, w.constants, coefficient)
			w.fmla(next+i, sum+i, exponents+i)
		})
		sum, next = next, sum
	}
	each(func(i vec) { w.fmul(exponents+i, sum+i, powersOfTwo+i) })
	each(func(i vec) { bic(exponents+i, exponents+i, dropped+i) })
}

func (p *precision) absorb() {
	const (
		peak = afterWeigher + iota
		decay
		added
		spare
	)
	row, peaks, sums := param("row"), param("peaks"), param("sums")
	w := weigher{p, newPool()}
	w.prepare()

	load(peak, peaks.at(0))
	downRows("scores", "keys", row, func(rows []gpr) { foldInto(peak, len(rows), p.fmax) })
	ifSet(boolParam, "oneQuery", func(gpr) {
		for range log2(p.lanes()) {
			p.fmaxp(peak, peak, peak)
		}
	})
	p.number(spare, w.constants, math.Inf(-1))
	p.fcmeq(spare, spare, peak)
	bic(shift, peak, spare) // 0 while there has been no score

	load(exponents, peaks.at(0))
	store(peak, peaks.at(0))
	w.weigh(1)
	orr(decay, exponents, exponents)

	zero(added)
	downRows("scores", "keys", row, func(rows []gpr) {
		w.weigh(len(rows))
		for i, row := range rows {
			store(vec(i), row.at(0))
		}
		foldInto(added, len(rows), p.fadd)
	})
	load(spare, sums.at(0))
	p.fmla(added, spare, decay)
	store(added, sums.at(0))

	downRows("mixed", "width", row, func(rows []gpr) {
		for i, row := range rows {
			p.fmul(vec(i), vec(i), decay)
			store(vec(i), row.at(0))
		}
	})
}

// foldInto combines the first so many registers in pairs, which overwrites them, and then the result with total.
func foldInto(total vec, registers int, combine func(d, n, m vec)) {
	for half := vec(registers / 2); half > 0; half /= 2 {
		for i := range half {
			combine(i, i, i+half)
		}
	}
	combine(total, total, 0)
}

// eachVector sets each vector of out from one of x, which change is given in a register.
func (p *precision) eachVector(out, x string, change func(v vec, home address, bytes int)) {
	to, from := base(out), base(x)
	p.acrossRow(length(out), interleaved, []cursor{{to, p.size()}, {from, p.size()}}, func(vectors, elements int) {
		bytes := elements * p.size()
		for i := range vectors {
			loadFirst(vec(i), inOrder(from, i), bytes)
			change(vec(i), inOrder(to, i), bytes)
			storeFirst(vec(i), inOrder(to, i), bytes)
		}
	})
}

func (p *precision) scale() {
	const factor vec = interleaved
	emit("FMOV%s %s, F%d", map[*precision]string{single: "S", double: "D"}[p], paramAt("factor"), factor)
	p.broadcast(factor)
	p.eachVector("out", "x", func(v vec, _ address, _ int) { p.fmul(v, v, factor) })
}

func (p *precision) addBias() {
	const score vec = interleaved
	p.eachVector("scores", "bias", func(v vec, home address, bytes int) {
		loadFirst(score, home, bytes)
		p.fadd(v, score, v)
	})
}

func (p *precision) hide() {
	const score, hidden, zeros, lowest vec = 0, 1, 2, 3
	scores, keep := base("scores"), base("keep")
	zero(zeros)
	p.number(lowest, newPool(), math.Inf(-1))
	countDown(length("scores"), p.lanes(), func() {
		loadFirst(hidden, keep.at(0), p.lanes())
		for narrow := element(1); narrow < p.element; narrow *= 2 {
			narrow.zip1(hidden, hidden, zeros)
		}
		p.cmeq(hidden, hidden, zeros)
		load(score, scores.at(0))
		bit(score, lowest, hidden)
		store(score, scores.at(0))
		advance(scores, vectorBytes)
		advance(keep, p.lanes())
	})
}
