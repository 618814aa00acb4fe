package main

import (
	. "github.com/mmcloughlin/avo/build"
)

// inference emits the loops of simd.Inference.
func (v *isa) inference() {
	entry("Inference: Inference{")
	v.selection()
	v.lookup()
	v.indexLoops()
	v.attention(single)
	v.attention(double)
	entry("},")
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
