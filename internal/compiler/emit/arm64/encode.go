package arm64

import (
	"encoding/binary"
	"fmt"
)

// assembler encodes instructions whose registers are all the machine's.
type assembler struct {
	text         []byte
	labels       []int // offsets
	fixups       []fixup
	arraysOffset int // in the state

	observe func(in inst) // each instruction, unless it is nil
}

// fixup is an instruction that refers to a label or into the pool.
type fixup struct {
	at     int
	op     *opcode
	target int
}

// newLabel returns one for a jump within an instruction that is expanded.
func (a *assembler) newLabel() label {
	a.labels = append(a.labels, 0)
	return label(len(a.labels) - 1)
}

func (a *assembler) place(l label) { a.labels[l] = len(a.text) }

func (a *assembler) add(in inst) {
	op := in.op
	if op.expand != nil {
		op.expand(a, in)
		return
	}
	if a.observe != nil {
		a.observe(in)
	}
	word := op.bits | number(in.d) | number(in.n)<<5 | number(in.a)<<10 | number(in.m)<<16
	switch {
	case op == moves[vector]:
		word |= number(in.m) << 5
	case op.toLabel || op.toPool:
		a.fixups = append(a.fixups, fixup{len(a.text), op, int(in.imm)})
	case op.field != nil:
		word |= op.hold(in.imm)
	}
	a.text = binary.LittleEndian.AppendUint32(a.text, word)
}

// hold returns the bits of an immediate that was chosen to fit.
func (o *opcode) hold(imm int64) uint32 {
	bits, fits := o.field(imm)
	if !fits {
		panic(fmt.Sprintf("arm64: %q cannot hold %d", o.syntax, imm))
	}
	return bits
}

// link ends the instructions, and fills in their distances to labels and to the pool, which is to follow.
func (a *assembler) link() {
	for len(a.text)%vectorSize != 0 {
		a.text = append(a.text, 0) // a word of zeros is undefined, and traps
	}
	for _, f := range a.fixups {
		target := len(a.text) + f.target
		if f.op.toLabel {
			target = a.labels[f.target]
		}
		word := a.text[f.at:]
		binary.LittleEndian.PutUint32(word, binary.LittleEndian.Uint32(word)|f.op.hold(int64(target-f.at)))
	}
}

// pointTo sets a register to the address of any offset in the state.
func (a *assembler) pointTo(r reg, offset int) {
	low := int64(offset) % (1 << 12)
	high, from := int64(offset)-low, state
	if high != 0 {
		a.add(inst{op: addImm, d: r, n: from, imm: high})
		from = r
	}
	a.add(inst{op: addImm, d: r, n: from, imm: low})
}

// inState loads or stores a register at any offset in the state.
func (a *assembler) inState(t *transfer, r reg, offset int) {
	if op := t.at(offset); op != nil {
		a.add(inst{op: op, d: r, n: state, imm: int64(offset)})
		return
	}
	a.pointTo(temp0, offset)
	a.add(inst{op: t.scaled, d: r, n: temp0})
}

// arrayAddress takes an offset from the first array, whose place in the state is known only after allocation.
var arrayAddress = &opcode{d: write, gives: general, expand: func(a *assembler, in inst) {
	a.pointTo(in.d, a.arraysOffset+int(in.imm))
}}
