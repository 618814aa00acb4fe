package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// The layout of kernel.Value.
const (
	valueSize  = 24
	bitsOffset = 16
)

// frameLoop emits the loop of the built-in kernel of that name, whose first
// arguments are that many arrays and whose others are the named uniforms.
func (v *isa) frameLoop(name string, arrays, unroll int, uniforms []string, body func(w window, a []Mem, uniform func(string) vec)) {
	entry("%q: frameLoop(%s),", name, v.begin(name+"Loop", "func(args *byte, n int)"))
	args := pointer("args")
	pointers := make([]Mem, arrays)
	for i := range pointers {
		pointers[i] = Mem{Base: GP64()}
		MOVQ(args.Offset(i*valueSize), pointers[i].Base)
	}
	held := map[string]vec{}
	for i, name := range uniforms {
		held[name] = v.broadcast(args.Offset((arrays+i)*valueSize + bitsOffset))
	}
	uniform := func(name string) vec { return held[name] }
	v.sweep(integer("n"), unroll, pointers, func(w window) { body(w, pointers, uniform) })
	end()
}

// A cheap operation is unrolled; a long one keeps the core busy as it is.
const (
	cheap = 4
	long  = 1
)

func (v *isa) unary(name string, unroll int, f func(x vec) vec) {
	v.frameLoop(name, 2, unroll, nil, func(w window, a []Mem, _ func(string) vec) { w.put(a[0], f(w.get(a[1]))) })
}

func (v *isa) binary(name string, unroll int, f func(a, b vec) vec) {
	v.frameLoop(name, 3, unroll, nil, func(w window, a []Mem, _ func(string) vec) {
		w.put(a[0], f(w.get(a[1]), w.get(a[2])))
	})
}

func (v *isa) elementwiseLoops() {
	entry("Loops: map[string]func(*kernel.Frame){")
	v.binary("Add", cheap, v.add)
	v.binary("Sub", cheap, v.sub)
	v.binary("Mul", cheap, v.mul)
	v.binary("Div", long, v.div)
	v.binary("Maximum", long, v.max)
	v.binary("Minimum", long, v.min)
	v.unary("Neg", cheap, v.neg)
	v.unary("Abs", cheap, v.abs)
	v.unary("Sqrt", long, v.sqrt)
	v.unary("Rsqrt", long, func(x vec) vec { return v.div(v.constant(1), v.sqrt(x)) })
	v.unary("Exp", long, v.exp)
	v.unary("Log", long, v.log)
	v.activations()
	if !v.streaming { // they read what they write, so it is in the cache already
		v.optimizers()
	}
	entry("},")
}

func (v *isa) activations() {
	oneLess := func(x vec) vec { return v.sub(v.constant(1), x) }

	// Adding zero turns -0 into +0.
	v.unary("ReLU", cheap, func(x vec) vec { return v.add(v.atLeast(x, 0), v.constant(0)) })
	v.binary("ReLUBackward", cheap, func(grad, x vec) vec {
		zero := v.constant(0)
		return v.choose(v.compare(x, notLessEqual, zero), grad, zero)
	})
	v.unary("Sigmoid", long, v.sigmoid)
	v.binary("SigmoidBackward", long, func(grad, y vec) vec { return v.mul(v.mul(grad, oneLess(y)), y) })
	v.unary("Tanh", long, v.tanh)
	v.binary("TanhBackward", long, func(grad, y vec) vec { return v.mul(grad, oneLess(v.mul(y, y))) })
	v.unary("SiLU", long, func(x vec) vec { return v.mul(x, v.sigmoid(x)) })
	v.binary("SiLUBackward", long, func(grad, x vec) vec {
		s := v.sigmoid(x)
		return v.mul(v.mul(grad, s), v.fma(x, oneLess(s), v.constant(1)))
	})
	v.unary("GELU", long, func(x vec) vec {
		cdf, _ := v.normal(x)
		return v.mul(x, cdf)
	})
	v.binary("GELUBackward", long, func(grad, x vec) vec {
		cdf, bell := v.normal(x)
		return v.mul(grad, v.fma(x, v.mul(bell, v.constant(1/(math.Sqrt2*math.SqrtPi))), cdf))
	})

	const scale, cubic = 2 * math.Sqrt2 / math.SqrtPi, 0.044715
	gate := func(x vec) vec {
		return v.sigmoid(v.mul(x, v.polynomial(v.mul(x, x), []float64{scale, scale * cubic})))
	}
	v.unary("GELUTanh", long, func(x vec) vec { return v.mul(x, gate(x)) })
	v.binary("GELUTanhBackward", long, func(grad, x vec) vec {
		s := gate(x)
		square := v.atMost(v.mul(x, x), 1e30) // an infinite slope would turn the 0 of 1-s into NaN
		slope := v.polynomial(square, []float64{scale, 3 * scale * cubic})
		return v.mul(v.mul(grad, s), v.fma(v.mul(x, oneLess(s)), slope, v.constant(1)))
	})
}

