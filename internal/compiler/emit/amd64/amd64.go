// Package amd64 turns a vectorised kernel into machine code for x86-64 with AVX2 or AVX-512.
//
// The code keeps the contract of package machine. It is entered with R15 pointing at its state, and may change any
// register but RSP and RBP.
package amd64

import (
	"slices"

	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
)

// InstructionSet is what the code may use.
type InstructionSet uint8

// The instruction sets.
const (
	AVX2   InstructionSet = iota // with FMA, F16C and BMI2
	AVX512                       // that, and AVX-512 F, DQ, BW and VL
)

func (set InstructionSet) String() string { return [...]string{AVX2: "avx2", AVX512: "avx512"}[set] }

// Target implements [machine.Emitter].
func (set InstructionSet) Target() ssa.Target {
	return ssa.Target{
		Lanes: set.vectorSize() / 4, Registers: len(banks[set.vectorClass()].Allocatable),
		Predicated: set == AVX512, ConvertsLongs: set == AVX512,
	}
}

// vectorSize returns the bytes in a register.
func (set InstructionSet) vectorSize() int { return banks[set.vectorClass()].Size }

func (set InstructionSet) vectorClass() class { return [...]class{AVX2: vector, AVX512: zmm}[set] }

// Compile implements [machine.Emitter].
func (set InstructionSet) Compile(fn *ssa.Func) (*machine.Code, error) {
	s := newSelector(fn, set)
	a := assembler{}
	s.assemble(&a)
	slack := make([]byte, set.vectorSize()) // half of a constant may be loaded as a whole vector
	return &machine.Code{Text: slices.Concat(a.text, s.pool.Bytes, slack), Inputs: s.Inputs, StateSize: s.StateSize}, nil
}
