package arm64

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
	x0
	v0 = x0 + 32
)

// The registers that have a job of their own.
const (
	temp0, temp1 = x0 + 13, x0 + 14 // within the few instructions of one operation
	state        = x0 + 26
	budget       = x0 + 27
)

// number returns a machine register's, as instructions encode it.
func number(r reg) uint32 {
	if r == none {
		return 0
	}
	return uint32(r-x0) % 32
}

// The classes of registers.
const (
	general class = iota
	vector        // or a scalar float, in its first lane
)

var banks = []machine.Bank{
	general: {Size: 8, Allocatable: slices.Concat(machine.Consecutive(x0, 13), machine.Consecutive(x0+19, 7))},
	vector:  {Size: vectorSize, Allocatable: machine.Consecutive(v0, 29)},
}

// scratch are the registers through which spilled ones pass. An instruction reads at most three of a class.
var scratch = [...][3]reg{general: {x0 + 15, x0 + 16, x0 + 17}, vector: {v0 + 29, v0 + 30, v0 + 31}}

// inst is an instruction. Its registers are named as Arm names the places where they are encoded. Only d is written.
type inst struct {
	op         *opcode
	d, n, m, a reg
	imm        int64 // or a lane, a condition, a label, or an offset in the pool
	tied       bool  // it is needed only if the next one is
}

// registers calls visit for each that the instruction names.
func (in *inst) registers(visit func(r *reg, how access)) {
	for _, r := range [...]*reg{&in.n, &in.m, &in.a} {
		if *r != none {
			visit(r, read)
		}
	}
	if in.d != none {
		visit(&in.d, in.op.d)
	}
}

// Summary implements [machine.Instruction].
func (in inst) Summary() machine.Summary {
	summary := machine.Summary{HasEffect: in.op.hasEffect, Tied: in.tied, IsMove: in.isMove()}
	in.registers(func(r *reg, how access) { summary.Name(*r, how) })
	return summary
}

// isMove reports whether the instruction copies the whole of m to d.
func (in *inst) isMove() bool { return in.op == moves[general] || in.op == moves[vector] }

// condition is the state of the flags that an instruction tests.
type condition uint8

const (
	equal        condition = 0
	notEqual     condition = 1
	below        condition = 3 // unsigned
	minus        condition = 4 // of floats, less
	belowOrEqual condition = 9 // of floats too
	less         condition = 11
	greater      condition = 12
)

var conditionNames = [...]string{"eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"}

// is returns the condition under which c is as wanted.
func (c condition) is(wanted bool) condition {
	if wanted {
		return c
	}
	return c ^ 1
}
