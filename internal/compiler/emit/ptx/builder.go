package ptx

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
)

// value is a register. Every type of up to 32 bits has one of 32. A narrower signed integer is sign-extended in it, and
// any other narrower type zero-extended. Constants get registers too, and the driver's assembler folds them.
type value struct {
	name string
	t    ir.Scalar
}

func (v value) String() string { return v.name }

// predicate is a register that can guard an instruction.
type predicate string

// builder writes instructions.
type builder struct {
	code    strings.Builder
	globals strings.Builder // declarations of the module
	arrays  strings.Builder // declarations of the function
	counts  map[string]int  // of the names that have each prefix
}

func (b *builder) fresh(prefix string) string {
	b.counts[prefix]++
	return fmt.Sprint(prefix, b.counts[prefix]-1)
}

func (b *builder) line(format string, args ...any) { fmt.Fprintf(&b.code, format+";\n", args...) }

func (b *builder) label() string      { return b.fresh("L") }
func (b *builder) place(label string) { fmt.Fprintf(&b.code, "%s:\n", label) }
func (b *builder) jump(label string)  { b.line("bra %s", label) }

func (b *builder) jumpUnless(p predicate, label string) { b.line("@!%s bra %s", p, label) }

func isWide(t ir.Scalar) bool { return t.Size() == 8 }

func isNarrowInteger(t ir.Scalar) bool { return t.IsInteger() && t.Size() < 4 }

// registerBits is the width of a register that holds t.
func registerBits(t ir.Scalar) int { return max(32, 8*t.Size()) }

// bitsType names the type for instructions that do not look at a value.
func bitsType(t ir.Scalar) string {
	if isWide(t) {
		return "b64"
	}
	return "b32"
}

// typeOf names the type in which t is computed.
func typeOf(t ir.Scalar) string {
	width := strconv.Itoa(registerBits(t))
	switch {
	case t.IsFloat():
		return "f" + width
	case t.IsSigned():
		return "s" + width
	}
	return "u" + width
}

// storedType names t as it lies in memory, so that a load extends it as a [value] must be.
func storedType(t ir.Scalar) string {
	width := strconv.Itoa(8 * t.Size())
	if isNarrowInteger(t) && t.IsSigned() {
		return "s" + width
	}
	return "u" + width
}

func (b *builder) register(t ir.Scalar) value {
	if isWide(t) {
		return value{b.fresh("%d"), t}
	}
	return value{b.fresh("%r"), t}
}

// op returns the result, of type t, of an instruction.
func (b *builder) op(t ir.Scalar, instruction string, operands ...value) value {
	result := b.register(t)
	names := result.name
	for _, x := range operands {
		names += ", " + x.name
	}
	b.line("%s %s", instruction, names)
	return result
}

// typed is op for an instruction whose type is that of its first operand.
func (b *builder) typed(instruction string, operands ...value) value {
	return b.op(operands[0].t, instruction+"."+typeOf(operands[0].t), operands...)
}

func (b *builder) bitwise(instruction string, operands ...value) value {
	return b.op(operands[0].t, instruction+"."+bitsType(operands[0].t), operands...)
}

func (b *builder) move(to, from value) { b.line("mov.%s %s, %s", bitsType(to.t), to, from) }

// bits returns a constant. That of a signed integer is given sign-extended.
func (b *builder) bits(t ir.Scalar, bits uint64) value {
	width := 8 * t.Size()
	if t.IsSigned() {
		width = registerBits(t)
	}
	return b.op(t, "mov."+bitsType(t), value{name: fmt.Sprintf("%#x", bits&(1<<width-1))})
}

func (b *builder) integer(t ir.Scalar, n int) value { return b.bits(t, uint64(n)) }

func (b *builder) float(t ir.Scalar, x float64) value {
	if isWide(t) {
		return b.bits(t, math.Float64bits(x))
	}
	return b.bits(t, uint64(math.Float32bits(float32(x))))
}

// as reinterprets a value's bits.
func as(t ir.Scalar, x value) value { return value{x.name, t} }

// rounded gives a float operation a rounding of its own, which keeps the assembler from fusing it.
func (b *builder) rounded(instruction string, x, y value) value {
	if x.t.IsFloat() {
		instruction += ".rn"
	}
	return b.typed(instruction, x, y)
}

func (b *builder) add(x, y value) value    { return b.rounded("add", x, y) }
func (b *builder) sub(x, y value) value    { return b.rounded("sub", x, y) }
func (b *builder) div(x, y value) value    { return b.rounded("div", x, y) }
func (b *builder) fma(x, y, z value) value { return b.typed("fma.rn", x, y, z) }

func (b *builder) mul(x, y value) value {
	if x.t.IsFloat() {
		return b.rounded("mul", x, y)
	}
	return b.typed("mul.lo", x, y)
}

func (b *builder) neg(x value) value {
	if x.t.IsFloat() {
		return b.typed("neg", x)
	}
	return b.sub(b.integer(x.t, 0), x)
}

// shiftLeft and shiftRight take a count of 32 bits, which may exceed x's width.
func (b *builder) shiftLeft(x, count value) value  { return b.bitwise("shl", x, count) }
func (b *builder) shiftRight(x, count value) value { return b.typed("shr", x, count) }

func (b *builder) count(n int) value { return b.integer(ir.U32, n) }

// compare takes a relation of setp.
func (b *builder) compare(x value, relation string, y value) predicate {
	p := predicate(b.fresh("%p"))
	b.line("setp.%s.%s %s, %s, %s", relation, typeOf(x.t), p, x, y)
	return p
}

// notEqual is the relation for Go's !=, which holds of a NaN.
func notEqual(t ir.Scalar) string {
	if t.IsFloat() {
		return "neu"
	}
	return "ne"
}

func (b *builder) isNaN(x value) predicate  { return b.compare(x, "neu", x) }
func (b *builder) isTrue(x value) predicate { return b.compare(x, "ne", b.bits(x.t, 0)) }

func (b *builder) choose(p predicate, x, y value) value {
	return b.op(x.t, "selp."+bitsType(x.t), x, y, value{name: string(p)})
}

func (b *builder) truth(p predicate) value {
	return b.choose(p, b.bits(ir.Bool, 1), b.bits(ir.Bool, 0))
}
