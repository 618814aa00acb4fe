// Package arm64 turns a vectorised kernel into machine code for 64-bit Arm with NEON.
//
// The code keeps the contract of package machine. It is entered with R26 pointing at its state, and returns to the link
// register. It may change the flags and any register but these: R18, which is the system's; R28, where a signal's
// handler finds the goroutine; the frame pointer, the link register and the stack pointer; and FPCR.
package arm64

import (
	"fmt"
	"slices"

	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// NEON is the instruction set of Armv8.0, which every arm64 CPU has.
type NEON struct {
	LSE bool // the atomic instructions of Armv8.1 may be used too
}

const (
	vectorSize = 16
	lanes      = vectorSize / 4
)

func (NEON) String() string { return "neon" }

// Target implements [machine.Emitter].
func (NEON) Target() ssa.Target {
	return ssa.Target{Lanes: lanes, Registers: len(banks[vector].Allocatable), ConvertsLongs: true, MasksByLane: true}
}

// Compile implements [machine.Emitter].
func (set NEON) Compile(fn *ssa.Func) (*machine.Code, error) { return set.compile(fn, &assembler{}) }

func (set NEON) compile(fn *ssa.Func, a *assembler) (*machine.Code, error) {
	s := newSelector(fn, set)
	s.function()
	s.Allocate()

	// The arrays come last, so that the spills are within the reach of one instruction.
	if s.arraysSize > 0 {
		a.arraysOffset = s.Reserve(s.arraysSize)
	}
	if s.StateSize > addReach {
		return nil, fmt.Errorf("its arrays would take %d bytes", s.StateSize)
	}
	a.text, a.labels = make([]byte, 0, 4*s.Position()), make([]int, s.Labels())
	r := rewriter{selector: s, assembler: a}
	s.LayOut(r.place, r.add)
	if size := len(a.text) + vectorSize + len(s.pool.Bytes); size > branchReach {
		return nil, fmt.Errorf("its code would take %d bytes, and a branch reaches %d", size, branchReach)
	}
	a.link()
	return &machine.Code{Text: slices.Concat(a.text, s.pool.Bytes), Inputs: s.Inputs, StateSize: s.StateSize}, nil
}
