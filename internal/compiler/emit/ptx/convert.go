package ptx

import "github.com/accel/accel/internal/compiler/ir"

// wrap drops the bits that arithmetic has carried out of an integer that is narrower than its register.
func (b *builder) wrap(x value) value {
	if !isNarrowInteger(x.t) {
		return x
	}
	if x.t.IsSigned() {
		unused := b.count(32 - 8*x.t.Size())
		return b.shiftRight(b.shiftLeft(x, unused), unused)
	}
	_, highest := x.t.Range()
	return b.bitwise("and", x, b.bits(x.t, highest))
}

// clamp saturates an integer that is narrower than its register.
func (b *builder) clamp(x value) value {
	if !isNarrowInteger(x.t) {
		return x
	}
	lowest, highest := x.t.Range()
	if lowest < 0 {
		x = b.typed("max", x, b.bits(x.t, uint64(lowest)))
	}
	return b.typed("min", x, b.bits(x.t, highest))
}

func (b *builder) convert(to ir.Scalar, x value) value {
	from := x.t
	types := "." + typeOf(to) + "." + typeOf(from)
	switch {
	case to == from:
		return x
	case from == ir.F16:
		return b.convert(to, b.op(ir.F32, "cvt.f32.f16", x))
	case from == ir.BF16:
		return b.convert(to, as(ir.F32, b.shiftLeft(x, b.count(16))))
	case to == ir.F16:
		return b.op(to, "cvt.rn.f16.f32", b.convert(ir.F32, x))
	case to == ir.BF16:
		return b.toBF16(b.convert(ir.F32, x))
	case to == ir.Bool:
		return b.truth(b.compare(x, notEqual(from), b.bits(from, 0)))
	case from.IsFloat() && !to.IsFloat():
		whole := b.choose(b.isNaN(x), b.bits(to, 0), b.op(to, "cvt.rzi"+types, x)) // which saturates to the register
		return b.clamp(whole)
	case to.IsFloat() && (from != ir.F32):
		return b.op(to, "cvt.rn"+types, x)
	case isWide(to) == isWide(from):
		return b.wrap(as(to, x))
	}
	return b.wrap(b.op(to, "cvt"+types, x))
}

// toBF16 does without the instruction, which came only with Ampere.
func (b *builder) toBF16(x value) value {
	bits := as(ir.U32, x)
	half := b.count(16)
	upper := b.shiftRight(bits, half)
	nearest := b.shiftRight(b.add(b.add(bits, b.count(0x7fff)), b.bitwise("and", upper, b.count(1))), half)
	return as(ir.BF16, b.choose(b.isNaN(x), b.bitwise("or", upper, b.count(0x40)), nearest))
}
