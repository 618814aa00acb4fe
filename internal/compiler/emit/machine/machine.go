// Package machine has what the emitters of machine code share: the contract of that code, its control flow, its pool of
// constants, and the allocation of registers.
//
// The code is a leaf with no stack frame. It is entered with a register pointing at its state, which is aligned to 64
// bytes. The state is a [Header], then a word for each input, and then room for the code's arrays and spills.
//
// Go cannot preempt such code, so it counts the cycles that its loops take. When its budget runs out it saves its
// registers and returns, and entering it again goes on from there.
package machine

import (
	"unsafe"

	"github.com/accel/accel/internal/compiler/ssa"
)

// Emitter makes code for one instruction set.
type Emitter interface {
	// String names the set.
	String() string

	// Target returns what its vectors can do. One of 64-bit elements takes two registers.
	Target() ssa.Target

	// Compile takes a function as package vector leaves it for that target. It fails if the function is too large.
	Compile(fn *ssa.Func) (*Code, error)
}

// Code is a compiled kernel. It may be placed at any address that is a multiple of 64.
type Code struct {
	Text      []byte       // entered at its start
	Inputs    []ssa.Source // what each word of the inputs must hold
	StateSize int
}

// Header is the start of the state.
type Header struct {
	Resume uintptr // 0 to start, and once the code has ended; otherwise where it will go on
	Budget int64   // cycles; the code leaves what remains of it

	// Fault is set only by a check that fails, which ends the code.
	Fault       ssa.Fault
	Index, Size int64

	_     [3]uint64
	saved [35 * 64]byte // the registers while the code has given way, of which AVX-512 has the most
}

// Where the header's fields and the first input lie in the state.
const (
	ResumeOffset = int(unsafe.Offsetof(Header{}.Resume))
	BudgetOffset = int(unsafe.Offsetof(Header{}.Budget))
	FaultOffset  = int(unsafe.Offsetof(Header{}.Fault))
	IndexOffset  = int(unsafe.Offsetof(Header{}.Index))
	SizeOffset   = int(unsafe.Offsetof(Header{}.Size))
	SavedOffset  = int(unsafe.Offsetof(Header{}.saved))
	InputsOffset = int(unsafe.Sizeof(Header{}))
)
