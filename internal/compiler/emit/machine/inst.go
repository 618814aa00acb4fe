package machine

// Reg is a register: None, one of the machine's, or above those a virtual one.
type Reg int32

// None stands for no register. A machine numbers its own from 1, and has at most 64.
const (
	None         Reg = 0
	firstVirtual Reg = 65
)

// IsVirtual reports whether the register has yet to be given a place.
func (r Reg) IsVirtual() bool { return r >= firstVirtual }

// Consecutive returns so many registers in a row.
func Consecutive(first Reg, count int) []Reg {
	registers := make([]Reg, count)
	for i := range registers {
		registers[i] = first + Reg(i)
	}
	return registers
}

// Class is the kind of a register: the number of its [Bank].
type Class uint8

// Bank is the registers of a class. Two banks may have some in common.
type Bank struct {
	Size        int   // of each, in bytes
	Allocatable []Reg // in the order in which they are given out
}

// Access is what an instruction does with a register.
type Access uint8

// The kinds of access, which may be combined.
const (
	Read Access = 1 << iota
	Write
)

// Label is a place in the code.
type Label int32

// Instruction is one of a machine's.
type Instruction interface {
	comparable
	Summary() Summary
}

// Summary is what allocation needs to know of an instruction.
type Summary struct {
	HasEffect bool // beyond writing registers and flags
	Tied      bool // it is needed only if the next one is
	IsMove    bool // it copies the whole of the first register that it names to the second

	count    uint8
	accesses [6]Access
	regs     [6]Reg
}

// Name adds a register.
func (s *Summary) Name(r Reg, how Access) {
	s.regs[s.count], s.accesses[s.count] = r, how
	s.count++
}

func (s *Summary) registers(visit func(r Reg, how Access)) {
	for i := range s.count {
		visit(s.regs[i], s.accesses[i])
	}
}

// step is an instruction, or a mark that makes no code.
type step[I Instruction] struct {
	inst I
	Summary
	mark      mark
	cold      uint8 // how many seldom-taken branches it is within
	label     Label // of a mark
	frequency float32
}

type mark uint8

const (
	unmarked mark = iota
	placeLabel
	beginLoop
	endLoop
	keep // its register is needed on a path that leaves here
)
