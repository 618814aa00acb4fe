package amd64

import (
	"encoding/binary"
	"math/bits"
)

// assembler encodes instructions whose registers are all the machine's.
type assembler struct {
	text   []byte
	labels []int // offsets
	fixups []fixup

	observe func(offset int, in inst) // each instruction, unless it is nil
}

// fixup is a displacement from the end of an instruction, to a label or into the pool.
type fixup struct {
	at, end int
	target  int
	toPool  bool
}

// assemble chooses the instructions and their registers, and encodes them. The pool of constants is to follow.
func (s *selector) assemble(a *assembler) {
	s.function()
	s.Allocate()
	a.text, a.labels = make([]byte, 0, 7*s.Position()), make([]int, s.Labels())
	s.LayOut(func(l label) { a.labels[l] = len(a.text) }, func(in inst) { s.rewrite(a, in) })
	const trap = 0xCC
	for len(a.text)%s.set.vectorSize() != 0 {
		a.text = append(a.text, trap)
	}
	for _, f := range a.fixups {
		target := len(a.text) + f.target
		if !f.toPool {
			target = a.labels[f.target]
		}
		binary.LittleEndian.PutUint32(a.text[f.at:], uint32(target-f.end))
	}
}

func (a *assembler) inst(in *inst) {
	op := in.op
	if a.observe != nil {
		a.observe(len(a.text), *in)
	}
	fixups, code := len(a.fixups), op.code
	if op.conditional {
		code += byte(in.cc)
	}
	switch op.form {
	case vex, bareVEX:
		a.vex(in)
	case evex:
		a.evex(in)
	default:
		a.legacyPrefixes(in)
	}
	switch op.form {
	case bare, bareVEX:
		a.text = append(a.text, code)
	case withReg:
		a.text = append(a.text, code+number(in.r)&7)
	case jump:
		a.text = append(a.text, code)
		if in.r != none {
			a.text = append(a.text, number(in.r)&7<<3|fromRIP)
		}
		a.refer(int(in.imm), false)
	default:
		a.text = append(a.text, code)
		a.modRM(in)
	}
	imm := uint64(in.imm) | uint64(number(in.x))<<4
	for i := range op.immSize {
		a.text = append(a.text, byte(imm>>(8*i)))
	}
	if len(a.fixups) > fixups {
		a.fixups[fixups].end = len(a.text)
	}
}

func (a *assembler) refer(target int, toPool bool) {
	a.fixups = append(a.fixups, fixup{at: len(a.text), target: target, toPool: toPool})
	a.text = append(a.text, 0, 0, 0, 0)
}

// extensions returns the bits R, X and B: the fourth of the numbers of r, of the index, and of the base or m.
func extensions(in *inst) byte {
	if in.op.form == withReg {
		return number(in.r) >> 3
	}
	return number(in.r)>>3&1<<2 | number(in.m.index)>>3&1<<1 | (number(in.m.base)|number(in.m.reg))>>3&1
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (a *assembler) legacyPrefixes(in *inst) {
	op := in.op
	if op.lock {
		a.text = append(a.text, 0xF0)
	}
	if op.prefix != noPrefix {
		a.text = append(a.text, [...]byte{p66: 0x66, pF3: 0xF3, pF2: 0xF2}[op.prefix])
	}
	if rex := bit(op.wide)<<3 | extensions(in); rex != 0 || op.byteRegister {
		a.text = append(a.text, 0x40|rex)
	}
	if op.escape == e0F {
		a.text = append(a.text, 0x0F)
	}
}

func (a *assembler) vex(in *inst) {
	op, rxb := in.op, extensions(in)
	last := ^number(in.v)&15<<3 | byte(op.length)<<2 | byte(op.prefix)
	if op.escape == e0F && !op.wide && rxb&3 == 0 {
		a.text = append(a.text, 0xC5, ^rxb&4<<5|last)
		return
	}
	a.text = append(a.text, 0xC4, ^rxb<<5|byte(op.escape), bit(op.wide)<<7|last)
}

// evex also holds the fifth bit of each vector register's number, inverted like the fourth.
func (a *assembler) evex(in *inst) {
	op := in.op
	rxb := extensions(in) | number(in.m.reg)>>4<<1
	a.text = append(a.text, 0x62,
		^rxb<<5|^number(in.r)&16|byte(op.escape),
		bit(op.wide)<<7|^number(in.v)&15<<3|4|byte(op.prefix),
		bit(in.zeroes)<<7|byte(op.length)<<5|^number(in.v)&16>>1|number(in.k))
}

// Values of ModRM.rm that are not a base.
const (
	hasSIB  = 4
	fromRIP = 5
)

func (a *assembler) modRM(in *inst) {
	m, middle := in.m, (number(in.r)&7|in.op.digit)<<3
	switch {
	case m.reg != none:
		a.text = append(a.text, 0xC0|middle|number(m.reg)&7)
		return
	case m.base == none:
		a.text = append(a.text, middle|fromRIP)
		a.refer(int(m.disp), true)
		return
	}
	base, mod := number(m.base)&7, byte(2)
	if m.disp == 0 && base != fromRIP {
		mod = 0
	} else if m.disp == int32(int8(m.disp)) && in.op.form != evex { // which would scale it
		mod = 1
	}
	switch {
	case m.index != none:
		a.text = append(a.text, mod<<6|middle|hasSIB, byte(bits.TrailingZeros8(m.scale))<<6|number(m.index)&7<<3|base)
	case base == hasSIB:
		a.text = append(a.text, mod<<6|middle|hasSIB, hasSIB<<3|base)
	default:
		a.text = append(a.text, mod<<6|middle|base)
	}
	switch mod {
	case 1:
		a.text = append(a.text, byte(m.disp))
	case 2:
		a.text = binary.LittleEndian.AppendUint32(a.text, uint32(m.disp))
	}
}
