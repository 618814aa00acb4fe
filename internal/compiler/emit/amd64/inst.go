package amd64

import (
	"slices"

	"github.com/accel/accel/internal/compiler/emit/machine"
)

type (
	reg    = machine.Reg
	class  = machine.Class
	label  = machine.Label
	access = machine.Access
)

const (
	read  = machine.Read
	write = machine.Write
)

// The machine's registers, in the order of their numbers.
const (
	none reg = iota
	rax
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
	ymm0  // each of these is also the xmm and the zmm register of its number
	ymm14 = ymm0 + 14
	ymm15 = ymm0 + 15
	k0    = ymm0 + 32
	k7    = k0 + 7
)

// The registers that have a job of their own. Besides these, rax, rdx, ymm14, ymm15, k0 and k7 hold a value only
// within the few instructions of one operation.
const (
	budget = r14
	state  = r15
)

// number returns a machine register's, as instructions encode it.
func number(r reg) byte {
	switch {
	case r >= k0:
		return byte(r - k0)
	case r >= ymm0:
		return byte(r - ymm0)
	case r >= rax:
		return byte(r - rax)
	}
	return 0
}

// The classes of registers.
const (
	general class = iota
	vector        // a scalar float, or a vector of AVX2
	zmm
	opmask
)

var banks = []machine.Bank{
	general: {Size: 8, Allocatable: []reg{rcx, rbx, rsi, rdi, r8, r9, r10, r11, r12, r13}},
	vector:  {Size: 32, Allocatable: machine.Consecutive(ymm0, 14)},
	// First those that a scalar cannot have.
	zmm:    {Size: 64, Allocatable: slices.Concat(machine.Consecutive(ymm0+16, 16), machine.Consecutive(ymm0, 14))},
	opmask: {Size: 8, Allocatable: machine.Consecutive(k0+1, 6)},
}

// operand is a register, or if that is none, memory.
type operand struct {
	reg         reg
	base, index reg   // with no base, disp is an offset in the pool of constants
	scale       uint8 // of the index
	disp        int32
}

func direct(r reg) operand { return operand{reg: r} }

func inState(offset int) operand { return operand{base: state, disp: int32(offset)} }

func (o operand) plus(bytes int) operand {
	o.disp += int32(bytes)
	return o
}

// inst is an instruction. Its operands are named for where they are encoded.
type inst struct {
	op  *opcode
	r   reg     // ModRM.reg
	v   reg     // VEX.vvvv
	m   operand // ModRM.rm
	x   reg     // the upper half of the immediate
	k   reg     // EVEX.aaa, the mask of the lanes that it touches
	imm int64   // or a label

	zeroes bool      // the lanes that k leaves out
	cc     condition // of a conditional instruction
	tied   bool      // it is needed only if the next one is
}

// condition is the state of the flags that an instruction tests.
type condition uint8

const (
	below        condition = 2
	aboveOrEqual condition = 3
	equal        condition = 4
	notEqual     condition = 5
	above        condition = 7
	noParity     condition = 11
	less         condition = 12
	notLess      condition = 13
	greater      condition = 15
)

func (c condition) not() condition { return c ^ 1 }

// is returns the condition under which c is as wanted.
func (c condition) is(wanted bool) condition {
	if wanted {
		return c
	}
	return c.not()
}

// registers calls visit for each that the instruction names.
func (in *inst) registers(visit func(r *reg, how access)) {
	if in.k != none { // first, so that if it is spilled it does not pass through k0, which stands for no mask
		visit(&in.k, read)
	}
	if in.m.reg != none {
		visit(&in.m.reg, in.op.m)
	}
	if in.m.base != none {
		visit(&in.m.base, read)
	}
	if in.m.index != none {
		visit(&in.m.index, read)
	}
	if in.x != none {
		visit(&in.x, read)
	}
	if in.v != none {
		visit(&in.v, in.op.v)
	}
	if in.r != none {
		visit(&in.r, in.op.r)
	}
}

// Summary implements [machine.Instruction].
func (in inst) Summary() machine.Summary {
	stores := in.op.m&write != 0 && in.m.reg == none
	summary := machine.Summary{HasEffect: in.op.hasEffect || stores, Tied: in.tied, IsMove: in.isMove()}
	in.registers(func(r *reg, how access) { summary.Name(*r, how) })
	return summary
}

// isMove reports whether the instruction copies a whole register to another.
func (in *inst) isMove() bool {
	return in.m.reg != none && in.k == none && in.op == loadWhole[in.op.gives]
}
