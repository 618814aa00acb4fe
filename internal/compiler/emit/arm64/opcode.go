package arm64

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/accel/accel/internal/compiler/ssa"
)

// opcode is an instruction's encoding, and what it does with its operands.
type opcode struct {
	// syntax is as an assembler reads it. A capital followed by d, n, m or a stands for a register. I is the immediate,
	// C a condition, L a label, and P a constant in the pool.
	syntax string
	bits   uint32
	field  field // of the immediate, if there is one

	d         access
	gives     class // in d
	hasEffect bool  // beyond writing d and the flags
	toLabel   bool
	toPool    bool

	// expand is set, in place of an encoding, for a few instructions that no spill may come between.
	expand func(*assembler, inst)
}

// opcodes are all that have an encoding.
var opcodes []*opcode

// A trait changes an opcode from the usual one, which only writes d. One that consumes d only reads it.
type trait func(*opcode)

func updates(o *opcode)  { o.d = read | write }
func effect(o *opcode)   { o.hasEffect = true }
func consumes(o *opcode) { o.d, o.hasEffect = read, true }

func with(f field) trait { return func(o *opcode) { o.field = f } }

func op(syntax string, bits uint32, traits ...trait) *opcode {
	o := &opcode{
		syntax: syntax, bits: bits, d: write, gives: vector,
		toLabel: strings.HasSuffix(syntax, " L"), toPool: strings.HasSuffix(syntax, " P"),
	}
	if strings.Contains(syntax, "Xd") || strings.Contains(syntax, "Wd") {
		o.gives = general
	}
	for _, change := range traits {
		change(o)
	}
	opcodes = append(opcodes, o)
	return o
}

func (o *opcode) takes(imm int64) bool {
	_, fits := o.field(imm)
	return fits
}

// sized is an instruction for numbers of 32 and of 64 bits. In its syntax, R is then the letter of a general register,
// F that of a scalar float, E that of a lane and T the arrangement of a vector.
type sized [2]*opcode

func (s sized) of(t ssa.Type) *opcode { return s[t.Bits()/64] }

func spelt(syntax string, width int) string {
	const placeholders = "RFET"
	spellings := [...][len(placeholders)]string{{"W", "S", "s", "4s"}, {"X", "D", "d", "2d"}}[width/64]
	for i, spelling := range spellings {
		syntax = strings.ReplaceAll(syntax, placeholders[i:i+1], spelling)
	}
	return syntax
}

// The bits that make an instruction one for 64 bits.
const (
	longs   = 1 << 31 // in general registers
	doubles = 1 << 22 // as scalar floats, and lanes of any kind
	octets  = 1 << 30 // in memory
)

// both takes the bits for 32, and those to add for 64.
func both(syntax string, bits, wide uint32, traits ...trait) sized {
	return sized{op(spelt(syntax, 32), bits, traits...), op(spelt(syntax, 64), bits|wide, traits...)}
}

// holding gives each of the two a field for its width.
func (s sized) holding(f func(width int) field) sized {
	s[0].field, s[1].field = f(32), f(64)
	return s
}

func shiftBy(encode func(width, count int) int) func(width int) field {
	return func(width int) field { return count(width, encode) }
}

func onIntegers(name string, bits uint32) sized { return both(name+" Rd, Rn, Rm", bits, longs) }
func onFloats(name string, bits uint32) sized   { return both(name+" Fd, Fn, Fm", bits, doubles) }
func onFloat(name string, bits uint32) sized    { return both(name+" Fd, Fn", bits, doubles) }
func onVector(name string, bits uint32) sized   { return both(name+" Vd.T, Vn.T", bits, doubles) }

func onVectors(name string, bits uint32, traits ...trait) sized {
	return both(name+" Vd.T, Vn.T, Vm.T", bits, doubles, traits...)
}

// onWords is for an instruction that has, or is needed in, no form for 64 bits.
func onWords(name string, bits uint32) sized { return sized{op(name+" Vd.4s, Vn.4s, Vm.4s", bits)} }

func onBits(name string, bits uint32, traits ...trait) *opcode {
	return op(name+" Vd.16b, Vn.16b, Vm.16b", bits, traits...)
}

func anyWidth(o *opcode) sized { return sized{o, o} }

// halves is an instruction that widens the first half of its operands' lanes, and one that widens the second.
type halves [2]*opcode

func widening(name, operands string, bits uint32) halves {
	const upper = 1 << 30
	second := strings.ReplaceAll(operands, ".2s", ".4s")
	return halves{op(name+" "+operands, bits), op(name+"2 "+second, bits|upper)}
}

// transfer is a load or a store, in each of its ways to address memory.
type transfer struct {
	size                      int
	scaled, unscaled, indexed *opcode
}

// at returns the form for an offset from n, or nil if that is too far.
func (t *transfer) at(offset int) *opcode {
	switch {
	case t.scaled.takes(int64(offset)):
		return t.scaled
	case t.unscaled.takes(int64(offset)):
		return t.unscaled
	}
	return nil
}

// The bits that say what a transfer does.
const (
	storing      = 0
	loading      = 1 << 22
	signedToWord = 3 << 22
	ofVector     = 1 << 26
)

func newTransfer(name, register string, size int, kind uint32) *transfer {
	shift := bits.TrailingZeros(uint(size))
	common := 0x38000000 | uint32(shift%4<<30|shift/4<<23) | kind
	var traits []trait
	if kind&loading == 0 {
		traits = append(traits, consumes)
	}
	unscaledName := name[:2] + "u" + name[2:]
	return &transfer{
		size:     size,
		scaled:   op(name+" "+register+", [Xn, #I]", common|1<<24, append(traits, with(unsigned(10, 12, int64(size))))...),
		unscaled: op(unscaledName+" "+register+", [Xn, #I]", common, append(traits, with(signed(12, 9, 1)))...),
		indexed:  op(fmt.Sprintf("%s %s, [Xn, Xm, lsl #%d]", name, register, shift), common|0x00207800, traits...),
	}
}
