package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accel/accel/internal/host/simd/gen/chebyshev"
)

// precision is a type that attention is computed in: its instructions, and the constants of its exponential.
type precision struct {
	floatOps
	suffix string

	subtract, multiply, maximum, fma213, compareTo     func(...Op)
	widenBytes, equalInts, addInts, shiftInts, blendBy func(...Op)
	scaleKept                                          func(...Op)

	fractionBits, bias int
	negligible         float64 // the exponent below which a weight is 0
	ln2High, ln2Low    float64
	degree             int
}

const ln2High64 = 0x1.62e42feep-1

var (
	single = precision{
		floatOps: float32Ops, suffix: "F32",
		subtract: VSUBPS, multiply: VMULPS, maximum: VMAXPS, fma213: VFMADD213PS, compareTo: VCMPPS,
		widenBytes: VPMOVZXBD, equalInts: VPCMPEQD, addInts: VPADDD, shiftInts: VPSLLD, blendBy: VBLENDMPS,
		scaleKept:    fixed4(VSCALEFPS_Z),
		fractionBits: 23, bias: 127, negligible: -80, ln2High: ln2High, ln2Low: ln2Low, degree: 5,
	}
	double = precision{
		floatOps: float64Ops, suffix: "F64",
		subtract: VSUBPD, multiply: VMULPD, maximum: VMAXPD, fma213: VFMADD213PD, compareTo: VCMPPD,
		widenBytes: VPMOVZXBQ, equalInts: VPCMPEQQ, addInts: VPADDQ, shiftInts: VPSLLQ, blendBy: VBLENDMPD,
		scaleKept:    fixed4(VSCALEFPD_Z),
		fractionBits: 52, bias: 1023, negligible: -700, ln2High: ln2High64, ln2Low: math.Ln2 - ln2High64, degree: 10,
	}
)

func fixed4(instruction func(a, b, c, d Op)) func(...Op) {
	return func(ops ...Op) { instruction(ops[0], ops[1], ops[2], ops[3]) }
}

// attender emits the loops of a simd.Attention.
type attender struct {
	*isa
	precision
}

func (v *isa) attention(p precision) {
	a := attender{v, p}
	entry("Attention%s: Attention[%s]{", p.suffix, p.goType)
	a.absorb()
	a.scale()
	a.addBias()
	a.hide()
	a.scans()
	entry("},")
}

// start begins a function, in whose signature %[1]s stands for the element type.
func (a attender) start(name, signature string) string {
	return a.begin(name+a.suffix, fmt.Sprintf(signature, a.goType))
}

func (a attender) elements() int { return a.bytes / a.size }

// pattern returns a vector with those bits in each element.
func (a attender) pattern(bits uint64) vec {
	if a.size == 4 {
		return a.bits(uint32(bits))
	}
	return a.apply(VBROADCASTSD, data(fmt.Sprintf("bits%016x", bits), func() { DATA(0, U64(bits)) }))
}

func (a attender) number(x float64) vec {
	if a.size == 4 {
		return a.constant(x)
	}
	return a.pattern(math.Float64bits(x))
}

func (a attender) test(x vec, predicate uint8, y vec) mask {
	m := a.mask()
	a.compareTo(U8(predicate), y, x, m)
	return m
}

// either returns yes in the elements of m and no in the others.
func (a attender) either(m mask, yes, no vec) vec {
	if a.wide() {
		return a.apply(a.blendBy, yes, no, m)
	}
	return a.choose(m, yes, no)
}

func (a attender) larger(x, y vec) vec { return a.apply(a.maximum, x, y) }

// largest returns x's largest element in every lane.
func (a attender) largest(x vec) vec {
	if a.size == 4 {
		return a.fold(x, a.larger)
	}
	if a.wide() {
		x = a.larger(x, a.apply(VSHUFF32X4, U8(0x4e), x, x))
	}
	x = a.larger(x, a.apply(VPERMPD, U8(0x4e), x))
	return a.larger(x, a.shuffle(x, x, 0x4e))
}

// downRows runs body over the rows of the matrix that a parameter points to, unroll at a time and then singly.
func downRows(label, matrix, count string, row reg.Register, unroll int, body func(at Mem, slot int)) {
	at := pointer(matrix)
	n := integer(count)
	for _, rows := range []int{unroll, 1} {
		label += "_"
		countDown(label, n, rows, func() {
			for slot := range rows {
				body(at, slot)
				ADDQ(row, at.Base)
			}
		})
	}
}