// update is frameLoop for an optimizer. With AVX2 its work fills the core's window before the next line is asked for.
func (v *isa) update(name string, arrays int, uniforms []string, body func(w window, a []Mem, uniform func(string) vec)) {
	const ahead = 1 << 10
	v.frameLoop(name, arrays, 64/v.bytes, uniforms, func(w window, a []Mem, uniform func(string) vec) {
		for _, array := range a {
			if !v.wide() && w.slot == 0 {
				PREFETCHT0(array.Offset(ahead))
			}
		}
		body(w, a, uniform)
	})
}

// optimizers round as the portable kernels do, so both give the same bits.
func (v *isa) optimizers() {
	mix := func(a, x, b, y vec) vec { return v.add(v.mul(a, x), v.mul(b, y)) }

	adam := []string{"sign", "l2", "keep", "beta1", "gain1", "beta2", "gain2", "rate", "unbias", "epsilon"}
	v.update("Adam", 4, adam, func(w window, a []Mem, u func(string) vec) {
		p := w.get(a[0])
		g := mix(u("sign"), w.get(a[1]), u("l2"), p)
		first := mix(u("beta1"), w.get(a[2]), u("gain1"), g)
		second := mix(u("beta2"), w.get(a[3]), v.mul(u("gain2"), g), g)
		w.put(a[2], first)
		w.put(a[3], second)
		step := v.div(v.mul(u("rate"), first), v.add(v.mul(v.sqrt(second), u("unbias")), u("epsilon")))
		w.put(a[0], v.sub(v.mul(u("keep"), p), step))
	})

	v.update("Adagrad", 3, []string{"sign", "l2", "stepL2", "rate", "epsilon"}, func(w window, a []Mem, u func(string) vec) {
		p := w.get(a[0])
		grad := w.get(a[1])
		g := mix(u("sign"), grad, u("l2"), p)
		sum := v.add(w.get(a[2]), v.mul(g, g))
		w.put(a[2], sum)
		step := v.div(v.mul(u("rate"), mix(u("sign"), grad, u("stepL2"), p)), v.add(v.sqrt(sum), u("epsilon")))
		w.put(a[0], v.sub(p, step))
	})

	v.update("SGD", 2, []string{"sign", "l2", "rate"}, func(w window, a []Mem, u func(string) vec) {
		p := w.get(a[0])
		w.put(a[0], v.sub(p, v.mul(u("rate"), mix(u("sign"), w.get(a[1]), u("l2"), p))))
	})

	momentum := []string{"sign", "l2", "momentum", "gain", "direct", "carried", "rate"}
	v.update("Momentum", 3, momentum, func(w window, a []Mem, u func(string) vec) {
		p := w.get(a[0])
		g := mix(u("sign"), w.get(a[1]), u("l2"), p)
		velocity := mix(u("momentum"), w.get(a[2]), u("gain"), g)
		w.put(a[2], velocity)
		w.put(a[0], v.sub(p, v.mul(u("rate"), mix(u("direct"), g, u("carried"), velocity))))
	})
}
