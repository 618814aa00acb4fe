// Package amd64 turns a vectorised kernel into machine code for x86-64 with AVX2 or AVX-512.
//
// The code is a leaf with no stack frame. It is entered with R15 pointing at its state, which is aligned to 64 bytes,
// and may change any register but RSP and RBP. The state is a [Header], then a word for each input, and then room for
// the code's arrays and spills.
//
// Go cannot preempt such code, so it counts the cycles that its loops take. When its budget runs out it saves its
// registers and returns, and entering it again goes on from there.
package amd64

import (
	"slices"
	"unsafe"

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

// Target returns what the set's vectors can do. One of 64-bit elements takes two registers.
func (set InstructionSet) Target() ssa.Target {
	return ssa.Target{Lanes: set.vectorSize() / 4, Registers: len(allocatable[set.vectorClass()]), Predicated: set == AVX512}
}

// vectorSize returns the bytes in a register.
func (set InstructionSet) vectorSize() int { return registerSizes[set.vectorClass()] }

func (set InstructionSet) vectorClass() class { return [...]class{AVX2: vector, AVX512: zmm}[set] }

// Header is the start of the state.
type Header struct {
	Resume uintptr // 0 to start, and once the code has ended; otherwise where it will go on
	Budget int64   // cycles; the code leaves what remains of it

	// Fault is set only by a check that fails, which ends the code.
	Fault       ssa.Fault
	Index, Size int64

	_       [3]uint64
	general [16]uint64
	masks   [8]uint64
	vectors [32][8]uint64
}

// InputsOffset is where the first input lies in the state.
const InputsOffset = int(unsafe.Sizeof(Header{}))

// Code is a compiled kernel. It may be placed at any address that is a multiple of 64.
type Code struct {
	Text      []byte       // entered at its start
	Inputs    []ssa.Source // what each word of the inputs must hold
	StateSize int

	listing    []placed
	poolOffset int // where the instructions end and the constants start
}

// Compile takes a function as package vector leaves it for the set's target.
func Compile(fn *ssa.Func, set InstructionSet) *Code {
	s := newSelector(fn, set)
	s.function()
	s.removeDead()
	s.allocate()
	text, listing := s.assemble()
	slack := make([]byte, set.vectorSize()) // half of a constant may be loaded as a whole vector
	return &Code{Text: slices.Concat(text, s.pool, slack), Inputs: s.inputs, StateSize: s.stateSize, listing: listing, poolOffset: len(text)}
}