// weigher returns e^(x-shift) for an x that is at most shift or NaN. Its range needs less care than exp's,
// and where there are registers to spare it keeps its constants in them.
func (a attender) weigher(shift vec) func(x vec) vec {
	rounder := math.Ldexp(1.5, a.fractionBits) // adding this leaves the nearest integer in the low bits
	held := map[float64]vec{}
	constant := func(x float64) vec {
		if r, ok := held[x]; ok {
			return r
		}
		return a.number(x)
	}
	series := append([]float64{1}, chebyshev.Fit(func(r float64) float64 { return math.Expm1(r) / r }, -math.Ln2/2, math.Ln2/2, a.degree)...)
	for _, x := range append([]float64{a.negligible, rounder, math.Log2E, -a.ln2High, -a.ln2Low}, series...) {
		if a.wide() {
			held[x] = constant(x)
		}
	}
	return func(x vec) vec {
		x = a.apply(a.subtract, shift, x)
		kept := a.test(x, notLessEqual, constant(a.negligible))
		x = a.larger(x, constant(a.negligible))
		rounded := a.clone(x)
		a.fma213(constant(rounder), constant(math.Log2E), rounded)
		n := a.apply(a.subtract, constant(rounder), rounded)
		a.floatOps.fma(constant(-a.ln2High), n, x)
		a.floatOps.fma(constant(-a.ln2Low), n, x)
		power := a.clone(constant(series[len(series)-1]))
		for i := len(series) - 2; i >= 0; i-- {
			a.fma213(constant(series[i]), x, power)
		}
		if a.wide() {
			return a.apply(a.scaleKept, n, power, kept)
		}
		twoToN := a.apply(a.shiftInts, U8(a.fractionBits), a.apply(a.addInts, rounded, a.pattern(uint64(a.bias))))
		return a.and(a.apply(a.multiply, power, twoToN), kept.(vec))
	}
}

func (a attender) absorb() {
	entry("Absorb: %s,", a.start("Absorb", "func(scores, mixed, peaks, sums *%[1]s, keys, width, row int, oneQuery bool)"))
	row := integer("row")
	peaks := pointer("peaks")
	sums := pointer("sums")

	// A NaN may miss the peak, but its weight is NaN all the same.
	before := a.load(peaks)
	highs := [4]vec{a.clone(before), a.clone(before), a.clone(before), a.clone(before)}
	downRows("peak", "scores", "keys", row, len(highs), func(at Mem, slot int) { a.maximum(at, highs[slot], highs[slot]) })
	peak := a.larger(a.larger(highs[0], highs[1]), a.larger(highs[2], highs[3]))
	CMPB(paramAt("oneQuery"), U8(0))
	JE(LabelRef("found"))
	VMOVAPS(a.largest(peak), peak)
	Label("found")
	a.store(peaks, peak)

	weigh := a.weigher(a.either(a.test(peak, equal, a.number(math.Inf(-1))), a.number(0), peak))
	decay := weigh(before)
	sum := a.number(0)
	downRows("weigh", "scores", "keys", row, 2, func(at Mem, _ int) {
		weight := weigh(a.load(at))
		a.store(at, weight)
		a.floatOps.add(weight, sum, sum)
	})
	a.floatOps.fma(sums, decay, sum)
	a.store(sums, sum)
	downRows("decay", "mixed", "width", row, 4, func(at Mem, _ int) { a.store(at, a.apply(a.multiply, at, decay)) })
	end()
}

// words returns the 32-bit lanes that a slice fills.
func (a attender) words(slice string) reg.Register {
	n := length(slice)
	if a.size == 8 {
		ADDQ(n, n)
	}
	return n
}

func (a attender) scale() {
	entry("Scale: %s,", a.start("Scale", "func(out, x []%[1]s, factor %[1]s)"))
	out, x := base("out"), base("x")
	factor := a.apply(a.floatOps.broadcast, paramAt("factor"))
	a.sweep(a.words("out"), cheap, []Mem{out, x}, func(w window) { w.put(out, a.apply(a.multiply, w.get(x), factor)) })
	end()
}

func (a attender) addBias() {
	entry("Add: %s,", a.start("AddBias", "func(scores, bias []%[1]s)"))
	scores, bias := base("scores"), base("bias")
	a.sweep(a.words("scores"), cheap, []Mem{scores, bias}, func(w window) {
		w.put(scores, a.apply(a.floatOps.add, w.get(scores), w.get(bias)))
	})
	end()
}

func (a attender) hide() {
	entry("Hide: hideWith(%s),", a.start("Hide", "func(scores []%[1]s, keep []bool)"))
	scores, keep := base("scores"), base("keep")
	zero, lowest := a.number(0), a.number(math.Inf(-1))
	countDown("vector", length("scores"), a.elements(), func() {
		hidden := a.mask()
		a.equalInts(zero, a.apply(a.widenBytes, keep), hidden)
		a.store(scores, a.either(hidden, lowest, a.load(scores)))
		advance(a.bytes, scores)
		advance(a.elements(), keep)
	})
	end()
}
