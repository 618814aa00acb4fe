package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa emits the operations of one instruction set on vectors of 32-bit lanes.
// Each returns a new register and leaves its operands alone.
type isa struct {
	name  string
	level int
	bytes int // in a vector

	streaming bool // whole vectors are stored past the cache
}

type (
	vec  = reg.VecVirtual
	mask = reg.Register // an opmask on AVX-512, a vector on AVX2
)

// The predicates of VCMPPS. All but notLessEqual and unordered are false for NaN.
const (
	equal        = 0x00
	unordered    = 0x03
	less         = 0x11
	notLessEqual = 0x16
	greaterEqual = 0x1d
)

func (v *isa) wide() bool { return v.bytes == 64 }
func (v *isa) lanes() int { return v.bytes / 4 }

func (v *isa) vec() vec {
	if v.wide() {
		return ZMM()
	}
	return YMM()
}

func (v *isa) spec() reg.Spec {
	if v.wide() {
		return reg.S512
	}
	return reg.S256
}

func (v *isa) mask() mask {
	if v.wide() {
		return K()
	}
	return YMM()
}

// apply emits an instruction whose last operand is a new vector.
func (v *isa) apply(instruction func(...Op), operands ...Op) vec {
	result := v.vec()
	instruction(append(operands, result)...)
	return result
}

// fixed adapts an instruction that has only a three-operand form.
func fixed(instruction func(a, b, c Op)) func(...Op) {
	return func(ops ...Op) { instruction(ops[0], ops[1], ops[2]) }
}

func (v *isa) load(from Mem) vec      { return v.apply(VMOVUPS, from) }
func (v *isa) broadcast(from Mem) vec { return v.apply(VBROADCASTSS, from) }
func (v *isa) clone(x vec) vec        { return v.apply(VMOVAPS, x) }

func (v *isa) store(to Mem, x reg.Register) {
	if v.streaming {
		VMOVNTPS(x, to)
	} else {
		VMOVUPS(x, to)
	}
}

func (v *isa) bits(pattern uint32) vec {
	return v.broadcast(data(fmt.Sprintf("bits%08x", pattern), func() { DATA(0, U32(pattern)) }))
}

func (v *isa) constant(x float64) vec { return v.bits(math.Float32bits(float32(x))) }

func (v *isa) add(a, b vec) vec { return v.apply(VADDPS, b, a) }
func (v *isa) sub(a, b vec) vec { return v.apply(VSUBPS, b, a) }
func (v *isa) mul(a, b vec) vec { return v.apply(VMULPS, b, a) }
func (v *isa) div(a, b vec) vec { return v.apply(VDIVPS, b, a) }
func (v *isa) and(a, b vec) vec { return v.apply(VANDPS, b, a) }
func (v *isa) or(a, b vec) vec  { return v.apply(VORPS, b, a) }
func (v *isa) xor(a, b vec) vec { return v.apply(VXORPS, b, a) }
func (v *isa) sqrt(x vec) vec   { return v.apply(VSQRTPS, x) }

// atLeast and atMost limit x by a number, and keep a NaN.
func (v *isa) atLeast(x vec, limit float64) vec { return v.apply(VMAXPS, x, v.constant(limit)) }
func (v *isa) atMost(x vec, limit float64) vec  { return v.apply(VMINPS, x, v.constant(limit)) }

// min and max follow Go: a NaN wins, and -0 is below +0. The instructions give
// their second operand in both cases, so each is asked both ways round.
func (v *isa) min(a, b vec) vec { return v.or(v.apply(VMINPS, a, b), v.apply(VMINPS, b, a)) }

func (v *isa) max(a, b vec) vec {
	larger := v.and(v.apply(VMAXPS, a, b), v.apply(VMAXPS, b, a))
	return v.choose(v.compare(a, unordered, b), v.constant(math.NaN()), larger)
}

// fma returns a*b + c, rounded once.
func (v *isa) fma(a, b, c vec) vec {
	result := v.clone(a)
	VFMADD213PS(c, b, result)
	return result
}

func (v *isa) compare(a vec, predicate uint8, b vec) mask {
	m := v.mask()
	VCMPPS(U8(predicate), b, a, m)
	return m
}

// choose returns yes in the lanes of m and no in the others.
func (v *isa) choose(m mask, yes, no vec) vec {
	if v.wide() {
		return v.apply(VBLENDMPS, yes, no, m)
	}
	result := v.vec()
	VBLENDVPS(m, yes, no, result)
	return result
}

func (v *isa) addInt(a, b vec) vec          { return v.apply(VPADDD, b, a) }
func (v *isa) subInt(a, b vec) vec          { return v.apply(VPSUBD, b, a) }
func (v *isa) shiftLeft(x vec, n int) vec   { return v.apply(VPSLLD, U8(n), x) }
func (v *isa) shiftRight(x vec, n int) vec  { return v.apply(VPSRLD, U8(n), x) }
func (v *isa) shiftSigned(x vec, n int) vec { return v.apply(VPSRAD, U8(n), x) }
func (v *isa) toFloat(x vec) vec            { return v.apply(VCVTDQ2PS, x) }
func (v *isa) nearestInt(x vec) vec         { return v.apply(VCVTPS2DQ, x) }

// shuffle picks two lanes of a and two of b within each 128 bits.
func (v *isa) shuffle(a, b vec, order uint8) vec { return v.apply(VSHUFPS, U8(order), b, a) }

// fold combines all the lanes of x, in a fixed order, into lane 0.
func (v *isa) fold(x vec, combine func(a, b vec) vec) vec {
	if v.wide() {
		x = combine(x, v.apply(VSHUFF32X4, U8(0x4e), x, x))
		x = combine(x, v.apply(VSHUFF32X4, U8(0xb1), x, x))
	} else {
		swapped := v.vec()
		VPERM2F128(U8(1), x, x, swapped)
		x = combine(x, swapped)
	}
	x = combine(x, v.shuffle(x, x, 0x4e))
	return combine(x, v.shuffle(x, x, 0xb1))
}
