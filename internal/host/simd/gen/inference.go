package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// inference emits the loops of simd.Inference.
func (v *isa) inference() {
	entry("Inference: Inference{")
	v.absorb()
	v.selection()
	v.skipAtMost()
	entry("},")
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
func (v *isa) weigher(shift vec) func(x vec) vec {
	const (
		negligible = -80      // simd.NegligibleExponent
		rounder    = 0x1.8p23 // adding this leaves the nearest integer in the low bits
	)
	held := map[float64]vec{}
	constant := func(x float64) vec {
		if r, ok := held[x]; ok {
			return r
		}
		return v.constant(x)
	}
	series := append([]float64{1}, fit(func(r float64) float64 { return math.Expm1(r) / r }, -math.Ln2/2, math.Ln2/2, 5)...)
	for _, x := range append([]float64{negligible, rounder, math.Log2E, -ln2High, -ln2Low}, series...) {
		if v.wide() {
			held[x] = constant(x)
		}
	}
	return func(x vec) vec {
		x = v.sub(x, shift)
		kept := v.compare(x, notLessEqual, constant(negligible))
		x = v.apply(VMAXPS, x, constant(negligible))
		rounded := v.fma(x, constant(math.Log2E), constant(rounder))
		n := v.sub(rounded, constant(rounder))
		VFMADD231PS(constant(-ln2High), n, x)
		VFMADD231PS(constant(-ln2Low), n, x)
		power := v.clone(constant(series[len(series)-1]))
		for i := len(series) - 2; i >= 0; i-- {
			VFMADD213PS(constant(series[i]), x, power)
		}
		if v.wide() {
			weight := v.vec()
			VSCALEFPS_Z(n, power, kept, weight)
			return weight
		}
		return v.and(v.mul(power, v.shiftLeft(v.addInt(rounded, v.bits(127)), 23)), kept.(vec))
	}
}

func (v *isa) absorb() {
	v.field("Absorb", "func(scores, mixed, peaks, sums *float32, keys, width, row int)")
	row := integer("row")
	peaks := pointer("peaks")
	sums := pointer("sums")

	// A NaN may miss the peak, but its weight is NaN all the same.
	before := v.load(peaks)
	highs := [4]vec{v.clone(before), v.clone(before), v.clone(before), v.clone(before)}
	downRows("peak", "scores", "keys", row, len(highs), func(at Mem, slot int) { VMAXPS(at, highs[slot], highs[slot]) })
	peak := v.apply(VMAXPS, v.apply(VMAXPS, highs[0], highs[1]), v.apply(VMAXPS, highs[2], highs[3]))
	v.store(peaks, peak)

	weigh := v.weigher(v.choose(v.compare(peak, equal, v.constant(math.Inf(-1))), v.constant(0), peak))
	decay := weigh(before)
	sum := v.constant(0)
	downRows("weigh", "scores", "keys", row, 2, func(at Mem, _ int) {
		weight := weigh(v.load(at))
		v.store(at, weight)
		VADDPS(weight, sum, sum)
	})
	v.store(sums, v.fma(v.load(sums), decay, sum))
	downRows("decay", "mixed", "width", row, 4, func(at Mem, _ int) { v.store(at, v.apply(VMULPS, at, decay)) })
	end()
}

func (v *isa) selection() {
	entry("Select: selectWith(%s),", v.begin("Select", "func(out, a, b []float32, condition []bool)"))
	out := base("out")
	a := base("a")
	b := base("b")
	condition := base("condition")
	zero := v.constant(0)
	countDown("vector", length("out"), v.lanes(), func() {
		chosen := v.mask()
		VPCMPGTD(zero, v.apply(VPMOVZXBD, condition), chosen)
		v.store(out, v.choose(chosen, v.load(a), v.load(b)))
		advance(v.bytes, out, a, b)
		advance(v.lanes(), condition)
	})
	end()
}

func (v *isa) skipAtMost() {
	v.field("SkipAtMost", "func(x []float32, sign, limit float32) int")
	x := base("x")
	left := length("x")
	sign := v.broadcast(paramAt("sign"))
	limit := v.broadcast(paramAt("limit"))
	countDown("vector", left, v.lanes(), func() {
		beyond := v.compare(v.apply(VMULPS, x, sign), notLessEqual, limit)
		if v.wide() {
			KORTESTW(beyond, beyond)
		} else {
			VTESTPS(beyond, beyond)
		}
		JNZ(LabelRef("vector_done"))
		advance(v.bytes, x)
	})
	skipped := length("x")
	SUBQ(left, skipped)
	Store(skipped, ReturnIndex(0))
	end()
}
