package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// field starts the function behind a field of simd.Set.
func (v *isa) field(name, signature string) { entry("%s: %s,", name, v.begin(name, signature)) }

// reduce ends a function by combining term over the arrays, whose length is that
// of the slice named first, in several independent sums.
func (v *isa) reduce(first string, arrays []Mem, unroll int, identity float64, combine func(a, b vec) vec, term func(window) vec) {
	sums := v.repeated(unroll, identity)
	v.sweep(length(first), unroll, arrays, func(w window) {
		VMOVAPS(combine(sums[w.slot], w.orElse(term(w), identity)), sums[w.slot])
	})
	v.conclude(sums, combine)
}

func (v *isa) repeated(count int, x float64) []vec {
	all := make([]vec, count)
	for i := range all {
		all[i] = v.constant(x)
	}
	return all
}

// conclude ends a function by returning all the lanes of the sums, combined.
func (v *isa) conclude(sums []vec, combine func(a, b vec) vec) {
	for len(sums) > 1 {
		sums = append(sums[2:], combine(sums[0], sums[1]))
	}
	result, err := ReturnIndex(0).Resolve()
	if err != nil {
		panic(err)
	}
	VMOVSS(v.fold(sums[0], combine).AsX(), result.Addr)
	end()
}

func (v *isa) rowLoops() {
	plain := func(name string, identity float64, combine func(a, b vec) vec) {
		v.field(name, "func(x []float32) float32")
		x := base("x")
		v.reduce("x", []Mem{x}, cheap, identity, combine, func(w window) vec {
			w.prefetch(x)
			return w.get(x)
		})
	}
	plain("Sum", 0, v.add)
	plain("Max", math.Inf(-1), v.max)
	plain("Min", math.Inf(1), v.min)

	v.field("Dot", "func(x, y []float32) float32")
	x := base("x")
	y := base("y")
	v.reduce("x", []Mem{x, y}, cheap, 0, v.add, func(w window) vec { return v.mul(w.get(x), w.get(y)) })

	v.field("Deviation", "func(x []float32, centre float32) float32")
	x = base("x")
	centre := v.broadcast(paramAt("centre"))
	v.reduce("x", []Mem{x}, cheap, 0, v.add, func(w window) vec {
		deviation := v.sub(w.get(x), centre)
		return v.mul(deviation, deviation)
	})

	v.field("ExpSum", "func(out, x []float32, shift float32) float32")
	out := base("out")
	x = base("x")
	shift := v.broadcast(paramAt("shift"))
	v.reduce("out", []Mem{out, x}, 2, 0, v.add, func(w window) vec {
		power := v.exp(v.add(w.get(x), shift))
		w.put(out, power)
		return power
	})

	pairwise := func(name string, f func(a, b vec) vec) {
		v.field(name, "func(out, a, b []float32)")
		out := base("out")
		a := base("a")
		b := base("b")
		v.sweep(length("out"), cheap, []Mem{out, a, b}, func(w window) { w.put(out, f(w.get(a), w.get(b))) })
		end()
	}
	pairwise("Add", v.add)
	pairwise("Mul", v.mul)
}

func (v *isa) affine() {
	v.field("Affine", "func(out, x []float32, shift, scale float32)")
	out := base("out")
	x := base("x")
	shift := v.broadcast(paramAt("shift"))
	scale := v.broadcast(paramAt("scale"))
	v.sweep(length("out"), cheap, []Mem{out, x}, func(w window) { w.put(out, v.mul(v.add(w.get(x), shift), scale)) })
	end()
}
